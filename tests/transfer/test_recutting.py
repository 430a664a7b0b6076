"""A store that has a file as release 0.1 cut it."""

import json

import pytest

from tests.transfer.test_sync import active, change, holding, synced
from uasek_vec import import_path
from uasek_vec.transfer import carrying

NOTES = """# Parts
There are several components:
## Core
- The parser
- The cache

# Rules
Reviews take a day.

When you touch the schema,
never do this:
- Drop a column
"""
FIRST_CUT = [
    "Parts: There are several components:",
    "Parts > Core: The parser",
    "Parts > Core: The cache",
    "Rules: Reviews take a day.\n\nWhen you touch the schema,\nnever do this:",
    "Rules: Drop a column",
]


@pytest.fixture
def file(store, root):
    store.save_many({"content": each, "source": "AGENTS.md"} for each in FIRST_CUT)
    (path := root / "AGENTS.md").write_text(NOTES)
    return path


def test_an_unchanged_file_changes_nothing(store, file):
    before, result = active(store), import_path(store, file)
    assert (result.added, result.already_there, result.warnings) == (0, 5, [])
    assert synced(store, file) == {}
    store.edit(holding(store, "Reviews").id, content="Reviews take a week.")
    store.care.purge(holding(store, "several").id)
    assert synced(store, file) == {}
    assert len(before.items() & active(store).items()) == 3


def test_a_changed_lead_in_is_cut_anew(store, file):
    synced(store, file)
    parser = holding(store, "parser").id
    change(file, "several", "two")
    assert synced(store, file) == {"moved": 2, "archived": 1}
    assert active(store)[parser] == "Parts > There are two components > Core: The parser"
    assert synced(store, file) == {}


def test_a_server_is_sent_the_earlier_cut(store, file):
    class Server:
        root, scope = store.root, None

        def receive(self, records, files, dry_run):
            sent = json.loads(json.dumps(list(map(carrying.packed, records))))
            return carrying.Carrying(store._caller).receive(sent, files, dry_run)

    assert import_path(Server(), file).added == 0


def test_a_sync_archives_front_matter_that_became_a_memory(store, root):
    store.save_many({"content": each, "source": "a.md"} for each in ["+++\nx = 1\n+++", "Mint"])
    (path := root / "a.md").write_text("+++\nx = 1\n+++\n- Mint\n")
    assert synced(store, path) == {"archived": 1}
    assert list(active(store).values()) == ["Mint"]
