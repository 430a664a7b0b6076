import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest

from tests.capture.conftest import RULE, SECRET, TASK, tagged, texts
from tests.conftest import contents, snapshot
from uasek_vec import MemoryStore, NotFoundError, RefusedError, times
from uasek_vec.capture import intake, journal

pytestmark = pytest.mark.usefixtures("capturing")
FIX = "the CSV export drops its last row, fix it"
FIXED = "Fixed the off-by-one in the CSV writer."


def test_a_turn_that_changed_files_leaves_one_entry_and_no_other_leaves_any(talk, store):
    talk.turn(FIX, f"## Summary\n\n{FIXED}\n\n```py\nrows[:n]\n```", ["a.py", "a.py", "../out.py"])
    talk("stop", last_assistant_message="Again.")
    talk.turn("thanks!", "Glad to help.")
    talk.turn("how does the writer work?", "It loops over the rows.")
    talk.turn("yes", "Renamed the module.", ["b.py"])
    assert texts(store, "journal") == [
        f"Asked: {FIX}\nDone: {FIXED}\nFiles: a.py",
        "Done: Renamed the module.\nFiles: b.py",
    ]
    entry = tagged(store, "journal")[0]
    assert (entry.store, entry.private, entry.source) == ("episodic", True, "claude-code")
    assert store.stats().memories == 2


def test_what_a_command_changed_is_found_through_git(talk, store, root):
    for name in ("old.py", "gone.py", ".gitignore"):
        (root / name).write_text("*.log\n")
    subprocess.run("git init -q && git add gone.py", shell=True, cwd=root, check=True)
    time.sleep(0.02)
    talk.turn("thanks")
    talk("prompt", prompt=FIX)
    time.sleep(0.02)  # A file's time comes from a coarser clock.
    (root / "new.py").touch(), (root / "run.log").touch(), (root / "gone.py").unlink()
    talk("stop", last_assistant_message=FIXED)
    time.sleep(0.02), (root / "new.py").touch()
    assert [each.splitlines()[-1] for each in texts(store, "journal")] == ["Files: gone.py, new.py"]


def test_a_turn_is_read_from_the_transcript_where_no_other_hook_saw_it(talk, store, tmp_path):
    def edit(name):
        return [{"type": "tool_use", "id": name, "name": "Edit", "input": {"file_path": name}}]

    failed = [
        {"type": "tool_result", "tool_use_id": "b.py", "is_error": True, "content": "x" * 10**6}
    ]
    lines = [
        ("user", f"{FIX}. {RULE}"),
        ("assistant", edit("a.py") + edit("b.py")),
        ("user", failed),
    ]
    (file := tmp_path / "t.jsonl").write_text(
        "\n".join(json.dumps({"type": who, "message": {"content": said}}) for who, said in lines)
    )
    for _ in range(2):
        talk("stop", transcript_path=str(file), last_assistant_message=FIXED)
    assert texts(store, "journal") == [f"Asked: {FIX}. {RULE}\nDone: {FIXED}\nFiles: a.py"]
    assert [each.importance for each in tagged(store, "captured")] == [0.5]


def test_an_interrupted_turn_and_cursors_two_events(talk, store):
    talk("prompt", prompt=FIX), talk.opens("a.py", "Write")
    talk("prompt", prompt="stop, wait")
    cursor = talk.another("c", "cursor")
    cursor("prompt", prompt=FIX, hook_event_name="beforeSubmitPrompt")
    cursor.opens("b.py", "Write")
    cursor("stop", hook_event_name="afterAgentResponse", text=FIXED)
    cursor("stop", hook_event_name="stop")
    assert texts(store, "journal") == [
        f"Asked: {FIX}\nFiles: a.py",
        f"Asked: {FIX}\nDone: {FIXED}\nFiles: b.py",
    ]


def test_an_abandoned_turn_is_journalled_later_unless_capture_is_off(talk, store, home, memory):
    talk("prompt", prompt=FIX), talk.opens("a.py", "Write")
    talk.another("second")("session-start")
    assert texts(store, "journal") == []
    with mock.patch.object(time, "time", lambda real=time.time: real() + 4_000):
        talk.another("third")("session-start")
    assert texts(store, "journal") == [f"Asked: {FIX}\nFiles: a.py"]
    talk("prompt", prompt="what about the owls"), store.capture.status()
    assert b"owls" in b"".join(snapshot(home).values())
    memory("capture", "off")
    assert b"owls" not in b"".join(snapshot(home).values())


def test_a_rule_is_offered_in_the_next_conversation_and_said_again_is_stronger(talk, store):
    talk.turn(f"Add the refunds table. {RULE}")
    assert talk.turn(TASK) == ""
    assert f"said by the user] {RULE}" in talk.another("second", "codex").turn(TASK)
    talk.another("third").turn(RULE.lower().rstrip("."))
    [rule] = tagged(store, "captured")
    assert (rule.content, rule.store, rule.importance, rule.access_count) == (
        RULE,
        "semantic",
        0.6,
        1,
    )
    talk("session-start", source="compact")
    assert RULE in talk.turn(TASK)


def test_a_statement_is_judged_but_the_journal_is_not(talk, store):
    note = store.save("The project always uses yarn.").memory
    talk.turn("From now on the project always uses pnpm.", "The project uses pnpm.", ["a.json"])
    store.search("package manager")
    [conflict] = store.conflicts.scan().conflicts
    assert [each.id for each in conflict.memories] == [note.id, tagged(store, "captured")[0].id]


def test_the_journal_answers_about_the_past_and_displaces_no_note(talk, store):
    note = store.save("The CSV export must end with a totals row.").memory
    offered = store.recall(FIX)
    for number in range(12):
        talk.turn(FIX, f"{FIXED} That was try {number}.", ["src/export.py"])
    assert store.capture.status().journal == 12
    assert store.recall(FIX).ids == offered.ids == [note.id]
    for query in (FIX, f"since this morning {FIX}"):
        assert contents(store.search(query))[0] == note.content
    assert all("That was try" in each for each in contents(store.search("what did we do today?")))
    assert "try 11" in store.recall("what did we do today?").text
    assert store.list(file="src/export.py").total == 12
    started = talk.another("next")("session-start")
    assert [f"try {n}" in started for n in (8, 9, 11)] == [False, True, True]


def test_old_entries_are_archived_but_no_note_with_that_tag(talk, store, monkeypatch):
    own = store.save("Dear diary, it rained.", tags=["journal"], store="episodic").memory
    monkeypatch.setattr(journal, "MOST_ENTRIES", 2)
    for number in range(4):
        talk.turn(FIX, f"Try {number}.", ["a.py"])
    _, kept, last = tagged(store, "journal")
    store.capture.keep(kept.id)
    later = times.now() + timedelta(days=journal.KEPT_DAYS + 1)
    monkeypatch.setattr(times, "now", lambda: later)
    talk.turn("thanks")
    assert [each.id for each in tagged(store, "journal")] == [own.id, kept.id]
    assert "90 days" in store.get(last.id).archive_reason


@pytest.mark.parametrize("has_prompt_at_the_end", [False, True])
def test_no_secret_or_private_text_reaches_any_file(talk, store, root, home, has_prompt_at_the_end):
    hidden = [SECRET[4:], "Tr0ub4dor&3xyz", "Bluebird"]
    for prompt, reply in (
        (f"{FIX}, the admin password is {hidden[1]} and CI has {SECRET}", f"Used {hidden[1]}."),
        (f"{FIX} <PRIVATE>for client Bluebird</private>. {RULE}", "Fixed it for Bluebird."),
        ("now write both to the config", f"Wrote {hidden[1]}. It is for Bluebird."),
        (f"Always deploy with the token {SECRET} from now on. <private>Bluebird", "Fine."),
    ):
        talk("prompt", prompt=prompt), talk.opens("a.py", "Edit")
        under_way = snapshot(home)
        talk("stop", last_assistant_message=reply, prompt=prompt * has_prompt_at_the_end)
        written = b"".join((*under_way.values(), *snapshot(home).values()))
        store.capture.status()
        written += b"".join(snapshot(root).values())
        assert [each for each in hidden if each.encode() in written] == []
    assert (len(texts(store, "journal")), texts(store, "captured")) == (4, [RULE])


def test_a_kill_at_any_step_loses_and_doubles_nothing(talk, store, monkeypatch):
    talk.turn(f"{FIX}. {RULE}", FIXED, ["a.py"])

    def killed(*_, **__):
        raise KeyboardInterrupt

    for owner, name in ((intake, "transact"), (Path, "unlink"), (intake, "put")):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, name, killed)
            store.capture.status()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.capture.status(), range(4)))
    assert store.capture.status().model_dump() == {
        "on": True,
        "statements": 1,
        "journal": 1,
        "waiting": 0,
    }
    assert tagged(store, "captured")[0].access_count == 0


def test_one_command_erases_all_that_a_conversation_left(talk, store, root, home, memory):
    talk.turn(f"{FIX}. {RULE}", FIXED, ["a.py"])
    talk.another("second").turn("rename the billing module", "Renamed.", ["b.py"])
    store.capture.status()
    talk("prompt", prompt="and then the CSV header needs quotes")
    assert len(memory.json("capture", "drop", "--conversation", "first")["purged"]) == 2
    assert [each.metadata for each in store.list().memories] == [{"conversation": "second"}]
    left = b"".join([*snapshot(root).values(), *snapshot(home).values()])
    assert b"CSV" not in left and b"migration" not in left
    with pytest.raises(NotFoundError, match="Nothing is left"):
        store.capture.drop(conversation="first")


def test_the_user_keeps_or_drops_by_id(talk, store, memory):
    talk.turn(f"{FIX}. {RULE}", FIXED, ["a.py"])
    [rule], [entry] = tagged(store, "captured"), tagged(store, "journal")
    assert RULE in memory("capture", "keep", rule.id[:6]).stdout
    assert [(each.content, each.metadata) for each in store.export()] == [(RULE, {})]
    with pytest.raises(RefusedError, match="has been kept"):
        store.capture.drop([entry.id, rule.id])
    with MemoryStore(store.root, role="sub") as sub, pytest.raises(RefusedError):
        sub.capture.keep(entry.id)
    memory("capture", "drop", entry.id)
    assert "keep ID" in memory("capture", "keep", status=2).stderr
    assert store.stats().memories == 1
