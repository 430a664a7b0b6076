import asyncio
import subprocess
import sys
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from uasek_vec import InvalidInputError, MemoryStore, RefusedError
from uasek_vec.langgraph import UasekStore

ANN = ("users", "ann")
ITEMS = [
    (ANN, "food", {"text": "Ann loves spicy ramen", "stars": 5, "about": {"kind": "food"}}),
    (
        ("users", "bo"),
        "food",
        {"text": "Bo is allergic to peanuts", "stars": 1, "tags": ["a", "b"]},
    ),
    (ANN, "pet", {"text": "Ann has a cat called Miso", "stars": 3, "about": {"kind": "pet"}}),
    (("users", "Ann"), "food", {"text": "另一个安喜欢饺子\n\n🥟", "stars": 4.5, "none": None}),
    ((*ANN, "work"), "a/b%_", {"text": "Ann works night shifts", "stars": 2}),
    (("users", "anna"), "", {"stars": 0}),
    (("docs",), "gone", {"text": "To be deleted", "stars": 0}),
    (("docs",), "kept", {"text": "First draft", "stars": 0}),
    (("docs",), "kept", {"text": "Second draft", "stars": 0}),
    (("docs",), "gone", None),
    (("docs",), "never there", None),
]


@pytest.fixture
def ours(root):
    with UasekStore(root) as store:
        yield store


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    with UasekStore(tmp_path_factory.mktemp("langgraph")) as store:
        stores = (store, InMemoryStore())
        for each in stores:
            for item in ITEMS:
                each.batch([PutOp(*item)])
        yield stores


def plain(item):
    return item and (item.namespace, item.key, item.value)


def keys(items):
    return [item.key for item in items]


def test_get_agrees_with_the_in_memory_store(both):
    for namespace, key, _ in ITEMS:
        got, expected = (plain(store.get(namespace, key)) for store in both)
        assert got == expected


@pytest.mark.parametrize("prefix", [(), ("users",), ANN, ("users", "an"), ("docs",)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"limit": 2, "offset": 1},
        {"limit": 0},
        {"filter": {"stars": 5}},
        {"filter": {"stars": {"$gt": 1, "$lte": 4.5}}, "offset": 1},
        {"filter": {"stars": {"$ne": 0}, "about": {"kind": {"$eq": "pet"}}}},
        {"filter": {"tags": ["a", "b"]}},
        {"filter": {"about": None}},
    ],
    ids=str,
)
def test_search_agrees_with_the_in_memory_store(both, prefix, options):
    got, expected = (list(map(plain, store.search(prefix, **options))) for store in both)
    assert got == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 1},
        {"prefix": ("users", "*", "work")},
        {"suffix": ("ann",)},
        {"prefix": ("users",), "suffix": ("*", "*"), "max_depth": 2, "limit": 2, "offset": 1},
    ],
    ids=str,
)
def test_namespaces_agree_with_the_in_memory_store(both, options):
    got, expected = (store.list_namespaces(**options) for store in both)
    assert got == expected


def test_a_query_ranks_by_meaning_within_the_namespace_and_the_filter(both):
    store = both[0]
    found = store.search(ANN, query="¿Qué animal tiene?")
    assert keys(found)[0] == "pet"
    assert {item.namespace[:2] for item in found} == {ANN}
    assert [item.score for item in found] == sorted((item.score for item in found), reverse=True)
    assert (
        keys(store.search(ANN, query="¿Qué animal tiene?", limit=1, offset=1)) == keys(found)[1:2]
    )
    assert keys(store.search((), query="cat " * 9_000, filter={"stars": 2}, limit=1)) == ["a/b%_"]


def test_only_indexed_fields_are_searched(root):
    with UasekStore(root, index=["text"]) as store:
        store.put(ANN, "hidden", {"text": "A cat called Miso"}, index=False)
        store.put(ANN, "aside", {"text": "Night shifts", "aside": "A cat called Miso"})
        store.put(ANN, "chosen", {"pets": [{"name": "Miso the cat"}]}, index=["pets[*].name"])
        found = store.search(ANN, query="A cat called Miso")
    assert keys(found) == ["chosen", "aside", "hidden"]
    assert found[2].score is None


def test_nothing_is_lost_to_a_put_or_a_delete(ours):
    ours.put(ANN, "city", {"text": "Lives in Lyon"})
    first = ours.get(ANN, "city")
    ours.put(ANN, "city", {"text": "Lives in Porto"})
    second = ours.get(ANN, "city")
    assert first.created_at == second.created_at < second.updated_at
    ours.delete(ANN, "city")
    assert (ours.search((), query="Porto"), ours.list_namespaces()) == ([], [])
    (memory,) = ours.memories.list(include_archived=True).memories
    assert "Lyon" in ours.memories.history(memory.id).versions[0].content
    ours.memories.restore(memory.id)
    assert ours.get(ANN, "city").value == {"text": "Lives in Porto"}
    ours.delete(ANN, "city")
    ours.put(ANN, "city", {})
    assert ours.get(ANN, "city").value == {}


def test_items_are_memories_that_travel_in_an_export(ours, tmp_path):
    ours.memories.save("An ordinary memory.", tags=["langgraph"])
    ours.put(*ITEMS[0])
    assert "ramen" in ours.memories.search("favourite noodles").hits[0].passage
    with UasekStore(tmp_path / "other") as other:
        other.memories.save_many(memory.model_dump() for memory in ours.memories.export())
        assert list(map(plain, other.search(()))) == [ITEMS[0]]
        assert list(map(plain, other.search((), query="ordinary"))) == [ITEMS[0]]


def test_a_batch_reads_first_and_writes_all_or_nothing(ours):
    assert ours.batch(iter([PutOp(ANN, "a", {"n": 1}), GetOp(ANN, "a")])) == [None, None]
    for bad in ({"when": object()}, {"text": "\ud83d"}, {"text": "x" * 2_000_001}, ["a list"]):
        with pytest.raises(InvalidInputError, match="b'"):
            ours.batch([PutOp(ANN, "a", {"n": 2}), PutOp(ANN, "b", bad)])
    assert ours.get(ANN, "a").value == {"n": 1}


def test_an_ordering_filter_compares_dates_and_passes_over_missing_fields(ours):
    ours.batch([PutOp(ANN, "a", {"on": "2026-03-01"}), PutOp(ANN, "b", {})])
    assert keys(ours.search(ANN, filter={"on": {"$gte": "2026-01-01"}})) == ["a"]
    with pytest.raises(InvalidInputError, match="operator"):
        ours.search(ANN, filter={"on": {"$near": 1}})


def test_reading_creates_nothing_and_a_sub_agent_cannot_write(ours, root):
    assert ours.search((), query="anything") == []
    ours.delete(ANN, "nothing")
    with UasekStore(root, role="sub") as helper, pytest.raises(RefusedError):
        helper.put(*ITEMS[0])
    assert list(root.iterdir()) == []


def test_a_graph_remembers_from_one_run_to_another(root):
    class State(TypedDict):
        said: str
        recalled: list[str]

    async def chat(state: State, runtime: Runtime):
        found = await runtime.store.asearch(ANN, query=state["said"], limit=1)
        await runtime.store.aput(ANN, state["said"], {"text": state["said"]})
        return {"recalled": [item.value["text"] for item in found]}

    def say(text):
        with UasekStore(root) as store:
            graph = StateGraph(State).add_node(chat).add_edge(START, "chat").compile(store=store)
            return asyncio.run(graph.ainvoke({"said": text}))["recalled"]

    assert say("I am allergic to peanuts.") == []
    say("My bicycle is green.")
    assert say("Which foods must I avoid?") == ["I am allergic to peanuts."]
    with MemoryStore(root) as store:
        assert store.stats().memories == 3


def test_without_the_extra_the_error_says_what_to_install():
    code = "import sys; sys.modules['langgraph'] = None; import uasek_vec.langgraph"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'uasek-vec[langgraph]'" in done.stderr


def test_a_scope_keeps_its_items_to_itself(root):
    with UasekStore(root, scope="ann") as ann, UasekStore(root) as unscoped:
        ann.put(("notes",), "seat", {"text": "Prefers aisle seats."})
        assert ann.get(("notes",), "seat") and not unscoped.search(("notes",))
