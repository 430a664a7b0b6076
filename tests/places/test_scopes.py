import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import contents, engine_of, snapshot
from tests.maintenance.stores import everything, files_holding, notes, overwrite
from uasek_vec import (
    InvalidInputError,
    MemoryStore,
    ProjectContext,
    RefusedError,
    export_path,
    import_path,
)
from uasek_vec.engine import engine

ANN, BOB = "The salary is 90,000 euros.", "The salary is 70,000 euros."


@pytest.fixture
def people(store):
    store.save_many([{"id": "rule", "content": "Salaries are paid on the 25th."}])
    for name, text in (("ann@example.org", ANN), ("鲍勃/..", BOB)):
        store.scoped(name).save_many([{"id": "pay", "content": text}])
    return store.scoped("ann@example.org"), store.scoped("鲍勃/..")


def held(store):
    names = [None, *store.scopes().scopes]
    return {name: everything(store.scoped(name) if name else store) for name in names}


def test_salaries_stay_apart_and_so_do_their_purges(store, people):
    ann, bob = people
    found = ann.search("what is the salary?")
    assert (contents(found), found.conflicts) == ([ANN], [])
    assert [each.save("Prefers aisle seats.").created for each in people] == [True, True]
    purged = ann.care.purge(ann.search("aisle seats").hits[0].memory.id)
    assert purged.still_in == purged.warnings == []
    assert contents(bob.search("where to sit?", 1)) == ["Prefers aisle seats."]
    assert (store.stats().memories, bob.stats().scope) == (1, "鲍勃/..")


@pytest.mark.parametrize("name", ["", " ann", "a\nb", "x" * 201, "\ud83d", 7])
def test_a_name_that_could_be_a_mistake_is_refused(store, name):
    with pytest.raises(InvalidInputError, match="`scope` cannot be"):
        store.scoped(name)


def test_a_scope_reaches_nothing_beyond_itself(root, people):
    ann, _ = people
    for reach in (ann.care.backup, ann.scopes, ann.personal, lambda: ann.scoped("bob")):
        with pytest.raises(RefusedError):
            reach()
    assert ProjectContext(root).export().memories == 1


def test_reading_a_new_scope_creates_nothing_and_a_first_save_is_private(root, store):
    assert "the scope 'ann' yet" in store.scoped("ann").search("anything").notices[0]
    assert snapshot(root) == {}
    store.scoped("ann").save(ANN)
    assert (root / ".agents/memory/.gitignore").read_text() == "*\n"
    assert store.care.backup() and store.care.check().ok


def test_erasure_leaves_no_text_and_no_name_and_no_backup_undoes_it(
    tmp_path, root, home, store, people
):
    ann, bob = people
    inside, outside = store.care.backup().path, store.care.backup(tmp_path / "safe.sqlite3").path
    assert ann.care.purge(all=True).purged == ["pay"]
    assert files_holding(root, "90,000", "ann@") == files_holding(home, "90,000", "ann@") == []
    with closing(sqlite3.connect(inside)) as backup:
        assert backup.execute("SELECT scope FROM scope_copies").fetchall() == [(bob.scope,)]
    assert ann.search("salary").hits == [] and ann.list().warnings == []
    assert "have been erased" in store.care.restore_backup(outside).warnings[0]
    assert store.scopes().scopes == [bob.scope] and everything(bob) == {"pay": BOB}
    assert ann.save("Starts again.").created
    with pytest.raises(InvalidInputError):
        store.care.purge(all=True)


def test_one_backup_holds_every_scope_and_a_restore_can_be_undone(tmp_path, store, people):
    ann, bob = people
    before, backup = held(store), store.care.backup().path
    ann.edit("pay", content="The salary is 95,000 euros.")
    store.scoped("cy").save("Came later.")
    after, restored = held(store), store.care.restore_backup(backup)
    assert held(store) == before | {"cy": after["cy"]} and restored.memories == 3
    store.care.restore_backup(restored.previous)
    assert held(store) == after
    with MemoryStore(tmp_path / "elsewhere") as elsewhere:
        elsewhere.care.restore_backup(backup)
        assert held(elsewhere) == before
    assert backup in bob.care.purge("pay").still_in


def test_the_doctor_finds_and_repairs_a_damaged_scope(store, people):
    ann, _ = people
    before = held(store)
    store.close()
    overwrite(engine_of(ann).path, 0, bytes(100))
    assert [each.name for each in store.care.check().checks if not each.ok] == ["scopes"]
    assert store.care.repair().ok and held(store) == before
    assert store.reindex().memories == 3 and store.care.compact().warnings == []


def test_all_scopes_are_exported_and_come_back_only_as_scopes(tmp_path, store, people):
    for _ in range(2):
        assert export_path(store, tmp_path / "all.jsonl", all_scopes=True).exported == 3
    assert export_path(people[0], tmp_path / "ann.jsonl").exported == 1
    with MemoryStore(tmp_path / "other") as other:
        with pytest.raises(InvalidInputError, match="--as-scopes"):
            import_path(other, tmp_path / "all.jsonl")
        assert import_path(other, tmp_path / "all.jsonl", as_scopes=True).scopes == 2
        assert held(other) == held(store)
        with pytest.raises(InvalidInputError, match="Leave out --as-scopes"):
            import_path(other, tmp_path / "ann.jsonl", as_scopes=True)


def test_mem0s_owners_become_scopes(tmp_path, store):
    items = [
        {"id": "1", "memory": ANN, "user_id": "ann", "agent_id": "hr", "metadata": {"year": 2026}},
        {"id": "2", "memory": BOB, "user_id": 7},
        {"id": "3", "memory": "Be brief.", "agent_id": "ann"},
        {"id": "4", "memory": "Nobody's."},
    ]
    (file := tmp_path / "mem0.json").write_text(json.dumps({"results": items}))
    assert "--as-scopes" in import_path(store, file, dry_run=True).warnings[0]
    store.scoped("7").save_many([{"id": "2", "content": "Another text."}])
    with pytest.raises(RefusedError, match="already here"):
        import_path(store, file, as_scopes=True)
    assert store.scopes().scopes == ["7"]
    store.scoped("7").care.purge(all=True)
    assert import_path(store, file, as_scopes=True).skipped == 1
    assert held(store) == {
        None: {},
        "7": {"2": BOB},
        "agent:ann": {"3": "Be brief."},
        "ann": {"1": ANN},
    }
    assert store.scoped("ann").get("1").metadata == {"year": 2026}


def test_only_a_large_scope_has_an_index(store, monkeypatch):
    monkeypatch.setattr(engine, "SCOPE_INDEXED_FROM", 10)
    for name, count, has_index in (("small", 9, False), ("large", 10, True)):
        (scope := store.scoped(name)).save_many(notes(count))
        assert scope.search("Where is Bo's violin?").hits[0].memory.id == "n1"
        assert (engine_of(scope).folder / "chroma").exists() == has_index


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="open files cannot be listed here")
def test_many_handles_keep_few_files_open(store, monkeypatch):
    monkeypatch.setattr(engine, "_MOST_WARM_SCOPES", 3)
    before = len([*Path("/proc/self/fd").iterdir()])
    handles = [store.scoped(f"{n}") for n in range(12)]
    for each in handles:
        each.save_many(notes(1))
    assert len([*Path("/proc/self/fd").iterdir()]) < before + 15
    assert all(each.stats().memories == 1 for each in handles)


def test_by_command(memory):
    memory("--scope", "ann", "save", ANN, "--meta", "v=1.10", "--meta", "a=b=c")
    [hit] = memory.json("--scope", "ann", "search", "salary", "--where", "v=1.10")["hits"]
    assert hit["memory"]["metadata"] == {"v": "1.10", "a": "b=c"}
    assert "cannot be ''" in memory("--scope", "", "list", status=1).stderr
    assert "--scope NAME" in memory("purge", "--all", "--yes", status=1).stderr
    assert "1 memory" in memory("--scope", "ann", "purge", "--all", status=1).stderr
    assert "Erased the scope" in memory("--scope", "ann", "purge", "--all", stdin="yes\n").stdout
    assert memory.json("scopes") == {"scopes": []}
