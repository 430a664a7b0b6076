"""A write that lands in the middle of slow work is neither lost nor undone."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.maintenance.stores import everything, files_holding, notes, quick_search
from uasek_vec import MemoryStore, ProjectContext, RefusedError
from uasek_vec.conflicts.judging.judge import Judge
from uasek_vec.governance.reflections import deciding
from uasek_vec.maintenance import backups

SECRET = "The vault code is zanzibar77."


def then(monkeypatch, owner, name, interference):
    """Have `interference` follow the next call of a function."""
    real = getattr(owner, name)

    def followed(*arguments, **options):
        monkeypatch.setattr(owner, name, real)
        return real(*arguments, **options), interference()

    monkeypatch.setattr(owner, name, lambda *a, **k: followed(*a, **k)[0])


def held_by(backup, folder):
    with MemoryStore(folder) as opened:
        opened.care.restore_backup(backup)
        return set(everything(opened))


def test_each_save_during_restores_is_in_the_store_or_in_a_backup(store, tmp_path):
    store.save_many(notes(20))
    backup, stop, saved = store.care.backup().path, Event(), []

    def save_steadily():
        while not stop.is_set():
            saved.append(store.save(f"Event {len(saved)}.", store="episodic").memory.id)

    with ThreadPoolExecutor(1) as other:
        saving = other.submit(save_steadily)
        try:
            earlier = [store.care.restore_backup(backup).previous for _ in range(6)]
        finally:
            stop.set()
        saving.result()
    kept = set(everything(store)).union(*(held_by(each, tmp_path / "check") for each in earlier))
    assert saved and set(saved) <= kept


@pytest.mark.parametrize("step", ["examine", "require_sound"])
def test_a_purge_during_a_restore_stands(store, root, tmp_path, monkeypatch, step):
    store.save_many([*notes(3), {"id": "secret", "content": SECRET}])
    store.edit("secret", tags=["bank"])
    with MemoryStore(root, role="sub") as sub:
        sub.save(SECRET)
    backup = store.care.backup(tmp_path / "backup.sqlite3").path
    then(monkeypatch, backups, step, lambda: store.care.purge("secret"))
    assert "left out: 1" in store.care.restore_backup(backup).warnings[0]
    assert set(everything(store)) == {"n0", "n1", "n2"}
    assert SECRET not in [hit.passage for hit in quick_search(store, SECRET).hits]
    assert files_holding(root, "zanzibar") == []


def test_a_purge_during_a_context_import_stands(store, root, monkeypatch):
    store.save_many([*notes(1), {"id": "secret", "content": SECRET}])

    def purge(stage, done, total):
        if stage == "Embedding" and "secret" in everything(store):
            store.care.purge("secret")

    with ProjectContext(root) as project:
        project.export()
        with pytest.raises(RefusedError, match="changed during the import"):
            project.import_file(replace_memory=True, progress=purge)
    assert files_holding(root / ".agents", "zanzibar") == []


def test_a_purge_during_a_reflection_stands(store, root, monkeypatch):
    store.save_many([*notes(1), {"id": "secret", "content": SECRET}])
    then(monkeypatch, deciding, "survey", lambda: store.care.purge("secret"))
    with pytest.raises(RefusedError, match="purged"):
        store.reflections.draft()
    assert files_holding(root, "zanzibar") == []


def test_a_purge_during_judging_leaves_no_verdict(store, monkeypatch):
    store.save_many([{"id": "secret", "content": SECRET}])
    then(monkeypatch, Judge, "decide", lambda: store.care.purge("secret"))
    assert store.save("The vault code is 1234.").conflicts == []
    store.save_many([{"content": SECRET}])
    assert store.conflicts.list().conflicts == []


@pytest.mark.parametrize("route", ["backup", "merge", "checkpoint"])
@pytest.mark.parametrize("id_is_used_again", [False, True])
def test_no_older_copy_brings_a_purged_text_back(store, root, tmp_path, route, id_is_used_again):
    store.save_many(notes(1))
    task = store.tasks.record("deploy", SECRET, "go on").memory
    with ProjectContext(root) as project:
        exported, checkpoint = project.export().path, project.checkpoints.create().id
        backup = store.care.backup().path
        store.care.purge(task.id)
        if id_is_used_again:
            assert store.tasks.record("deploy", "started anew", "go on").memory.id == task.id
        outcome = {
            "backup": lambda: store.care.restore_backup(backup),
            "merge": lambda: project.import_file(exported, merge_memories=True),
            "checkpoint": lambda: project.checkpoints.restore(checkpoint, tmp_path / "new"),
        }[route]()
    assert "left out" in outcome.warnings[0]
    restored = tmp_path / "new" if route == "checkpoint" else root
    assert [each for each in files_holding(restored, "zanzibar") if "/memory/memory." in each] == []
    with MemoryStore(restored) as opened:
        assert "n0" in everything(opened) and opened.care.check().ok


def test_what_was_purged_and_then_imported_on_purpose_survives_a_restore(store):
    store.save_many([{"id": "secret", "content": SECRET}])
    backup = store.care.backup().path
    store.care.purge("secret")
    store.save_many([{"id": "secret", "content": SECRET}])
    assert store.care.restore_backup(backup).warnings == []
    assert everything(store) == {"secret": SECRET}
