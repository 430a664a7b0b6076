import inspect
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from operator import attrgetter

import pytest

from tests.conftest import contents, snapshot
from uasek_vec import InvalidInputError, MemoryStore, NotFoundError, RefusedError, UasekError
from uasek_vec.engine.operations import operations_of


@pytest.fixture
def sub(root):
    with MemoryStore(root, role="sub") as opened:
        yield opened


def lasting_state(root):
    """All but caches and candidates."""
    folder = root / ".agents/memory"
    with closing(sqlite3.connect(folder / "memory.sqlite3")) as database:
        tables = ("memories", "versions", "tags", "decisions")
        rows = [database.execute(f"SELECT * FROM {table}").fetchall() for table in tables]
    return rows, snapshot(folder / "meta"), snapshot(folder / "move")


def test_no_operation_lets_a_sub_agent_change_anything(store, sub, root):
    saved = store.save("The project uses pnpm.").memory
    store.reflections.draft()
    store.tasks.record("move", "started", "go on")
    before, refused = lasting_state(root), set()
    values = {"id": saved.id, "content": saved.content, "query": "pnpm"}
    for name in operations_of(sub):
        method = attrgetter(name)(sub)
        wanted = inspect.signature(method).parameters.values()
        arguments = {
            each.name: values.get(each.name) for each in wanted if each.default is each.empty
        }
        try:
            method(**arguments)
        except RefusedError as error:
            assert "sub-agent" in str(error)
            refused.add(name)
        assert lasting_state(root) == before, name
    assert refused >= {
        *("save_many", "edit", "forget", "restore", "reindex", "conflicts.resolve"),
        *("candidates.accept", "candidates.reject", "reflections.draft", "reflections.commit"),
        *("tasks.record", "tasks.finish"),
    }
    assert refused.isdisjoint({"save", "search", "list", "get", "tasks.resume", "candidates.list"})


def test_a_candidate_is_found_only_once_accepted(store, sub):
    proposed = sub.save("The boiler is serviced in May.", source="scout", tags=["home", "boiler"])
    assert (proposed.candidate, proposed.created) == (True, False)
    assert store.search("boiler").hits == sub.search("boiler").hits == []
    assert store.candidates.list().candidates == [proposed.memory]

    accepted = store.candidates.accept(proposed.memory.id[:6])
    assert accepted.created
    assert (accepted.memory.id, accepted.memory.source) == (proposed.memory.id, "scout")
    assert contents(sub.search("boiler")) == ["The boiler is serviced in May."]
    assert store.candidates.list().candidates == []


def test_the_same_proposal_waits_once(store, sub):
    assert sub.save("Lunch is at one.").memory == sub.save("Lunch is at one.").memory
    sub.save("Lunch is at one.", store="vault")
    assert len(store.candidates.list().candidates) == 2


def test_accepting_runs_the_duplicate_check(store, sub):
    old = store.save("Lunch is at one.", tags=["office"]).memory
    accepted = store.candidates.accept(sub.save("Lunch is at one.", tags=["food"]).memory.id)
    assert (accepted.created, accepted.memory.id) == (False, old.id)
    assert accepted.memory.tags == ["office", "food"]


def test_accepting_runs_the_conflict_check(store, sub):
    old = store.save("Access tokens expire after 15 minutes.").memory
    new = sub.save("Access tokens expire after 30 minutes.").memory
    (conflict,) = store.candidates.accept(new.id).conflicts
    assert [memory.id for memory in conflict.memories] == [old.id, new.id]


def test_a_rejected_candidate_is_gone(store, sub):
    proposed = sub.save("The moon is cheese.").memory
    assert store.candidates.reject(proposed.id) == proposed
    with pytest.raises(NotFoundError, match="memory candidates"):
        store.candidates.accept(proposed.id)
    assert store.list().total == 0


def test_an_ambiguous_or_pattern_id_settles_nothing(store, sub):
    ids = [sub.save(f"Note number {number}.").memory.id for number in range(17)]
    firsts = [each[0] for each in ids]
    with pytest.raises(InvalidInputError, match="Type more"):
        store.candidates.reject(max(firsts, key=firsts.count))
    with pytest.raises(NotFoundError):
        store.candidates.reject("%")
    assert len(store.candidates.list().candidates) == 17


def test_racing_decisions_settle_a_candidate_once(root, sub):
    proposed = sub.save("The gate code changes monthly.").memory

    def decide(verb):
        with MemoryStore(root) as own, suppress(UasekError):
            getattr(own.candidates, verb)(proposed.id)
            return verb

    with ThreadPoolExecutor() as pool:
        (winner,) = filter(None, pool.map(decide, ["accept", "reject", "reject"]))
    assert sub.list().total == (winner == "accept")


def test_reading_and_refusals_create_nothing(store, sub, root):
    assert store.candidates.list().candidates == store.tasks.unfinished().tasks == []
    assert store.reflections.pending().pending is None
    for attempt in (
        lambda: store.candidates.accept("abc"),
        lambda: store.reflections.commit("R-1", "rejected", 0, "No."),
        lambda: store.tasks.finish("move"),
        store.tasks.resume,
        sub.reflections.draft,
    ):
        with pytest.raises(UasekError):
            attempt()
    assert list(root.iterdir()) == []


def test_the_commands(memory):
    first = memory.json("--role", "sub", "save", "The boiler is serviced in May.")["memory"]["id"]
    second = memory.json("--role", "sub", "save", "The moon is cheese.")["memory"]["id"]
    assert "sub-agent" in memory("--role", "sub", "accept", first, status=1).stderr
    assert "2 candidates" in memory("candidates").stdout
    assert "Accepted" in memory("accept", first).stdout
    assert memory.json("reject", second)["rejected"]["id"] == second
