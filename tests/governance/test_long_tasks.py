import json

import pytest

from tests.conftest import snapshot
from uasek_vec import InvalidInputError, NotFoundError, RefusedError


@pytest.fixture
def index(root):
    return root / ".agents/memory/move/index.json"


@pytest.fixture
def recorded(store, root):
    (root / "plan.md").write_text("The plan.")
    return store.tasks.record("move", "schema copied", "backfill\nthe orders", ["plan.md"])


def unfinished(store):
    return [each.task for each in store.tasks.unfinished().tasks]


def test_progress_is_an_index_and_a_memory_that_agree(store, recorded, index):
    written = json.loads(index.read_bytes())
    assert written["progress"] == {"stage": "schema copied", "next": "backfill\nthe orders"}
    assert written["artifacts"] == ["plan.md"] and written["updatedAt"]
    assert store.search("backfill the orders").hits[0].memory.id == recorded.memory.id
    assert store.tasks.resume("move").differences == store.tasks.resume().differences == []


def test_a_task_keeps_one_memory_under_any_letter_case(store, recorded, root):
    store.forget(recorded.memory.id)
    again = store.tasks.record("MOVE", "backfilled", "switch reads", [str(root / "plan.md")])
    assert (again.task, again.index.artifacts) == ("move", ["plan.md"])
    assert store.list(include_archived=True).total == 1
    assert "schema copied" in store.history(again.memory.id).versions[0].content
    assert store.tasks.resume("Move").differences == []


def test_each_difference_is_listed(store, recorded, index, root):
    written = json.loads(index.read_bytes())
    written["progress"] = {"stage": "all done", "next": "celebrate"}
    written["artifacts"].append("gone.csv")
    index.write_text(json.dumps(written), encoding="utf-8-sig")
    (root / "plan.md").write_text("Another plan.")
    stage, following, listed, changed, missing = store.tasks.resume().differences
    assert "all done" in stage and "schema copied" in stage
    assert "celebrate" in following and "gone.csv" in listed
    assert "plan.md has changed" in changed and "gone.csv is missing" in missing


def test_an_edited_or_archived_memory_is_a_difference(store, recorded):
    store.edit(recorded.memory.id, content=recorded.memory.content.replace("copied", "dropped"))
    store.forget(recorded.memory.id)
    archived, stage = store.tasks.resume().differences
    assert "is archived" in archived and "schema dropped" in stage


@pytest.mark.parametrize("text", [None, "", "[]", '{"progress": 3}', "\udcff"])
def test_a_lost_or_damaged_index_is_a_difference(store, recorded, index, text):
    index.unlink() if text is None else index.write_text(text, errors="surrogateescape")
    (difference,) = store.tasks.resume().differences
    assert difference.startswith("index.json is")
    assert store.tasks.unfinished().tasks[0].stage == "schema copied"


def test_an_index_without_a_memory_is_a_difference(store, recorded, index):
    index.parent.rename(index.parent.with_name("other"))
    assert store.tasks.resume("other").differences == ["The task's memory is missing."]


def test_an_artifact_may_be_a_folder_or_come_later(store, root):
    (root / "out").mkdir()
    (warning,) = store.tasks.record("move", "started", "write", ["out", "out/a.txt"]).warnings
    assert "out/a.txt" in warning and store.tasks.resume().differences
    (root / "out/a.txt").write_text("Here now.")
    assert store.tasks.resume().differences == []


def test_the_latest_unfinished_task_is_the_default(store, recorded):
    store.tasks.record("迁移 v1.2", "开始", "测试")
    assert unfinished(store) == ["迁移 v1.2", "move"]
    assert store.tasks.resume().warnings == ["Also unfinished: move."]
    store.tasks.finish("迁移 v1.2")
    assert store.tasks.resume().task == "move"
    assert store.tasks.resume("迁移 v1.2").index.finished
    with pytest.raises(NotFoundError, match="Unfinished: move"):
        store.tasks.resume("mvoe")


@pytest.mark.parametrize(
    "name",
    [
        *("", " ", ".", "..", "../out", "a/b", "a\\b", "C:x", "a\0b", "a\nb", "x" * 61),
        *("meta", "META", "meta.", "ｍeta", "Chroma", "chroma.seal", "chroma-server.seal"),
        *("Backups", "checkpoints", "Memory.SQLite3", "memory.sqlite3-wal", ".gitignore", "NUL"),
    ],
)
def test_a_name_cannot_escape_or_collide(store, tmp_path, name):
    with pytest.raises(InvalidInputError, match="`task`"):
        store.tasks.record(name, "started", "go on")
    with pytest.raises(InvalidInputError, match="`task`"):
        store.tasks.resume(name)
    assert snapshot(tmp_path) == {}


def test_a_link_does_not_lead_out(store, recorded, index, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    index.parent.with_name("link").symlink_to(outside)
    with pytest.raises(RefusedError):
        store.tasks.record("link", "started", "go on")
    assert snapshot(outside) == {}


def test_purging_its_memory_removes_the_index(store, recorded, index):
    store.care.purge(recorded.memory.id)
    assert not index.exists() and unfinished(store) == []


def test_the_commands(memory, root):
    (root / "plan.md").write_text("The plan.")
    memory("progress", "move", "--stage", "copied", status=2)
    memory("progress", "move", "--stage", "copied", "--next", "backfill", "--artifact", "plan.md")
    assert "backfill" in memory("--role", "sub", "continue").stdout
    (root / "plan.md").unlink()
    assert "plan.md is missing" in memory("continue", "move", status=1).stdout
    assert len(memory.json("continue", status=1)["differences"]) == 1
    assert "Finished" in memory("progress", "move", "--done").stdout
