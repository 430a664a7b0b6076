import os
import subprocess

import pytest

from uasek_vec import MemoryStore
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError


@pytest.fixture
def clash(store):
    """A conflict between the memories `old` and `new`."""
    store.save_many(
        [
            {"id": "old", "content": "The Vega cluster has 6 nodes."},
            {"id": "new", "content": "The Vega cluster has 10 nodes."},
        ]
    )
    assert len(store.conflicts.scan().conflicts) == 1


def is_raised(store):
    listed = bool(store.conflicts.list().conflicts)
    assert bool(store.search("Vega cluster", include_archived=True).conflicts) == listed
    return listed


def test_keeping_one_archives_the_other_until_that_is_undone(store, clash):
    (archived,) = store.conflicts.resolve(keep="new", over="old").archived
    assert (archived.id, archived.replaced_by) == ("old", "new")
    assert not is_raised(store)
    store.conflicts.undo("old", "new")
    assert store.get("old").is_active
    assert is_raised(store)


def test_keeping_both_holds_until_a_text_changes(store, clash):
    store.conflicts.resolve(both=["old", "new"])
    store.edit("new", importance=0.9)
    assert not is_raised(store)
    assert store.edit("new", content="The Vega cluster has 12 nodes.").conflicts


def test_restoring_the_archived_side_raises_it_again(store, clash):
    store.conflicts.resolve(keep="new", over="old")
    assert store.restore("old").conflicts


def test_decisions_that_make_no_sense_are_refused(root, store, clash):
    with pytest.raises(InvalidInputError, match="two sides"):
        store.conflicts.resolve(keep="new", over="ne")
    with pytest.raises(InvalidInputError, match="either"):
        store.conflicts.resolve(keep="new")
    with pytest.raises(NotFoundError, match="Nothing was decided"):
        store.conflicts.undo("old", "new")
    with MemoryStore(root, role="sub") as sub, pytest.raises(RefusedError, match="sub-agent"):
        sub.conflicts.resolve(both=["old", "new"])
    assert is_raised(store)

    store.conflicts.resolve(keep="new", over="old")
    with pytest.raises(RefusedError, match="old is archived"):
        store.conflicts.resolve(keep="old", over="new")
    assert store.get("new").is_active


def test_the_commands_list_resolve_and_undo(memory, clash):
    assert "6 and 10" in memory("conflicts").stdout
    memory("resolve", status=2)
    assert memory.json("resolve", "--keep", "new", "--over", "old")["archived"][0]["id"] == "old"
    assert "kept new over old" in memory("conflicts", "--decided").stdout
    memory("resolve", "--undo", "new", "old")
    assert len(memory.json("conflicts", "--scan")["conflicts"]) == 1


def test_a_scan_of_no_store_creates_nothing(root, memory):
    assert memory.json("conflicts", "--scan")["conflicts"] == []
    assert list(root.iterdir()) == []


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_in_a_terminal_it_asks(store, memory, clash):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"what\nn\n")
    subprocess.run([*memory.start, "resolve"], stdin=terminal, check=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert store.get("old").replaced_by == "new"


@pytest.mark.parametrize("copies", [8, 300])
def test_copies_of_a_conflict_are_one_conflict(store, copies):
    texts = ("The project uses pnpm", "The project uses yarn")
    store.save_many({"id": f"{t[-4:]}{n}", "content": t} for t in texts for n in range(copies))
    (conflict,) = store.conflicts.scan().conflicts
    older, newer = (each.id for each in conflict.memories)
    assert store.recall("does the project use pnpm?").ids == [newer, older]
    assert len(store.search("pnpm", 50).conflicts) == 1

    store.conflicts.resolve(both=["pnpm0", "yarn0"])
    assert store.conflicts.list().conflicts == []
    assert len(store.conflicts.resolve(keep=newer, over=older).archived) == copies
    store.conflicts.undo(older, newer)
    assert store.stats().archived == 0
    assert len(store.save(texts[1], replaces="pnpm0").replaced) == copies


def test_conflicts_are_dismissed_in_bulk(root, store, memory, clash):
    for hour in (7, 9):
        store.save(f"The gym opens at {hour} am.", source="timetable")
        store.save(f"Tokens expire after {hour} minutes.")
    memory("dismiss", status=2)
    with MemoryStore(root, role="sub") as sub, pytest.raises(RefusedError):
        sub.conflicts.dismiss(all=True)
    assert store.conflicts.dismiss(below=0.1).dismissed == []
    first = memory.json("dismiss", "old")
    assert (first["dismissed"], first["left"]) == ([["old", "new"]], 2)
    assert "Dismissed 2 conflicts; 0 still open" in memory("dismiss", "--all").stdout
    assert store.conflicts.scan().conflicts == [] and store.stats().archived == 0
    assert "Reopened 2" in memory("dismiss", "--undo").stdout
    assert store.conflicts.dismiss(source="timetable").left == 1
