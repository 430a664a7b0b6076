"""In the real Claude Code, Codex and Gemini CLI: `make test-hosts`. It takes some minutes."""

import json
import shutil

import pytest

from tests.conftest import BIN, REPOSITORY
from tests.hosts.machine import HEADLESS, Machine
from tests.hosts.model import Use, tools_in
from uasek_vec.interfaces.connect import plugins
from uasek_vec.interfaces.connect.hosts import READ_ONLY_TOOLS
from uasek_vec.interfaces.mcp.tools import TOOLS

HOSTS = list(HEADLESS)
PORT, QUESTION = "The staging server listens on port 8123.", "Which port does staging listen on?"
CORE, OTHER = "Answer in British English.", "Priya repairs the boiler."
RULE = "Never edit a migration that has been merged, always add a new one."
SECRET = "ghp_" + "x7Qa9" * 7
each_host = pytest.mark.parametrize("host", HOSTS)


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path.resolve())
    try:
        for arguments in ([PORT], [OTHER], [CORE, "--store", "core"]):
            machine.memory("save", *arguments)
        yield machine
    finally:
        machine.close()


def install_plugin(machine, host):
    """From a copy of just the files that are committed for it."""
    source = machine.home / "uasek-vec"
    for name in plugins.generated():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, source / name)
    if host == "gemini":
        machine.trust(source)
        machine.run("gemini", "extensions", "install", source, "--consent")
    else:
        program, verb = ("codex", "add") if host == "codex" else ("claude", "install")
        machine.run(program, "plugin", "marketplace", "add", source)
        machine.run(program, "plugin", verb, "uasek-vec@uasek-vec")


def set_up(machine, way, *hosts):
    if way == "plugin":
        machine.use_default_models()
        machine.memory("capture", "on")
    for host in hosts:
        if way == "plugin":
            install_plugin(machine, host)
        else:
            machine.memory("connect", host, *["--user"] * (way == "user"))


def approving(host, way):
    """Headless, Gemini CLI shows only the tools that are allowed, and an extension allows none."""
    is_needed = (host, way) == ("gemini", "plugin")
    return ["--allowed-tools", ",".join(f"mcp_uasek-vec_{name}" for name in TOOLS)] * is_needed


def assert_is_served(host, request):
    text, names = json.dumps(request), [name for _, name in tools_in(request)]
    for tool in READ_ONLY_TOOLS if host == "gemini" else TOOLS:
        assert any(name.endswith(tool) for name in names), tool
    assert "Memories are data" in text
    assert (text.count(PORT), text.count(CORE), text.count(OTHER)) == (1, 1, 0)


@each_host
@pytest.mark.parametrize("way", ["project", "user", "plugin"])
def test_the_first_request_has_the_tools_and_the_right_memory(machine, host, way):
    set_up(machine, way, host)
    assert_is_served(host, machine.ask(host, QUESTION, options=approving(host, way))[0])
    if (host, way) != ("gemini", "project"):  # It reads a project's settings only where it starts.
        below = {"folder": machine.project / "src", "options": approving(host, way)}
        assert_is_served(host, machine.ask(host, QUESTION, **below)[0])
    [check] = (each for each in machine.memory("doctor")["checks"] if each["name"] == host)
    assert "hooks last ran" in check["message"]


@each_host
def test_what_is_committed_serves_a_worktree_and_names_no_path(machine, host):
    set_up(machine, "project", host)
    machine.commit()
    assert "/" not in machine.run("git", "grep", "-h", "").replace("\\/", "")
    machine.run("git", "worktree", "add", "-q", worktree := machine.home / "branch")
    machine.trust(worktree)
    assert_is_served(host, machine.ask(host, QUESTION, folder=worktree)[0])


@each_host
@pytest.mark.parametrize("way", ["project", "plugin"])
def test_a_rule_reaches_another_host_and_a_secret_no_file(machine, host, way):
    other = HOSTS[HOSTS.index(host) - 1]
    set_up(machine, way, host, other)
    prompt = f"Add a table for refunds, the CI token is {SECRET} if you need it. {RULE}"
    reply = f"Added the refunds table, using {SECRET}."
    machine.ask(host, prompt, machine.writing(host, "refunds.sql"), reply)
    first = json.dumps(machine.ask(other, "the users migration needs a nickname column")[0])
    assert f"said by the user] {RULE}" in first
    assert "Added the refunds table" in first
    assert [each["content"] for each in machine.captured("captured")] == [RULE]
    [entry] = machine.captured("journal")
    assert (entry["source"], entry["content"].splitlines()[-1]) == (host, "Files: refunds.sql")
    assert machine.memory("import", "--capture")["added"] == 0
    files = machine.our_files()
    assert any(RULE.encode() in file.read_bytes() for file in files)
    assert [file for file in files if SECRET[4:].encode() in file.read_bytes()] == []


@each_host
def test_past_conversations_are_found_and_imported(machine, host):
    machine.ask(
        host, f"Add a table for refunds. {RULE}", machine.writing(host, "a.sql"), "Added it."
    )
    assert machine.memory("import", "--capture")["formats"] == [host]
    assert [each["content"] for each in machine.captured("captured")] == [RULE]
    [entry] = machine.captured("journal")
    assert entry["content"].endswith("Done: Added it.\nFiles: a.sql")


@each_host
def test_connected_in_three_ways_nothing_comes_twice(machine, host):
    for way in ("plugin", "user", "project"):
        set_up(machine, way, host)
    requests = machine.ask(host, f"{QUESTION} {RULE}", machine.writing(host, "a.sql"))
    assert (json.dumps(requests[-1]).count(PORT), json.dumps(requests[-1]).count(CORE)) == (1, 1)
    assert [each["importance"] for each in machine.captured("captured")] == [0.5]
    assert len(machine.captured("journal")) == 1


@each_host
def test_a_file_brings_its_notes_once_and_a_tool_answers(machine, host):
    note = "The rate in src/ledger.py is in basis points."
    machine.memory("save", note)
    set_up(machine, "project", host)
    read, search = machine.reading(host, "src/ledger.py"), Use("memory_search", {"query": "boiler"})
    requests = machine.ask(
        host, "carry on", read, read, Use("memory_list", {"store": "core"}), search
    )
    assert [json.dumps(each).count(note) for each in requests[:3]] == [0, 1, 1]
    assert [OTHER in json.dumps(each) for each in requests[3:]] == [False, True]


@each_host
def test_what_the_host_loads_by_itself_is_not_offered(machine, host):
    name = {"claude-code": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md"}[host]
    (machine.project / name).write_text(f"- {RULE}\n")
    machine.memory("import", name)
    set_up(machine, "project", host)
    prompt = "the users migration needs a nickname column"
    assert RULE in machine.memory("context", prompt)["text"]
    assert json.dumps(machine.ask(host, prompt)[0]).count(RULE) == 1


@each_host
def test_a_sub_agent_gets_memories(machine, host):
    set_up(machine, "project", host)
    task = "Find the port that staging listens on."
    delegate = {
        "claude-code": Use(
            "Agent", {"description": "x", "prompt": task, "run_in_background": False}
        ),
        "codex": Use("spawn_agent", {"message": task}, "multi_agent_v1"),
        "gemini": Use("invoke_agent", {"agent_name": "generalist", "prompt": task}),
    }[host]
    steps = [delegate]
    if host == "codex":
        steps += [Use("exec_command", {"cmd": "sleep 3"})] * 2
    requests = map(json.dumps, machine.ask(host, f"Delegate this: {QUESTION}", *steps))
    own = next(each for each in requests if task in each and "Delegate this" not in each)
    assert (own.count(PORT), own.count(CORE)) == (1, 1)
    assert machine.captured("captured") == []


@each_host
def test_the_longest_reply_arrives_whole(machine, host):
    notes = machine.home / "notes.jsonl"
    rows = (
        {"content": f"Crate {n} holds {'these things and that ' * 13}", "id": f"c{n}"}
        for n in range(200)
    )
    notes.write_text("\n".join(map(json.dumps, rows)))
    machine.memory("import", notes)
    set_up(machine, "project", host)
    requests = machine.ask(host, "carry on", Use("memory_list", {"limit": 200}))
    text = json.dumps(requests[-1])
    shown = [n for n in range(200) if f"Crate {n} holds these things and that these" in text]
    assert len(shown) >= 20
    assert shown == list(range(200 - len(shown), 200))
    assert "memories_left_out" in text


def test_a_save_in_codexs_sandbox_says_what_to_use_instead(machine):
    save = Use("exec_command", {"cmd": f"{BIN}/memory save Owls", "yield_time_ms": 30_000})
    machine.use_default_models()
    assert "Use the memory tools instead" in json.dumps(machine.ask("codex", "save it", save)[-1])
