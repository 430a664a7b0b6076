"""The SDK's client against the server: as a real process, or in this one where that is the same."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager, closing

import jsonschema
import pytest
from mcp import Client as Host
from mcp import StdioServerParameters, types

from tests.agents.test_hooks import LEGACY_ENCODING, NOISY_MEMORY, PORT, QUESTION, TRAVEL
from tests.conftest import BIN
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.connect.hosts import READ_ONLY_TOOLS
from uasek_vec.interfaces.mcp.server import build_server
from uasek_vec.interfaces.mcp.tools import REPLY_TOKENS
from uasek_vec.text.tokens import estimate_tokens

pytestmark = pytest.mark.anyio

SPECIFIED = {
    "memory_save": "title content tags store source importance",
    "memory_search": "query limit store includeArchived",
    "memory_forget": "id query reason replacedBy",
    "memory_reflect": "query limit minDecayScore requestedTokens extraTokens penaltyTokens "
    "extraReason penaltyReason",
    "memory_reflect_commit": "reflectionId decision approvedTokens reason",
}

WRITER = """
import sys
from uasek_vec import MemoryStore
_, root, name = sys.argv
with MemoryStore(root) as store:
    for n in range(50):
        saved = store.save(f"Job {name}{n} ran.", store="episodic", tags=[name])
        print(saved.memory.content, flush=True)
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Agent:
    def __init__(self, host):
        self.host = host

    async def text(self, tool, *, fails=False, **arguments):
        result = await self.host.call_tool(f"memory_{tool}", arguments)
        assert result.is_error == fails, result.content
        return result.content[0].text

    async def __call__(self, tool, **arguments):
        return json.loads(await self.text(tool, **arguments))

    async def finds(self, query, **arguments):
        reply = await self("search", query=query, **arguments)
        return [hit["memory"]["content"] for hit in reply["hits"]]


@asynccontextmanager
async def spawned(root, role="main", *, mode="auto", env=None):
    server = StdioServerParameters(
        command=str(BIN / "memory"),
        args=["--root", str(root), "--role", role, "mcp"],
        env={**os.environ, **(env or {})},
    )
    name = types.Implementation(name=f"{role}-host", version="1")
    async with Host(server, mode=mode, client_info=name) as host:
        yield Agent(host)


@pytest.fixture
async def agent(root):
    with closing(Client(root)) as client:
        async with Host(build_server(client)) as host:
            yield Agent(host)


async def test_the_tool_list_is_small_flat_and_as_specified(agent, root):
    listed = await agent.host.list_tools()
    tools = {tool.name: tool for tool in listed.tools}
    assert len(json.dumps(listed.model_dump(mode="json", by_alias=True, exclude_none=True))) < 8_000
    for name, arguments in SPECIFIED.items():
        assert set(arguments.split()) <= tools[name].input_schema["properties"].keys()
    for tool in listed.tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert not any(word in json.dumps(tool.input_schema) for word in ("$", "anyOf", "null"))
        for argument in tool.input_schema["properties"].values():
            assert argument.get("items", argument)["type"] in (
                "string",
                "integer",
                "number",
                "boolean",
                "object",
            )
    read_only = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
    assert read_only == set(READ_ONLY_TOOLS)
    destructive = {name for name, tool in tools.items() if tool.annotations.destructive_hint}
    assert destructive == {"memory_forget", "memory_edit", "memory_conflicts", "memory_candidates"}
    assert tools["memory_search"].output_schema["properties"]["hits"]["type"] == "array"
    assert "purge" not in str(listed)
    assert list(root.iterdir()) == []


async def test_a_main_agent_and_a_sub_agent_share_a_store(root):
    async with spawned(root, mode="legacy") as main, spawned(root, "sub") as sub:
        assert "Never pick the winner" in main.host.instructions
        assert "sub-agent" in sub.host.instructions
        saved = (await main("save", title="Staging server port", content=PORT))["memory"]
        assert saved["source"] == "main-host"
        assert await sub.finds(QUESTION) == [PORT]

        boiler = "The boiler engineer is Priya."
        proposal = await sub("save", title="Who mends boilers", content=boiler)
        assert proposal["candidate"]
        assert boiler not in await main.finds("boiler engineer")
        candidate = proposal["memory"]["id"]
        for tool, arguments in [
            ("forget", {"id": saved["id"]}),
            ("candidates", {"accept": candidate}),
            ("conflicts", {"both": [saved["id"], candidate]}),
            ("progress", {"task": "t", "stage": "s", "next": "n"}),
            ("reflect", {}),
            ("reflect_commit", {"reflectionId": "R", "decision": "approved", "reason": "ok"}),
        ]:
            assert "sub-agent" in await sub.text(tool, fails=True, **arguments)
        assert "`role`" in await sub.text("save", fails=True, content="x", role="main")

        assert [each["id"] for each in (await main("candidates"))["candidates"]] == [candidate]
        assert (await main("candidates", accept=candidate))["memory"]["source"] == "sub-host"
        assert (await sub.finds("boiler engineer"))[0] == boiler


async def test_an_open_server_sees_other_writers_and_keeps_text_intact(tmp_path):
    root = tmp_path / "Zoë's notes 記憶"
    async with spawned(root, env=LEGACY_ENCODING) as agent:
        old = (await agent("save", content="Tom repairs the heating."))["memory"]["id"]
        await agent("save", content=TRAVEL)
        assert (await agent.finds("who repairs the heating"))[0] == "Tom repairs the heating."
        with closing(Client(root)) as other:
            other.store.save("The boiler engineer is Priya")
            other.store.forget(old)
        assert await agent.finds("who repairs the heating") == [
            "The boiler engineer is Priya",
            TRAVEL,
        ]


async def test_an_open_server_finds_all_that_four_writers_saved_though_one_is_killed(agent, root):
    await agent("save", content=PORT)
    command = [sys.executable, "-c", WRITER, root]
    with ExitStack() as stack:
        writers = [
            stack.enter_context(subprocess.Popen([*command, name], stdout=subprocess.PIPE))
            for name in "abcd"
        ]
        acknowledged = []
        for _ in range(10):
            acknowledged.append(writers[0].stdout.readline())
            assert (await agent.finds(QUESTION))[0] == PORT
        writers[0].kill()
        acknowledged += [line for writer in writers for line in writer.stdout]
    assert len(acknowledged) >= 160
    found = [text for name in "abcd" for text in await agent.finds("job", tag=name, limit=50)]
    assert {line.decode().strip() for line in acknowledged} <= set(found)


def test_slow_and_noisy_models_hold_up_nothing_but_the_search(store, root, tmp_path):
    store.save(PORT)
    gate = tmp_path / "models may load"
    slow = NOISY_MEMORY.replace(
        "    load(*arguments)",
        f"    while not os.path.exists({str(gate)!r}): __import__('time').sleep(0.02)\n"
        "    load(*arguments)",
    )
    command = [sys.executable, "-c", slow, "--root", root, "mcp"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as server:

        def send(method, **fields):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode())
            server.stdin.write(b"\n")
            server.stdin.flush()

        def reply():
            return json.loads(server.stdout.readline())

        try:
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
            send("initialize", id=1, params={**hello, "clientInfo": {"name": "t", "version": "1"}})
            assert reply()["result"]["serverInfo"]["name"] == "uasek-vec"
            send("notifications/initialized")
            send(
                "tools/call", id=2, params={"name": "memory_search", "arguments": {"query": "port"}}
            )
            for number, method in enumerate(["ping", "tools/list"], start=3):
                send(method, id=number)
                assert reply()["id"] == number
        finally:
            server.stdin.close()  # What was asked before the end of input is still answered.
            gate.touch()
        assert PORT in reply()["result"]["content"][0]["text"]
        rest, noise = server.stdout.read(), server.stderr.read()
    assert (rest, server.returncode) == (b"", 0)
    assert b"noise from Python" in noise
    assert b"noise from C" in noise


@pytest.mark.parametrize("tags", [["ops", "db"], "ops, db", '["ops","db"]'])
async def test_tags_may_be_sent_as_a_string(agent, tags):
    await agent("save", content="The pipeline is run by Ana.", tags=["devops"])
    assert (await agent("save", content=PORT, tags=tags))["memory"]["tags"] == ["ops", "db"]
    assert await agent.finds("pipeline", tag="ops") == [PORT]


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("search", {"query": "x", "include_archived": True}, "takes `query`, `limit`"),
        ("search", {"qeury": "x"}, "`qeury` is not known"),
        ("search", {"query": " "}, "`query` is empty"),
        ("search", {"query": "x", "limit": 0}, "`limit`"),
        ("save", {"content": "x", "importance": True}, "`importance`"),
        ("save", {"content": "x", "store": "attic"}, "episodic"),
        ("save", {"title": "No content here"}, "`content` is required"),
        ("forget", {}, "either an id or a query"),
        ("reflect", {"extraTokens": -1}, "`extraTokens`"),
        ("context", {"query": "x", "tokens": 10**6}, "`tokens`"),
        ("candidates", {"accept": "a", "reject": "b"}, "one in each call"),
        ("progress", {"task": "t", "stage": "s"}, "`next` is required"),
        ("purge", {"id": "a"}, "no such tool"),
    ],
)
async def test_a_mistake_is_an_error_that_says_what_to_fix(agent, root, tool, arguments, told):
    assert told in await agent.text(tool, fails=True, **arguments)
    assert list(root.iterdir()) == []


async def test_conflicts_come_first_and_the_users_answer_settles_them(agent):
    old = (await agent("save", content="The project uses yarn."))["memory"]["id"]
    saved = await agent("save", content="The project uses pnpm.")
    for reply in (saved, await agent("search", query="pnpm or yarn?"), await agent("conflicts")):
        assert list(reply)[:2] == ["conflicts", "instruction"]
        assert "ask" in reply["instruction"]
    choice = {"keep": saved["memory"]["id"], "over": old}
    await agent("conflicts", **choice, ifVersion=(version := reply["conflicts"][0]["version"]))
    assert "meanwhile" in await agent.text("conflicts", fails=True, **choice, ifVersion=version)
    assert (await agent("conflicts"))["conflicts"] == []
    assert await agent.finds("yarn") == ["The project uses pnpm."]
    assert "The project uses yarn." in await agent.finds("yarn", includeArchived=True)


async def test_forgetting_says_what_was_archived_and_ignores_blank_arguments(agent):
    old = (await agent("save", content=PORT, title=None, source=""))["memory"]["id"]
    new = (await agent("save", content="Staging is behind the proxy."))["memory"]["id"]
    (archived,) = (await agent("forget", id=old, query="", replacedBy=new))["archived"]
    assert (archived["content"], archived["replaced_by"]) == (PORT, new)


async def test_a_reflection_waits_for_its_decision(agent, root):
    await agent("save", content=PORT)
    draft = await agent("reflect", requestedTokens=2_000, extraTokens=500, extraReason="A big week")
    assert "2,500" in draft["summary"]
    assert not list(root.rglob("reflection-log.md"))
    decision = {"decision": "reduced", "approvedTokens": 1_200, "reason": "Enough"}
    await agent("reflect_commit", reflectionId=draft["reflectionId"], **decision)
    assert list(root.rglob("reflection-log.md"))


async def test_a_long_task_goes_on_only_if_its_record_holds(agent, root):
    (plan := root / "plan.md").write_text("Copy, then switch.")
    await agent("progress", task="move-db", stage="planned", next="copy", artifacts=["plan.md"])
    assert [each["task"] for each in (await agent("progress"))["tasks"]] == ["move-db"]
    assert (await agent("progress", task="move-db"))["differences"] == []
    plan.unlink()
    assert "plan.md is missing" in await agent.text("progress", fails=True, task="move-db")
    await agent("progress", task="move-db", finished=True)
    assert (await agent("progress"))["tasks"] == []


async def test_the_context_tool_gives_the_pack(agent, store):
    store.save(PORT)
    assert (
        await agent.text("context", query=QUESTION, tokens=200) == store.context(QUESTION, 200).text
    )


async def test_a_long_memory_comes_as_its_passage_and_can_be_read_in_pages(agent, store):
    content = "花园里的番茄又绑了一次。\n" * 500 + "\nThe spare car key is in the blue teapot."
    saved = store.save(content).memory
    found = (await agent("search", query="spare car key"))["hits"][0]["memory"]
    assert "blue teapot" in found["content"]
    assert len(found["content"]) < 500
    assert "memory_show" in found["truncated"]
    pages = [await agent("show", id=saved.id)]
    while "truncated" in pages[-1]:
        offset = int(pages[-1]["truncated"].rstrip(".").split()[-1])
        pages.append(await agent("show", id=saved.id, offset=offset))
    assert len(pages) > 1
    assert "".join(page["content"] for page in pages) == content


async def test_a_reply_stays_under_the_hosts_cap_and_counts_what_it_drops(agent, store):
    events = (f"User: job {n} ran! {'🎉' * 100}" for n in range(80))
    store.save_many({"content": event, "store": "episodic"} for event in events)
    text = await agent.text("search", query="job", limit=1_000)
    reply = json.loads(text)
    assert estimate_tokens(text) <= REPLY_TOKENS
    assert len(text.encode()) < 40_000
    assert len(reply["hits"]) + reply["hits_left_out"] == 80


async def test_an_agent_sees_what_is_related_or_outdated_and_replaces_it(root):
    async def save(agent, content, **more):
        return await agent("save", title="Gym hours", content=content, **more)

    async with spawned(root) as agent:
        older = (await save(agent, "The gym opens at 7 am."))["memory"]["id"]
        newer = await save(agent, "The gym opens at 9 am.")
        assert [each["id"] for each in newer["related"]] == [older]
        hits = (await agent("search", query="gym opens at 7 am"))["hits"]
        assert [hit.get("outdated_by") for hit in hits] == [None, newer["memory"]["id"]]
        assert (await agent("search", query="Which owls nest in barns?"))["conflicts"] == []

        again = await save(agent, "The gym opens at 9 am.", replaces=older, store="core")
        assert (again["replaced"][0]["id"], again["conflicts"]) == (older, [])
        over_core = await save(agent, "The gym is shut.", replaces=again["memory"]["id"])
        assert (over_core["replaced"], len(over_core["conflicts"])) == ([], 1)
        assert len((await agent("conflicts", dismiss=["all"]))["dismissed"]) == 1


async def test_an_agent_lists_and_edits_but_the_users_own_memories_stay(agent, store):
    note = store.save("The rate in src/ledger.py is 3.", source="audit", tags=["money"]).memory
    rule = store.save("The gym opens at 7 am.", store="core").memory
    for only in ({"source": "audit"}, {"tag": "money"}, {"file": "src/ledger.py"}):
        assert [each["id"] for each in (await agent("list", **only))["memories"]] == [note.id]
    assert (await agent("list", until="2020-01-01"))["total"] == 0

    seen = {"id": note.id, "ifVersion": (await agent("show", id=note.id))["updated_at"]}
    edited = await agent("edit", **seen, content="The rate in src/ledger.py is 4.")
    for tool, more in (("edit", {"content": "It is 5."}), ("forget", {})):
        assert "`ifVersion` is now" in await agent.text(tool, fails=True, **seen, **more)
    assert (edited["memory"]["id"], store.history(note.id).versions) == (note.id, [note])
    disputed = await agent("edit", id=rule.id, content="The gym opens at 9 am.")
    assert (store.get(rule.id), len(disputed["conflicts"])) == (rule, 1)
    assert "only the user" in await agent.text("edit", fails=True, id=rule.id, importance=0.1)


def talk(root, *messages, program=(BIN / "memory",)):
    """The replies to lines that are sent all at once, by their ids."""
    lines = "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages)
    output = subprocess.check_output([*program, "--root", root, "mcp"], input=lines.encode())
    return {each["id"]: each for each in map(json.loads, output.splitlines())}


CLIENT = {"name": "t", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
HANDSHAKE = [
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]
META = {"protocolVersion": "2026-07-28", "clientInfo": CLIENT, "clientCapabilities": {}}
STATELESS = {"params": {"_meta": {f"io.modelcontextprotocol/{k}": v for k, v in META.items()}}}
DISCOVERY = [{"id": 1, "method": "server/discover", **STATELESS}, HANDSHAKE[2] | STATELESS]


@pytest.mark.parametrize("messages", [HANDSHAKE, DISCOVERY], ids=["handshake", "stateless"])
def test_the_greeting_needs_no_sdk_and_is_as_the_sdks(root, messages):
    def program(change):
        start = "import sys, uasek_vec.interfaces.cli as cli, uasek_vec.interfaces.mcp as server"
        return (sys.executable, "-c", f"{start}; {change}; cli.run_memory()")

    ours = talk(root, *messages, program=program("sys.modules['mcp'] = None"))
    assert len(ours[2]["result"]["tools"]) > 10
    assert ours == talk(root, *messages, program=program("server.greet = lambda *_: True"))


def test_text_that_ends_in_half_an_emoji_is_saved(root, store):
    save = {"name": "memory_save", "arguments": {"content": "Released 🎉 on time \ud83c"}}
    replies = talk(root, *HANDSHAKE, {"id": 3, "method": "tools/call", "params": save})
    assert list(replies) == [1, 2, 3]
    [memory] = store.list().memories
    assert (memory.content, memory.source) == ("Released 🎉 on time \ufffd", "t")
