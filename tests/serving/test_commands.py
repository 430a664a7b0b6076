"""`memory serve` as a process, and the commands, hooks and `memory mcp` as its clients."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import anyio
import pytest

from tests.agents.test_hooks import PORT, QUESTION, run_hook
from tests.agents.test_mcp import spawned
from tests.conftest import BIN, REPOSITORY, Command, snapshot
from tests.maintenance.servers import self_signed
from tests.maintenance.stores import everything
from tests.serving.conftest import Api, client_of, serving
from uasek_vec import InvalidInputError, MemoryStore, RefusedError, StorageError, import_path
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.connect import configure
from uasek_vec.interfaces.connect.hosts import HOSTS
from uasek_vec.interfaces.connected import saved_settings
from uasek_vec.interfaces.http.link import Link
from uasek_vec.interfaces.http.server import Certificate


def test_the_commands_hooks_and_mcp_share_the_servers_memory(store, laptop):
    async def over_mcp():
        async with spawned(laptop) as agent:
            return await agent.finds(QUESTION)

    memory = Command("memory", laptop)
    memory("save", PORT)
    memory("--scope", "ann", "save", "Prefers aisle seats.")
    assert list(everything(store).values()) == anyio.run(over_mcp) == [PORT]
    assert PORT in json.dumps(
        run_hook("--root", laptop, "hook", "prompt", stdin={"prompt": QUESTION})
    )
    assert "aisle" in memory("--scope", "ann", "export").stdout
    assert "has 1 memory" in memory("doctor").stdout
    assert "UASEK_SERVER" in memory("backup", status=1).stderr
    assert "refused UASEK_TOKEN" in memory("list", status=1, env={"UASEK_TOKEN": "old"}).stderr
    assert snapshot(laptop) == {}


def test_files_are_read_on_the_client(store, laptop):
    client, file = Client(laptop), laptop / "CLAUDE.md"
    for port in (80, 81):
        file.write_text(f"# Staging\n\n- The web server listens on port {port}.\n- Use pnpm.\n")
        result = import_path(client.server, file, sync=True)
    assert (result.synced.edited, store.stats().memories) == (1, 2)
    client.call("tasks.record", task="t", stage="s", next="n", artifacts=[str(file)])
    assert client.call("tasks.resume")["differences"] == []
    file.write_text("Changed.")
    assert "CLAUDE.md has changed" in client.call("tasks.resume")["differences"][0]
    with pytest.raises(RefusedError, match="sub-agent"):
        Client(laptop, "sub").call("forget", id="any")


def test_the_personal_store_stays_on_the_client(store, laptop):
    with closing(Client(laptop)) as client:
        client.call("save", content=PORT)
        saved = client.call("save", content="My staging login is ann.", personal=True)["memory"]
        hits = client.call("search", query="staging")["hits"]
        assert [hit["personal"] for hit in hits] == [False, True]
        pack = client.call("context", query="staging", tokens=400)
        assert len(pack["ids"]) == 2 and pack["tokens"] <= 400
        assert client.call("forget", id=saved["id"])["archived"]
    assert list(everything(store).values()) == [PORT]


def test_a_tools_limit_may_come_as_text_where_two_stores_are_joined(laptop):
    async def over_mcp():
        async with spawned(laptop) as agent:
            return await agent.finds("staging", limit="2"), await agent("list", limit="1")

    memory, login = Command("memory", laptop), "My staging login is ann."
    memory("save", PORT)
    memory("save", login, "--personal")
    memory("capture", "on")
    found, listed = anyio.run(over_mcp)
    assert found == [PORT, login]
    assert [each["content"] for each in listed["memories"]] == [PORT]


def test_when_it_is_down_a_hook_is_quiet_and_a_save_fails_clearly(root, memory):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        env = {"UASEK_SERVER": f"http://127.0.0.1:{unused.getsockname()[1]}", "UASEK_TOKEN": "t"}
        assert "nothing was done" in memory("save", PORT, status=1, env=env).stderr
        for event in ("session-start", "prompt"):
            done = memory("hook", event, stdin='{"prompt": "Which port?"}', env=env)
            assert done.stdout == ""
    assert snapshot(root) == {}


def test_a_write_whose_reply_is_lost_is_sent_again_and_applied_once(store, laptop, monkeypatch):
    real, lost = Link._result, [ConnectionResetError()]

    def lose_the_first(*arguments):
        if lost:
            raise lost.pop()
        return real(*arguments)

    monkeypatch.setattr(Link, "_result", lose_the_first)
    assert Client(laptop).call("save", content=PORT)["created"] and not lost
    assert store.stats().memories == 1


def test_connect_names_the_token_and_never_writes_it(url, laptop):
    for name, host in HOSTS.items():
        configure(laptop, name, scope="ann")
        written = (laptop / host.project.servers).read_text()
        assert url in written and "UASEK_TOKEN" in written and '"--scope"' in written
    assert saved_settings(laptop).items() >= {"UASEK_SERVER": url, "scope of codex": "ann"}.items()
    assert os.environ["UASEK_TOKEN"].encode() not in b"".join(snapshot(laptop).values())


def test_tls(tmp_path, store, monkeypatch):
    certificate, key = self_signed(tmp_path)
    monkeypatch.setenv("UASEK_TOKEN", store.tokens.add("ann").token)
    with serving(store, tls=Certificate(certificate, key)) as url:
        with pytest.raises(StorageError, match="UASEK_SERVER_CA"):
            Link(url, "main", None).ask("list", {})
        monkeypatch.setenv("UASEK_SERVER_CA", str(certificate))
        assert Link(url, "main", None).ask("list", {})["total"] == 0
    with pytest.raises(InvalidInputError, match="PEM"), serving(store, tls=Certificate(key, key)):
        pass


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGTERM")
def test_a_signal_ends_it_cleanly_and_loses_no_acknowledged_write(root, memory):
    token = memory.json("token", "add", "app")["token"]
    assert token not in memory("token", "list").stdout
    command = [BIN / "memory", "--root", root, "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        url, arrived = server.stdout.readline().strip(), threading.Event()

        def slowly():
            yield b'{"records": [{"id": "late",'
            assert arrived.wait(60)
            yield b'"content": "Under way."}]}'

        with client_of(url, token) as http, ThreadPoolExecutor() as pool:
            Api(http)("stats")
            under_way = pool.submit(http.post, "/v1/save_many", content=slowly())
            Api(http)("save_many", {"records": [{"id": "early", "content": "Done."}]})
            server.send_signal(signal.SIGTERM)
            threading.Timer(0.5, arrived.set).start()
            assert under_way.result().json()["added"] == 1
        assert server.wait(60) == 0 and "Traceback" not in server.stderr.read()
    assert set(everything(MemoryStore(root))) == {"early", "late"}


def test_the_python_example_keeps_its_users_apart():
    command = [sys.executable, REPOSITORY / "examples/assistant.py"]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines()
    assert [line.rpartition(": ")[2] for line in lines if "where" in line.lower()] == [
        "I prefer aisle seats.",
        "I always sit by the window.",
        "(nothing remembered)",
    ]


@pytest.mark.skipif(not shutil.which("npx"), reason="Node.js is not on PATH")
def test_the_typescript_example_runs(store, laptop):
    tsx = ["npx", "--yes", "--fetch-retries=0", "tsx@4"]
    if subprocess.run([*tsx, "--version"], cwd=laptop, capture_output=True).returncode:
        pytest.skip("tsx cannot be installed from npm")
    command = [*tsx, REPOSITORY / "examples/client.ts"]
    assert "aisle" in subprocess.check_output(command, cwd=laptop, encoding="utf-8")
    assert store.scoped("ann").stats().memories == 1
