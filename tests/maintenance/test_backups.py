import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from tests.conftest import contents
from tests.maintenance.stores import everything, files_holding, notes, overwrite, quick_search
from uasek_vec import InvalidInputError, MemoryStore, NotFoundError, RefusedError, times


def test_a_backup_is_consistent_while_another_writes(root, store, tmp_path):
    records = notes(300)
    store.save_many(records[:10])

    def write():
        with MemoryStore(root) as writer:
            for stop in range(20, 301, 10):
                writer.save_many(records[stop - 10 : stop])

    writer = threading.Thread(target=write)
    writer.start()
    made = [store.care.backup().path]
    while writer.is_alive() and len(made) < 8:
        writer.join(0.2)
        made.append(store.care.backup().path)
    writer.join()
    for path in made:
        with closing(sqlite3.connect(path)) as copy:
            assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            counts = "SELECT (SELECT count(*) FROM memories), (SELECT count(*) FROM vectors)"
            memories, vectors = copy.execute(counts).fetchone()
            assert (memories % 10, vectors) == (0, memories)


def test_restoring_is_followed_by_open_stores_and_can_be_undone(root, store, memory):
    store.save_many(notes(5))
    backup, before = memory.json("backup")["path"], everything(store)
    store.edit("n0", content="The boiler engineer is Priya.")
    after = everything(store)
    assert "Priya" in contents(quick_search(store, "who repairs the heating"))[0]

    restored = memory.json("backup", "--restore", Path(backup).name)

    assert everything(store) == before
    assert contents(quick_search(store, "Ana's violin"))[0] == before["n0"]
    assert memory("backup", "--list").stdout.count("-automatic.") == 2
    assert len(store.care.list_backups().backups) == 2
    store.care.restore_backup(restored["previous"])
    assert everything(store) == after


def test_a_backup_moves_a_store_to_another_project(store, tmp_path):
    store.save_many(notes(5))
    store.forget("n1")
    backup = store.care.backup(f"{tmp_path}/new folder/")
    assert Path(backup.path).parent.name == "new folder"
    with MemoryStore(tmp_path / "elsewhere") as other:
        assert other.care.restore_backup(backup.path).previous is None
        assert list(other.export()) == list(store.export())
        assert other.care.check().ok


def test_restoring_does_not_undo_a_purge(root, store, tmp_path):
    store.save_many([{"id": "door", "content": "The door code is zq7731xk."}, *notes(2)])
    backup = store.care.backup(tmp_path / "copy.sqlite3")
    store.care.purge("door")
    assert "left out: 1" in store.care.restore_backup(backup.path).warnings[0]
    assert set(everything(store)) == {"n0", "n1"}
    assert files_holding(root, "zq7731xk") == []


@pytest.mark.parametrize("offset", [0, 8_192])
def test_a_damaged_backup_changes_nothing(store, offset):
    store.save_many(notes(3))
    backup = Path(store.care.backup().path)
    overwrite(backup, offset, b"not a database" * 500)
    with pytest.raises(InvalidInputError, match="is damaged, or is not a backup"):
        store.care.restore_backup(backup)
    assert len(everything(store)) == 3
    assert len(store.care.list_backups().backups) == 1


def test_refusals(root, store, tmp_path):
    with pytest.raises(NotFoundError, match="nothing to back up"):
        store.care.backup()
    with pytest.raises(NotFoundError, match="no backup at"):
        store.care.restore_backup("absent.sqlite3")
    store.care.compact()
    assert list(root.iterdir()) == []
    store.save_many(notes(1))
    (tmp_path / "precious").write_text("mine")
    with pytest.raises(RefusedError, match="overwrites nothing"):
        store.care.backup(tmp_path / "precious")


def test_a_clock_set_back_reorders_nothing(store, monkeypatch):
    store.save_many(notes(3))
    first, before = store.care.backup(), store.get("n0")
    a_year_ago = times.now() - timedelta(days=365)
    monkeypatch.setattr(times, "now", lambda: a_year_ago)

    hit = store.search(before.content, fast=True, judge=False).hits[0]
    edited = store.edit("n0", importance=0.9).memory

    assert (hit.memory.id, hit.decay) == ("n0", 1)
    assert 0 < hit.score <= 1
    assert edited.updated_at >= before.updated_at
    assert edited.last_accessed_at >= before.last_accessed_at
    assert store.care.list_backups().backups == [first]
    second = store.care.backup()
    assert store.care.list_backups().backups == [first, second]
