import json

import pytest

from tests.agents.test_hooks import PORT, QUESTION, run_hook
from tests.capture.conftest import RULE, SECRET, TASK
from uasek_vec import import_path

CORE = "Answer in British English."


@pytest.fixture(autouse=True)
def notes(store):
    store.save_many([{"content": PORT, "id": "port"}, {"content": CORE, "store": "core"}])


def test_a_memory_is_offered_once_and_again_after_a_compaction_or_an_edit(talk, store):
    assert CORE in talk("session-start", source="startup")
    assert PORT in talk.turn(QUESTION)
    assert talk.turn(QUESTION) == talk("session-start", source="resume") == ""
    assert PORT in talk.another("second").turn(QUESTION)
    assert CORE in talk("session-start", source="compact")
    assert PORT in talk.turn(QUESTION)
    store.edit("port", content=PORT.replace("8123", "9000"))
    assert "9000" in talk.turn(QUESTION)
    reasons = [(each.event, each.why) for each in store.capture.offers().offers]
    assert reasons[:3] == [*[("prompt", "relevant")] * 2, ("session-start", "core")]


def test_a_hook_that_is_run_twice_offers_once(talk):
    for event, payload in (
        ("session-start", {"source": "compact"}),
        ("prompt", {"prompt": QUESTION}),
    ):
        assert [bool(talk(event, **payload)) for _ in range(2)] == [True, False]


def test_what_the_host_sends_or_we_added_is_not_searched_for(talk):
    for sent in (
        f"<task-notification><summary>{QUESTION}</summary></task-notification>",
        f"<hook_context>&lt;memories&gt;{QUESTION}</hook_context>\n\nthanks",
        f"<memories>{PORT}</memories>",
        f"<private>{QUESTION}</private>",
    ):
        assert talk("prompt", prompt=sent) == ""


@pytest.mark.parametrize(
    ("host", "loaded"),
    [("claude-code", True), ("codex", False), ("gemini", True), ("cursor", False)],
)
def test_what_the_host_loads_by_itself_is_not_offered(talk, store, root, host, loaded):
    (root / "docs").mkdir()
    (root / "docs/rules.md").write_text(f"- {RULE}\n")
    for name in ("CLAUDE.md", "GEMINI.md"):
        (root / name).write_text("See @docs/rules.md and @missing.md.\n")
    import_path(store, root / "docs/rules.md")
    assert (RULE in talk.another("x", host)("prompt", prompt=TASK)) != loaded
    (root / "AGENTS.md").symlink_to("docs/rules.md")
    assert RULE not in talk.another("y", host)("prompt", prompt=TASK)


@pytest.mark.parametrize(
    ("host", "setting", "name"),
    [
        ("claude-code", "HOME", ".claude/CLAUDE.md"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "CLAUDE.md"),
        ("codex", "CODEX_HOME", "AGENTS.md"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/GEMINI.md"),
    ],
)
def test_the_users_own_instructions_are_not_offered_wherever_the_host_keeps_them(
    talk, store, tmp_path, users_home, monkeypatch, host, setting, name
):
    (file := tmp_path / "moved" / name).parent.mkdir(parents=True)
    file.write_text(f"- {RULE}\n")
    import_path(store, file)
    assert RULE in talk.another("x", host)("prompt", prompt=TASK)
    monkeypatch.setenv(setting, str(tmp_path / "moved"))
    assert RULE not in talk.another("y", host)("prompt", prompt=TASK)


def test_notes_on_a_file_come_when_it_is_first_opened_the_current_one_first(talk, store, root):
    (root / "src").mkdir()
    for name in ("ledger.py", "other.py"):
        (root / "src" / name).touch()
    old, new = (f"The rate in src/ledger.py is {rate} basis points." for rate in (3, 4))
    store.save(old), store.save(new)
    assert talk.opens("src/other.py") == talk.opens("/etc/hostname") == ""
    offered = talk.opens(str(root / "src/ledger.py"))
    assert offered.index(new) < offered.index("outdated by") < offered.index(old)
    assert talk.opens("src/ledger.py", "Edit") == ""
    assert new in talk.opens("src/ledger.py", agent_id="scout")
    by_command = {"tool_name": "Bash", "tool_input": {"command": "sed -n 1,9p src/ledger.py"}}
    assert new in talk.another("second", "codex")("file", **by_command)


def test_a_sub_agent_gets_core_memories_and_those_of_its_task(talk, store, tmp_path):
    store.save(RULE)
    talk("session-start"), talk("prompt", prompt=QUESTION)
    offered = talk("sub-agent", agent_id="a")
    assert (CORE in offered, PORT in offered, RULE in offered) == (True, True, False)
    delegating = {"type": "tool_use", "name": "Agent", "input": {"prompt": TASK}}
    lines = [("user", "carry on"), ("assistant", [delegating])]
    (transcript := tmp_path / "t.jsonl").write_text(
        "\n".join(json.dumps({"type": who, "message": {"content": said}}) for who, said in lines)
    )
    assert RULE in talk("sub-agent", agent_id="b", transcript_path=str(transcript))

    call = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "scout", "prompt": TASK}}
    output = talk.another("g", "gemini").output("sub-agent", hook_event_name="BeforeTool", **call)
    given = output["hookSpecificOutput"]["tool_input"]
    assert given["agent_name"] == "scout"
    assert given["prompt"].startswith(TASK) and RULE in given["prompt"]


def test_cursor_gets_a_prompts_memories_with_its_next_tool(talk):
    cursor = talk.another("c", "cursor")
    assert list(cursor.output("session-start")) == ["additional_context"]
    for _ in range(2):
        asked = cursor.output("prompt", hook_event_name="beforeSubmitPrompt", prompt=QUESTION)
        assert asked == {"continue": True}
        assert PORT in cursor("file", tool_name="Grep")
        assert cursor("file", tool_name="Glob") == ""
        assert cursor.output("session-start", hook_event_name="preCompact") == {}
    assert CORE in cursor("file", tool_name="Grep")


def test_secrets_are_masked_in_what_is_offered_unasked(talk, store):
    key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----"
    store.save(f"The release bot signs in with {SECRET}, and its key is\n{key}", store="core")
    offered = talk("session-start")
    assert "release bot" in offered
    assert SECRET[4:] not in offered and "MIIE" not in offered


def test_memories_are_offered_where_no_state_can_be_kept(talk, home):
    home.mkdir(exist_ok=True)
    (home / "agents").write_text("not a folder")
    assert PORT in json.dumps(run_hook("hook", "prompt", stdin=talk.common | {"prompt": QUESTION}))
