import pytest

from bench import data
from uasek_vec import InvalidInputError, MemoryStore, export_path, import_path
from uasek_vec.transfer.fields import is_situation

RULE = "Ask Ines first: her team audits every licence."
WHEN = "adding a new dependency; upgrading a library"


def test_a_task_finds_the_note_through_its_when(store):
    store.save_many(data.notes()[0].memories)
    task, note = "add lodash as a dependency", store.save(RULE).memory
    assert note.id not in store.recall(task).ids
    store.edit(note.id, when=WHEN)
    assert note.id in store.recall(task).ids
    for fast in (False, True):
        hit = store.search(task, fast=fast).hits[0]
        assert (hit.memory.id, hit.passage, hit.weak) == (note.id, RULE, False)
    assert store.edit(note.id, when=" ").memory.when is None
    assert note.id not in store.recall(task).ids


def test_saving_again_adds_situations_and_loses_none(store):
    store.save(RULE, when=["adding a new dependency", "upgrading a library"])
    assert store.save(RULE).changes == store.save(RULE, when="upgrading a library").changes == []
    assert store.save(RULE, when="vendoring code").memory.when == f"{WHEN}; vendoring code"
    with pytest.raises(InvalidInputError, match="`when`"):
        store.save(RULE, when="x" * 501)


def test_notes_for_the_same_situations_are_not_thereby_related(store):
    store.save(RULE, when=WHEN)
    saved = store.save("The lock file is sorted by a hook.", when=WHEN)
    assert saved.related == saved.conflicts == []


def test_the_command_line_sets_and_shows_it(memory):
    saved = memory.json("save", RULE, "--when", WHEN)["memory"]
    assert saved["when"] == WHEN
    assert WHEN in memory("show", saved["id"]).stdout
    assert memory.json("edit", saved["id"], "--when", "")["changes"] == ["when"]
    assert WHEN in memory("history", saved["id"]).stdout


@pytest.mark.parametrize(("format", "name"), [("jsonl", "out.jsonl"), ("markdown", "out")])
def test_it_is_exported_and_imported(store, tmp_path, format, name):
    saved = store.save(RULE, when=WHEN).memory
    export_path(store, tmp_path / name, format=format)
    with MemoryStore(tmp_path / "other") as other:
        import_path(other, tmp_path / name)
        assert list(other.export()) == [saved]


def test_a_files_own_kind_of_when_does_not_stop_an_import(store, tmp_path):
    rows = ['"2026-03-10"', "17", '{"branch": "main"}', '["deploying", "rolling back"]']
    lines = (f'{{"text": "Note {n}.", "When": {when}}}' for n, when in enumerate(rows))
    (tmp_path / "notes.jsonl").write_text("\n".join(lines))
    result = import_path(store, tmp_path / "notes.jsonl")
    assert [each.when for each in store.export()] == [None, None, None, "deploying; rolling back"]
    assert result.ignored_fields == ["when"]


def test_saving_again_adds_only_new_situations_and_says_when_there_is_no_room(store):
    store.save("Pin every action.", when="editing a workflow; CI fails")
    again = store.save("Pin every action.", when="CI fails; adding an action")
    assert again.memory.when == "editing a workflow; CI fails; adding an action"
    full = store.save("Pin every action.", when="x" * 480)
    assert full.memory.when == again.memory.when
    assert any("no room" in warning for warning in full.warnings)


@pytest.mark.parametrize(
    "value", ["2024-03-05T10:00Z", "3/5/2024 10:00 AM", "March 3, 2024", "1700000000", "昨天"]
)
def test_a_date_is_no_situation(value):
    assert not is_situation(value)
    assert is_situation(f"deploying after {value}")
