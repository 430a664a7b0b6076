import json
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.panel.harness import serving
from tests.panel.sample import NEW_RULE, RULES
from uasek_vec import limits
from uasek_vec.interfaces.panel.markdown import tree_of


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


def test_it_finds_what_hooks_keep_from_a_shell_without_their_home(memory, users_home, monkeypatch):
    memory("connect", "codex")
    monkeypatch.delenv("UASEK_HOME")
    command = [*memory.start, "panel", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert call(process.stdout.readline().strip(), "capture.status")["on"]
        finally:
            process.kill()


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


def test_only_a_projects_panel_reaches_other_stores(root, store):
    for name in ("ann", "bob"):
        store.scoped(name).save(f"This is {name}.")
    with serving(root) as panel, serving(root, scope="ann") as anns:
        assert call(panel.url, "spaces")["others"] == ["personal", "scope:ann", "scope:bob"]
        assert "This is bob." in ask(panel.url, "/api/list?space=scope:bob", {})[2]
        assert ask(panel.url, "/api/save?space=scope:new", {"content": "A."})[0] == 404
        assert call(anns.url, "spaces")["others"] == []
        for space in ("scope:bob", "personal"):
            assert ask(anns.url, f"/api/list?space={space}", {})[0] == 404


def test_refusals_are_worded_for_people(url, store):
    saved = store.save("Run `make`. Then rest.", title="Run `make`. Then rest").memory
    seen = {"id": saved.id, "if_version": saved.updated_at.isoformat()}
    other = store.forget(store.save("Owls hunt mice.", replaces=saved.id).memory.id).archived[0]
    candidate = saved.model_dump(mode="json")
    for operation, arguments, status, start in [
        ("restore", seen, 409, "“Run `make`. Then rest” has been replaced"),
        ("put_back", {"candidate": candidate}, 409, "“Run `make`. Then rest” has been accepted"),
        ("forget", {"id": "nothing"}, 404, "It is no longer there"),
        ("edit", {"id": saved.id, "tags": ["x" * 999]}, 400, "A tag cannot be"),
        ("conflicts.resolve", {"both": [saved.id, other.id]}, 400, f"{saved.id} is archived."),
    ]:
        found, _, text = ask(url, f"/api/{operation}", arguments)
        message = json.loads(text)["for_people"]
        assert found == status and message.startswith(start)
        assert "`" not in message.removeprefix(start)


def text_of(nodes):
    return "".join(n if isinstance(n, str) else text_of(n["children"]) for n in nodes)


MARKS = [*"#*_`>|-[\n \t\\~!", "\n\n", "- ", "1. ", "```\n", "__", "<b>", "]: ", "> " * 9]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*MARKS, " word"]), max_size=40).map("".join))
def test_markdown_loses_no_word(text):
    assume("```" not in text.replace("```\n", ""))  # A fence's language is not shown.
    if (tree := tree_of(text)) is not None:
        assert text_of(tree).count("word") == text.count("word")


def test_markdown_leaves_paths_and_names_as_they_are():
    text = r"Edit __init__.py in \\nas\_old, for a&copy;b."
    assert text_of(tree_of(text)) == text
    assert tree_of("> " * 100 + "deep") is None


@pytest.mark.parametrize("newer", [NEW_RULE, "访问令牌现在六十分钟后过期。"])
def test_the_sentence_at_issue_is_found_in_a_short_note(url, store, newer):
    rules = store.save(RULES, store="vault").memory
    store.save(newer, replaces=rules.id, by_agent=True)
    side = call(url, "pairs", limit=1)["pairs"][0]["sides"][0]
    assert (side["sentence"], side["others"]) == ("Access tokens expire after 15 minutes.", 4)
    assert side["before"] + side["sentence"] + side["after"] == RULES
