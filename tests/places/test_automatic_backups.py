import json
import os
import shutil
import time
from pathlib import Path

import pytest

from tests.agents.test_hooks import run_hook
from tests.conftest import engine_of
from tests.maintenance.stores import database_of, everything, files_holding, notes, overwrite
from tests.places.test_worktrees import git, start
from uasek_vec import MemoryStore
from uasek_vec.maintenance import purging
from uasek_vec.storage.safekeeping import Safe

SECRET = "The safe opens with zebra-quartz."


def copies(store):
    return [Path(each.path) for each in store.care.list_backups().automatic]


def age(paths, hours):
    for path in paths:
        os.utime(path, (moment := path.stat().st_mtime - hours * 3_600, moment))


def test_git_clean_is_noticed_and_one_command_undoes_it(root, store):
    store.save_many(notes(3))
    store.edit("n1", content="Bo sold the violin.")
    store.forget("n2")
    store.scoped("ann").save("Prefers aisle seats.")
    before = list(store.export())
    git(start(root), "clean", "-fdx")

    told = [store.search("violin").notices, store.list().warnings, store.recall().notices]
    told += [store.scoped("ann").stats().warnings, store.save("Saved meanwhile.").warnings]
    told += [[json.dumps(run_hook("--root", root, "hook", "session-start"))]]
    assert all("memory doctor --repair" in " ".join(each) for each in told)
    assert not store.care.check().ok

    assert store.care.repair().ok
    assert list(store.export())[:3] == before and store.stats().memories == 3
    assert len(store.history("n1").versions) == store.scoped("ann").stats().memories == 1
    found = store.search("who sold the violin?", 1)
    assert (found.hits[0].memory.id, found.notices) == ("n1", [])


@pytest.mark.parametrize(("stage", "kept"), [("Storing", 1), ("Indexing", 5)])
def test_an_interrupted_import_is_backed_up_if_it_was_committed(root, store, stage, kept):
    def interrupt(reached, done, total):
        if reached == stage:
            raise KeyboardInterrupt

    store.save_many(notes(1))
    with pytest.raises(KeyboardInterrupt):
        store.save_many(notes(5), progress=interrupt)
    shutil.rmtree(root / ".agents")
    assert store.care.repair().ok and len(everything(store)) == kept


def test_one_can_be_restored_by_its_name(root, store):
    store.save_many(notes(1))
    store.save("Written after the copy.")
    before = everything(store)
    shutil.rmtree(root / ".agents")
    store.care.restore_backup(copies(store)[0].name)
    assert everything(store) == before and store.list().warnings == []


def test_one_of_a_live_store_takes_it_back_to_its_time(store):
    store.save_many(notes(1))
    store.edit("n0", content="A bad edit.")
    store.care.restore_backup(copies(store)[0])
    assert everything(store) == {"n0": notes(1)[0]["content"]}


def test_what_was_erased_stays_so_though_the_store_vanishes(tmp_path, root, store):
    store.save_many(notes(2))
    store.scoped("ann").save_many(notes(1))
    backup = store.care.backup(tmp_path / "safe.sqlite3").path
    store.scoped("ann").care.purge(all=True)
    store.care.purge("n0")
    shutil.rmtree(root / ".agents")
    store.care.restore_backup(backup)
    assert (list(everything(store)), store.scopes().scopes) == (["n1"], [])


def test_a_repair_takes_what_was_lost_from_them(root, store):
    store.save_many(notes(2))
    store.save("Written after the copy.")
    before = everything(store)
    store.close()
    overwrite(database_of(root), 0, bytes(database_of(root).stat().st_size))
    assert store.care.repair().ok and everything(store) == before


def test_the_history_is_bounded(store):
    for record in notes(14):
        store.save_many([record])
        age(copies(store), 24)
    assert len(copies(store)) == 7
    assert len([*engine_of(store).safe.folder.rglob("*.sqlite3")]) == 7
    assert time.time() - copies(store)[0].stat().st_mtime < 8 * 86_400


@pytest.mark.parametrize("scope", [None, "ann"])
@pytest.mark.parametrize("is_moved", [False, True])
def test_a_purge_reaches_them(tmp_path, root, home, scope, is_moved):
    with MemoryStore(root, scope=scope) as store:
        store.save_many([*notes(1), {"id": "copied", "content": SECRET}])
        store.save_many([{"id": "journalled", "content": SECRET}])
    assert len(files_holding(home, "zebra")) == 2
    root = root.rename(tmp_path / "moved") if is_moved else root
    with MemoryStore(root, scope=scope) as store:
        assert store.care.purge(["copied", "journalled"]).still_in == []
        assert files_holding(home, "zebra") == []
        shutil.rmtree(root / ".agents")
        MemoryStore(root).care.repair()
        assert list(everything(store)) == ["n0"]


def test_a_purge_reaches_those_of_a_vanished_store_and_of_another_home(
    tmp_path, root, home, store, monkeypatch
):
    store.save_many([*notes(1), {"content": SECRET}])
    store.save_many([{"id": "journalled", "content": SECRET}])
    shutil.rmtree(root / ".agents")
    store.care.purge(store.save(SECRET).memory.id)
    assert files_holding(home, "zebra") == []
    assert store.care.repair().ok and list(everything(store)) == ["n0"]
    saved = store.save(SECRET).memory
    monkeypatch.setenv("UASEK_HOME", str(tmp_path / "another"))
    MemoryStore(root).care.purge(saved.id)
    assert files_holding(home, "zebra") == []


def test_compact_finishes_an_interrupted_purge_for_a_vanished_store_too(
    root, home, store, monkeypatch
):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    store.save(SECRET)
    shutil.rmtree(root / ".agents")
    saved = store.save(SECRET).memory
    monkeypatch.setattr(purging, "scrub", interrupted)
    with pytest.raises(KeyboardInterrupt):
        store.care.purge(saved.id)
    store.care.compact()
    assert files_holding(home, "zebra") == []


def test_a_damaged_copy_gives_way_to_the_one_before_and_keeps_its_journal(root, store):
    for record in notes(2):
        age(copies(store), 2)
        store.save_many([record])
    store.save_many([{"id": "journalled", "content": SECRET}])
    overwrite(copies(store)[-1], 0, bytes(100))
    shutil.rmtree(root / ".agents")
    assert "some may be missing" in store.care.repair().repairs[1]
    assert list(everything(store)) == ["n0", "journalled"]


def test_a_save_that_an_erasure_overtakes_is_not_backed_up(home, store, monkeypatch):
    ann, real = store.scoped("ann"), Safe.keep

    def overtaken(*arguments, **options):
        monkeypatch.setattr(Safe, "keep", real)
        store.scoped("ann").care.purge(all=True)
        real(*arguments, **options)

    monkeypatch.setattr(Safe, "keep", overtaken)
    ann.save(SECRET)
    assert files_holding(home, "zebra") == [] == store.scopes().scopes


def test_those_of_a_project_that_is_long_gone_are_removed(tmp_path, home):
    for name in ("gone", "kept", "later"):
        MemoryStore(tmp_path / name).save_many(notes(1))
        shutil.rmtree(tmp_path / "gone", ignore_errors=True)
        age(home.glob("backups/*/*.txt"), 31 * 24)
    assert sorted(each.name.split("-")[0] for each in home.glob("backups/*")) == ["kept", "later"]


def test_a_copy_of_the_project_leaves_the_originals_backups_alone(tmp_path, root, store):
    store.save_many(notes(2))
    store.close()
    with MemoryStore(shutil.copytree(root, tmp_path / "copy")) as copy:
        shutil.rmtree(root / ".agents")
        copy.care.purge("n0")
    store.care.repair()
    assert list(everything(store)) == ["n0", "n1"]


def test_a_home_that_cannot_be_written_fails_only_the_doctor(home, store):
    home.write_text("A file is in the way.")
    assert store.save("Rent is due.").created
    assert [each.name for each in store.care.check().checks if not each.ok] == ["backups"]


def test_they_can_be_turned_off(root, home, monkeypatch):
    monkeypatch.setenv("UASEK_AUTOMATIC_BACKUPS", "0")
    (store := MemoryStore(root)).save_many(notes(2))
    store.care.purge("n0")
    assert not home.exists()
