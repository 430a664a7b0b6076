"""Whatever happens to Chroma's files, the next search is right."""

import os
import shutil

import pytest
from filelock import FileLock

from tests.conftest import contents, engine_of
from tests.maintenance.stores import (
    database_of,
    index_recall,
    notes,
    overwrite,
    python,
    quick_search,
)
from uasek_vec import MemoryStore
from uasek_vec.config import MEMORY_FOLDER
from uasek_vec.storage import index

FILES = [
    "chroma.seal",
    "chroma.sqlite3",
    "data_level0.bin",
    "header.bin",
    "index_metadata.pickle",
    "length.bin",
    "link_lists.bin",
]
HARMS = {
    "emptied": lambda file: os.truncate(file, 0),
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 2),
    "zeroed": lambda file: overwrite(file, 0, bytes(file.stat().st_size)),
    "removed": os.remove,
}
SAMPLE = notes(1_100)[::157]


def assert_recovers(store):
    first = quick_search(store, SAMPLE[0]["content"])
    assert contents(first)[0] == SAMPLE[0]["content"]
    assert any("rebuilt" in notice for notice in first.notices)
    assert index_recall(store) > 0.97
    assert quick_search(store, SAMPLE[1]["content"]).notices == []


def test_every_file_of_chroma_is_tried(filled):
    names = {file.name for file in (filled / MEMORY_FOLDER).glob("chroma*/**/*") if file.is_file()}
    assert names == set(FILES) - {"chroma.seal"}


@pytest.mark.parametrize("held_open", [False, True], ids=["closed", "open"])
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_noticed_and_rebuilt(filled, store, name, harm, held_open):
    if held_open:
        assert quick_search(store, "kayak").notices == []
    HARMS[harm](next((filled / MEMORY_FOLDER).rglob(name)))
    assert_recovers(store)


@pytest.mark.parametrize("replaced_by_file", [False, True])
def test_the_whole_folder_may_go(filled, store, replaced_by_file):
    quick_search(store, "kayak")
    shutil.rmtree(filled / MEMORY_FOLDER / "chroma")
    if replaced_by_file:
        (filled / MEMORY_FOLDER / "chroma").write_text("in the way")
    assert_recovers(store)


def test_damage_that_keeps_size_and_time_is_noticed_on_opening(filled, store):
    file = next(filled.rglob("data_level0.bin"))
    before = file.stat()
    overwrite(file, 5_000, b"rot")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_recovers(store)


def test_a_holder_follows_a_rebuild_by_another_process(filled, store, memory):
    quick_search(store, "kayak")
    HARMS["zeroed"](next(filled.rglob("header.bin")))
    assert "rebuilt" in memory("search", "kayak", "--fast").stderr
    assert quick_search(store, "kayak").notices == []
    assert index_recall(store) > 0.97


def test_a_copied_store_keeps_its_index(filled, store):
    (filled / MEMORY_FOLDER / "chroma" / ".DS_Store").write_text("left by a file browser")
    assert quick_search(store, "kayak").notices == []
    assert index_recall(store) > 0.97


def test_a_long_rebuild_is_spread_over_searches(filled, store, monkeypatch):
    monkeypatch.setattr(index, "BATCH", 400)
    engine_of(store).index.discard()
    results = [quick_search(store, SAMPLE[-1]["content"]) for _ in range(3)]
    assert {contents(result)[0] for result in results} == {SAMPLE[-1]["content"]}
    assert ["being built" in " ".join(each.notices) for each in results] == [True, True, False]


def test_a_busy_index_keeps_no_search_waiting(filled, store):
    with FileLock(filled / MEMORY_FOLDER / ".chroma.lock"):
        assert contents(quick_search(store, SAMPLE[2]["content"]))[0] == SAMPLE[2]["content"]


def test_a_database_swapped_by_hand_gets_its_own_index(root):
    with MemoryStore(root) as store:
        store.save_many(notes(20))
    earlier = database_of(root).read_bytes()
    with MemoryStore(root) as store:
        store.save_many([{"content": "The boiler engineer is Priya."}])
    database_of(root).write_bytes(earlier)
    with MemoryStore(root) as store:
        assert any("rebuilt" in each for each in store.save_many(notes(21)).warnings)
        assert index_recall(store) == 1


def test_settings_meant_for_another_chroma_are_ignored(filled):
    (filled / ".env").write_text("CHROMA_API_IMPL=chromadb.api.fastapi.FastAPI\n")
    code = """if True:
        import os, sys, uasek_vec
        os.chdir(sys.argv[1])
        print(uasek_vec.MemoryStore().search("kayak", fast=True, judge=False).notices)"""
    unrelated = {"MIGRATIONS": "validate", "PERSIST_DIRECTORY": str(filled / "elsewhere")}
    assert python(code, filled, env=unrelated) == "[]\n"
    assert not (filled / "elsewhere").exists()
