"""A first day's use, as any system and any allowed version of each library must give it."""

import json
import os
import signal
import sys
import tempfile
from contextlib import suppress

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.conftest import BIN, Command
from uasek_vec import residence

QUESTION = "How long is an access token valid?"


@pytest.fixture(autouse=True)
def resident(monkeypatch):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short_path:
        monkeypatch.setenv("TMPDIR", short_path)
        monkeypatch.setenv("UASEK_RESIDENT", "1")
        yield
        with suppress(OSError, TypeError):
            os.kill(residence.process_id(), getattr(signal, "SIGKILL", signal.SIGTERM))


@pytest.fixture
def memory(root):
    return Command("memory", root, afresh=True)


def test_the_commands_and_the_hook(memory):
    memory("save", "Access tokens expire after 15 minutes.")
    assert memory.json("save", "Access tokens expire after 30 minutes.")["conflicts"]
    memory("save", "我们周五把数据库迁移到杭州机房")
    assert "杭州" in memory.json("search", "¿Adónde migra la base de datos?")["hits"][0]["passage"]
    assert "30 minutes" in memory("hook", "prompt", stdin=json.dumps({"prompt": QUESTION})).stdout
    assert residence.process_id() not in (None, os.getpid())
    assert "--fast" in memory("search", "--help").stdout
    assert memory.json("doctor")["ok"]


def test_a_project_moves(memory, root, tmp_path):
    kit, receiver = Command("uasek-vec", root, afresh=True), tmp_path / "receiver"
    kit("init", "--existing")
    memory("save", "Access tokens expire after 15 minutes.")
    exported = root / json.loads(kit("context", "export").stdout)["path"]
    kit("init", "--destination", receiver)
    Command("uasek-vec", receiver)("context", "import", "--file", exported)
    assert "15 minutes" in Command("memory", receiver)("search", QUESTION).stdout


def test_an_agent_saves_and_searches(root):
    async def converse():
        arguments = ["--root", str(root), "mcp"]
        server = StdioServerParameters(
            command=str(BIN / "memory"), args=arguments, env={**os.environ}
        )
        async with stdio_client(server, sys.__stderr__) as pipes, ClientSession(*pipes) as host:
            await host.initialize()
            replies = [
                await host.list_tools(),
                await host.call_tool("memory_save", {"content": "Access tokens last 15 minutes."}),
                await host.call_tool("memory_search", {"query": QUESTION}),
                await host.call_tool("memory_search", {"limit": "many"}),
            ]
        return [each.model_dump(by_alias=True) for each in replies]

    listed, saved, found, refused = anyio.run(converse)
    tools = {tool["name"]: tool for tool in listed["tools"]}
    assert tools["memory_search"]["annotations"]["readOnlyHint"]
    assert "content" in tools["memory_save"]["inputSchema"]["properties"]
    hit = found["structuredContent"]["hits"][0]["memory"]
    assert (hit["id"], hit["source"]) == (saved["structuredContent"]["memory"]["id"], "mcp")
    assert refused["isError"] and not found["isError"]
