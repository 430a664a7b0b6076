import json

import pytest

from tests.maintenance.stores import notes
from uasek_vec import InvalidInputError, MemoryStore, export_path, import_path

VALUES = {"text": "3", "whole": 3, "real": 3.5, "yes": True, "one": 1, "none": None}
ODD = {"a.b": "' OR 1=1 --", "$[0]": '"\\', "城市": "罗马", "content": 5, "passage": ""}


def ids(store, where):
    listed = {memory.id for memory in store.list(where=where).memories}
    assert {hit.memory.id for hit in store.search("a note", 20, where=where).hits} == listed
    return listed


def test_equality_is_jsons_and_a_typed_pair_matches_either_spelling(store):
    store.save_many({"id": id, "content": id, "metadata": {"n": n}} for id, n in VALUES.items())
    store.save_many([{"id": "odd", "content": "Odd.", "metadata": ODD}])
    for id, value in VALUES.items():
        assert ids(store, {"n": value}) == {id}
    assert ids(store, {"n": 3.0}) == {"whole"}
    assert (ids(store, ["n=3"]), ids(store, ["n=true"])) == ({"text", "whole"}, {"yes"})
    assert (ids(store, ODD), ids(store, ODD | {"n": 3})) == ({"odd"}, set())


def test_the_filter_comes_before_the_ranking_and_follows_an_edit(store):
    store.save_many([*notes(60), {"id": "far", "content": "Rain is due.", "metadata": {"k": 1}}])
    assert store.search("violin", 1, where={"k": 1}).hits[0].memory.id == "far"
    store.edit("far", metadata={})
    assert ids(store, {"k": 1}) == set() and store.history("far").versions[0].metadata == {"k": 1}


def test_saving_again_adds_keys_and_overwrites_none(store):
    store.save("Prefers aisle seats.", metadata={"trip": "rome"})
    again = store.save("Prefers aisle seats.", metadata={"trip": "oslo", "year": 2026})
    assert again.memory.metadata == {"trip": "rome", "year": 2026}
    assert "metadata for trip was kept" in again.warnings[0]


@pytest.mark.parametrize(
    "bad", [{"a": {"b": 1}}, {"a": [1]}, {"": 1}, {1: 1}, {"a": float("nan")}, {"a": 10**30}, 5]
)
def test_what_is_not_flat_is_refused(store, bad):
    with pytest.raises(InvalidInputError, match="`metadata`"):
        store.save("Text.", metadata=bad)
    with pytest.raises(InvalidInputError, match="`where`"):
        store.list(where=bad)


@pytest.mark.parametrize("format", ["jsonl", "markdown"])
def test_it_is_kept_through_export_and_import(tmp_path, store, format):
    saved = store.save("Text.", metadata=VALUES | ODD).memory
    export_path(store, tmp_path / "out", format=format)
    with MemoryStore(tmp_path / "other") as other:
        import_path(other, tmp_path / "out")
        assert other.get(saved.id).model_dump_json() == saved.model_dump_json()


def test_other_peoples_nested_metadata_costs_no_memory(tmp_path, store):
    rows = [
        {"content": "One.", "metadata": {"a": 1, "b": [2]}},
        {"content": "Two.", "metadata": "x"},
    ]
    (file := tmp_path / "notes.json").write_text(json.dumps(rows))
    assert import_path(store, file).ignored_fields == ["metadata"]
    assert [memory.metadata for memory in store.export()] == [{"a": 1}, {}]
