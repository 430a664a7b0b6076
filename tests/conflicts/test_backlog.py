"""What an import leaves to be judged."""

import signal

import pytest

from tests.conftest import engine_of, inside
from tests.maintenance.stores import python
from uasek_vec import MemoryStore, ProjectContext
from uasek_vec.conflicts import backlog

CLASHING = [
    {"id": "old", "content": "Tokens expire after 15 minutes."},
    {"id": "owls", "content": "Owls nest in barns."},
    {"id": "new", "content": "Tokens expire after 30 minutes."},
    {"id": "ferry", "content": "The ferry leaves at noon."},
]


def work_through(store):
    with inside(store) as call:
        while backlog.take_step(call):
            pass


def found(store):
    listed = store.conflicts.list()
    return [[each.id for each in pair.memories] for pair in listed.conflicts], listed.unchecked


def test_an_import_is_judged_afterwards_and_says_so_until_then(store, memory):
    store.save_many(CLASHING)
    assert found(store) == ([], 4)
    assert "4 memories" in memory("conflicts").stderr
    work_through(store)
    assert found(store) == ([["old", "new"]], 0)
    assert memory("conflicts").stderr == ""


def test_without_a_resident_ordinary_calls_do_it_but_never_quick_ones(store):
    store.save_many(CLASHING)
    store.search("ferry", fast=True), store.recall("ferry")
    assert found(store) == ([], 4)
    for _ in CLASHING * 2:
        engine_of(store).rations.next_step_at = 0
        store.search("ferry", 1)
    assert found(store) == ([["old", "new"]], 0)


def test_after_a_large_import_searches_in_a_row_are_rationed_and_say_so(store, monkeypatch):
    monkeypatch.setattr(backlog, "_LARGE_BACKLOG", 3)
    monkeypatch.setattr(backlog, "_SEARCHES_IN_A_ROW", 1)
    monkeypatch.setattr(backlog, "_REST_SECONDS", 3600)
    store.save_many([*CLASHING, {"id": "later", "content": "The ferry leaves at 4 pm."}])
    engine_of(store).rations.next_step_at = float("inf")
    assert store.search("when do tokens expire?", 1).conflicts
    rationed = store.search("when does the ferry leave?", 2)
    assert (rationed.conflicts, rationed.unchecked_pairs) == ([], 2)
    engine_of(store).searches_rested_at = 0
    assert store.search("when does the ferry leave?", 2).conflicts


def test_a_job_goes_on_from_where_a_kill_left_it(root, store):
    store.save_many(CLASHING)
    code = """if True:
        import os, sys, uasek_vec
        from uasek_vec.conflicts import backlog, inquiry
        backlog._MOST_IN_A_STEP, real = 1, inquiry.Inquiry.pursue
        def pursue(self, effort):
            return os.kill(os.getpid(), 9) if self._memories[0].id == "new" else real(self, effort)
        inquiry.Inquiry.pursue = pursue
        with uasek_vec.MemoryStore(sys.argv[1])._caller.call() as call:
            while backlog.take_step(call):
                pass"""
    python(code, root, status=-signal.SIGKILL)
    assert found(store)[1] == 2
    work_through(store)
    assert found(store) == ([["old", "new"]], 0)


def test_a_scan_leaves_nothing_to_do(store):
    store.save_many(CLASHING)
    store.conflicts.scan()
    assert found(store) == ([["old", "new"]], 0)


def test_a_missing_judge_loses_no_job_and_fails_no_search(root, store, tmp_path):
    store.save_many(CLASHING)
    engine, models = engine_of(store), tmp_path / "models"
    models.mkdir()
    for folder in engine.models.folder.iterdir():
        if "deberta" not in folder.name.lower():
            (models / folder.name).symlink_to(folder)
    with MemoryStore(root, settings=engine.settings._replace(models=str(models))) as lacking:
        assert lacking.search("ferry", 1).hits
    assert found(store) == ([], 4)


@pytest.mark.parametrize("how", [{}, {"merge_memories": True}])
def test_a_context_import_is_judged_too(store, root, tmp_path, how):
    store.save_many(CLASHING)
    with ProjectContext(root) as origin, ProjectContext(tmp_path / "other") as other:
        other.init()
        other.import_file(origin.export().path, **how)
    with MemoryStore(tmp_path / "other") as received:
        work_through(received)
        assert found(received) == ([["old", "new"]], 0)
