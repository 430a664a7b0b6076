"""A damaged database is named as such, left as it is, and repaired on request."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import contents, meta_of
from tests.maintenance.stores import (
    database_of,
    everything,
    notes,
    overwrite,
    quick_search,
    run_sql,
)
from uasek_vec import MemoryStore, StorageError, UasekError, import_path
from uasek_vec.storage.connections import PAGE_BYTES, log_of, open_blank
from uasek_vec.storage.pages import Pages
from uasek_vec.storage.salvage import RECORDS, Salvage
from uasek_vec.storage.soundness import require_sound

LONG = {"id": "long", "content": " ".join(f"Step {n} of the recipe, 慢慢来." for n in range(300))}


@pytest.fixture(scope="module")
def lived_in_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("lived-in")
    with MemoryStore(root) as store, MemoryStore(root, role="sub") as agent:
        store.save_many([*notes(60), LONG])
        store.edit("n1", title="Bo and his violin", tags=["music", "lost"], importance=1)
        store.conflicts.resolve(keep="n2", over="n3")
        store.care.purge("n4")
        agent.save("A sub-agent thinks that the kayak leaks.")
    return root


@pytest.fixture
def database(lived_in_once, root):
    return database_of(shutil.copytree(lived_in_once, root, dirs_exist_ok=True))


def all_records(store):
    """And closes the store, so that its file can be harmed."""
    with store:
        histories = [store.history(memory.id) for memory in store.export()]
        purged = meta_of(store, "purged:n4")
        return histories, store.candidates.list(), store.conflicts.decided().decisions, purged


def zero_page_with(database, text):
    data = database.read_bytes()
    overwrite(database, data.index(text.encode()) // PAGE_BYTES * PAGE_BYTES, bytes(PAGE_BYTES))


def zero_root_of(database, table):
    with closing(sqlite3.connect(database)) as connection:
        sql = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
        (page,) = connection.execute(sql, [table]).fetchone()
    overwrite(database, (page - 1) * PAGE_BYTES, bytes(PAGE_BYTES))


LOSSLESS = {
    "header": lambda file: overwrite(file, 0, b"garbage!" * 12),
    "first page": lambda file: overwrite(file, 0, bytes(PAGE_BYTES)),
    "top of the memories": lambda file: zero_root_of(file, "memories"),
    "vectors": lambda file: zero_root_of(file, "vectors"),
    "keywords": lambda file: zero_root_of(file, "keywords_data"),
    "table dropped": lambda file: run_sql(file.parents[2], "DROP TABLE tags"),
}


@pytest.mark.parametrize("harm", LOSSLESS)
def test_all_that_is_still_on_the_disk_is_salvaged(database, store, harm):
    before = all_records(store)
    LOSSLESS[harm](database)
    damaged = database.read_bytes()
    with pytest.raises(StorageError, match=r"is damaged.*doctor --repair"):
        require_sound(database)
    assert database.read_bytes() == damaged

    result = store.care.repair()

    assert result.ok, result
    assert result.repairs[1].startswith("Memories: 60 salvaged")
    assert next(database.parent.rglob("*.damaged")).read_bytes() == damaged
    assert contents(quick_search(store, "Ana's kayak"))[0] == "Ana left the kayak in Lima."
    assert all_records(store) == before


@pytest.mark.parametrize("size", [0, 50, 100_000])
def test_a_truncated_file_is_an_error_and_the_backup_fills_in(database, store, size):
    store.care.backup()
    store.care.purge("n5")
    before = all_records(store)
    os.truncate(database, size)
    for use in (
        lambda: quick_search(store, "kayak"),
        lambda: store.save("More."),
        store.care.backup,
    ):
        with pytest.raises(StorageError, match="is damaged"):
            use()
    assert database.stat().st_size == size
    assert "taken from the backup" in store.care.repair().repairs[1]
    assert all_records(store) == before


def test_a_garbled_model_name_does_not_stop_a_repair(database, root, store):
    run_sql(root, "UPDATE meta SET value = 'gr@nite' WHERE key = 'embedder'; DROP TABLE tags")
    result = store.care.repair()
    assert result.ok
    assert "gr@nite, is not here" in result.repairs[-1]


def test_a_repair_keeps_an_origin_and_makes_no_other_row_of_it(root, store):
    (root / "notes.md").write_text("- Owls hunt mice at night.\n")
    import_path(store, root / "notes.md")
    run_sql(root, "DROP TABLE tags")
    assert store.care.repair().ok
    [imported] = store.list(file="notes.md").memories
    assert meta_of(store, imported.id) is None


def test_what_is_lost_is_counted(database, store):
    zero_page_with(database, "Step 200 of")
    result = store.care.repair()
    assert result.ok
    assert result.repairs[1] == "Memories: 59 salvaged, 1 lost."


def test_one_changed_letter_is_found_and_a_purge_stays_purged(database, store, memory):
    store.care.backup()
    store.care.purge("n5")
    store.save_many([{"id": "late", "content": "Saved after the backup."}])
    before = everything(store)
    store.close()
    overwrite(database, database.read_bytes().index(b"Step 200 of"), b"Stop")
    assert "the text of long has changed" in store.care.check().checks[0].message
    assert "59 salvaged, 1 taken from the backup." in memory("doctor", "--repair").stdout
    assert everything(store) == before


@pytest.mark.parametrize("harm", [os.remove, lambda file: os.truncate(file, 0)])
def test_commits_in_the_log_outlive_the_file(database, store, tmp_path, harm):
    store.care.backup()
    store.save("Only the log has this.")
    copy = Path(shutil.copytree(store.root, tmp_path / "as-a-kill-leaves-it"))
    harm(database_of(copy))
    with MemoryStore(copy) as survivor:
        with pytest.raises(StorageError, match="doctor --repair"):
            survivor.list()
        assert log_of(database_of(copy)).stat().st_size
        assert survivor.care.repair().ok
        assert everything(survivor) == everything(store)


def test_a_store_that_has_it_open_moves_to_the_repaired_file(database, root, store):
    quick_search(store, "kayak")
    run_sql(root, "DELETE FROM vectors WHERE passage = 1")
    with MemoryStore(root) as other:
        assert other.care.repair().repairs
    store.save("Saved by the one that had it open.")
    store.close()
    assert "Saved by the one that had it open." in everything(store).values()
    assert store.care.check().ok


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Of arithmetic on garbled vectors.
@pytest.mark.parametrize("seed", range(25))
def test_random_damage_gives_our_errors_and_no_wrong_memory(database, store, seed):
    before, chance = everything(store), random.Random(seed)
    store.close()
    for _ in range(chance.choice([3, 30, 300])):
        where = chance.randrange(database.stat().st_size)
        overwrite(database, where, chance.randbytes(chance.choice([1, 8, 200])))
    for use in (lambda: quick_search(store, "kayak", 60), lambda: store.list(60), store.stats):
        try:
            use()
        except UasekError as error:
            assert "memory doctor" in str(error)
    with closing(Salvage()) as salvage, database.open("rb") as file, open(os.devnull, "rb") as log:  # noqa: PTH123
        salvage.add(Pages(file, log))
        assert {each.content for each in salvage.memories()} <= set(before.values())
    if seed < 5:
        assert store.care.repair().ok


def test_every_table_is_salvaged_or_can_be_done_without():
    derived = {"tags", "passages", "vectors", "changes", "receipts", "postings", "sqlite_sequence"}
    with closing(open_blank()) as blank:
        sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'keywords%'"
        tables = {name for (name,) in blank.execute(sql)}
    assert tables == {*RECORDS, "meta", "verdicts", "origins", "metadata_entries", *derived}
