import json
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.panel.harness import serving
from uasek_vec import limits


def ask(url, path, body=None, *, token=True, **headers):
    """The status, headers and body of one request to the panel at `url`."""
    address = urlsplit(url)
    if token:
        headers["Authorization"] = f"Bearer {address.query.removeprefix('token=')}"
    with closing(HTTPConnection(address.netloc, timeout=120)) as connection:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


def call(url, operation, **arguments):
    status, _, text = ask(url, f"/api/{operation}", arguments)
    assert status == 200, text
    return json.loads(text)


@pytest.fixture
def url(root):
    with serving(root) as panel:
        yield panel.url


def test_the_page_and_every_operation_need_the_token(url):
    assert ask(url, "/", token=False)[0] == 401
    assert ask(url, "/?token=%C3%A9", token=False)[0] == 401
    assert ask(url, "/api/stats", {}, token=False)[0] == 401
    assert ask(url, "/api/stats", {}, token=False, Authorization="Bearer wrong")[0] == 401
    status, headers, _ = ask(url, f"/?{urlsplit(url).query}", token=False)
    assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]


def test_another_host_or_origin_is_refused_even_with_the_token(url):
    for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80"):
        assert ask(url, "/api/stats", {}, Host=host)[0] == 403
    for origin in ("https://site.example", "null", "http://127.0.0.1:1"):
        assert ask(url, "/api/stats", {}, Origin=origin)[0] == 403
    assert ask(url, "/api/stats", {}, Origin=f"http://{urlsplit(url).netloc}")[0] == 200


def test_only_listed_operations_and_files_are_served(url):
    for name in ("care.purge", "purge", "reindex", "save_many", "close", "_caller"):
        assert ask(url, f"/api/{name}", {})[0] == 404
    assert ask(url, "/api/forget")[0] == 405
    assert ask(url, "/static/../server.py")[0] == 404


def test_bad_arguments_get_a_message(url):
    bodies = ["[]", "{", "[" * 100_000, {"operation": "x"}, {"limt": 1}, {"limit": 0}]
    for body in [*bodies, '{"tag": "\\ud800"}', " " * (limits.LINE_BYTES + 1)]:
        status, _, text = ask(url, "/api/list", body)
        assert status == 400 and json.loads(text)["error"]


def test_looking_creates_nothing(url, root):
    for operation in ("pulse", "stats", "list", "conflicts.list", "reflections.pending"):
        call(url, operation)
    assert call(url, "search", query="anything")["hits"] == []
    assert list(root.iterdir()) == []


def test_a_search_is_no_use_and_rows_are_brief(url, store):
    saved = store.save("The project uses pnpm. " * 20).memory
    (hit,) = call(url, "search", query="project uses pnpm", touch=True)["hits"]
    assert hit["factors"] and len(hit["memory"]["content"]) < len(saved.content)
    whole = call(url, "detail", id=saved.id)["memory"]
    assert (whole["content"], whole["access_count"]) == (saved.content, 0)


def test_the_pulse_follows_changes_and_only_changes(url, store):
    seen = [call(url, "pulse")]
    for change in (
        lambda: store.save("Lunch is at one."),
        lambda: call(url, "save", content="The boiler is serviced in May."),
        store.reflections.draft,
    ):
        change()
        seen.append(call(url, "pulse"))
        assert seen[-1] not in seen[:-1]
    call(url, "search", query="lunch")
    assert call(url, "pulse") == seen[-1]


def test_the_role_holds_in_the_panel(root, store):
    saved = store.save("Lunch is at one.").memory
    with serving(root, "sub") as panel:
        assert "sub-agent" in ask(panel.url, "/api/forget", {"id": saved.id})[2]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_the_command_prints_its_address_and_stops_cleanly(memory, url):
    assert "--port" in memory("panel", "--no-open", "--port", urlsplit(url).port, status=1).stderr
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*memory.start, "panel", "--no-open"], **pipes) as process:
        try:
            printed = process.stdout.readline().strip()
            assert printed.startswith("http://127.0.0.1:")
            assert urlsplit(printed).query != urlsplit(url).query
            assert call(printed, "stats")["memories"] == 0
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 0
        finally:
            process.kill()
