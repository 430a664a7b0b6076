"""A later version, made here by adding a field to `Memory` and a migration, and nothing else."""

import shutil

import pytest

from tests.conftest import REPOSITORY
from tests.maintenance.stores import notes, python

CHANGES = {
    "records.py": (
        '    store: StoreName = "semantic"\n',
        '    store: StoreName = "semantic"\n    owners: list[str] = []\n',
    ),
    "storage/migrations.py": (
        "def schema_version",
        'MIGRATIONS += [("ALTER TABLE memories ADD COLUMN owners TEXT",)]\ndef schema_version',
    ),
}
PRELUDE = """
import sys
sys.path.insert(0, sys.argv[1])
from pathlib import Path
from uasek_vec import MemoryStore, ProjectContext, export_path, import_path
root = Path(sys.argv[2])
store, database = MemoryStore(root), root / ".agents/memory/memory.sqlite3"

def owners(store):
    return {memory.id: memory.owners for memory in store.export()}

def damage():
    store.close()
    with database.open("r+b") as file:
        file.write(bytes(100))

OLD = {f"n{number}": [] for number in range(5)}
"""


@pytest.fixture
def later(tmp_path, root, store):
    """Runs code in the later version, on a store of this one."""
    store.save_many(notes(5))
    store.edit("n0", importance=1)
    store.close()
    folder = tmp_path / "later"
    shutil.copytree(REPOSITORY / "uasek_vec", folder / "uasek_vec")
    shutil.copytree(REPOSITORY / "schemas", folder / "schemas")
    (folder / "models").symlink_to(REPOSITORY / "models")
    for name, (old, new) in CHANGES.items():
        file = folder / "uasek_vec" / name
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    return lambda code: python(PRELUDE + code, folder, root)


def test_the_field_is_stored_exported_backed_up_and_repaired(later):
    later("""
store.save_many([{"id": "new", "content": "The ferry leaves at noon.", "owners": ["ana"]}])
expected = OLD | {"new": ["ana"]}
assert store.search("ferry", fast=True).hits[0].memory.owners == ["ana"]

export_path(store, root / "export.jsonl")
import_path(MemoryStore(root / "imported"), root / "export.jsonl")
assert owners(MemoryStore(root / "imported")) == expected

from uasek_vec.interfaces import schemas
schemas.main()
other = ProjectContext(root / "merged")
other.init(), other.import_file(ProjectContext(root).export().path)
assert owners(MemoryStore(root / "merged")) == expected

older = store.care.list_backups().backups[0].path
assert "format-" in older
store.care.restore_backup(store.care.restore_backup(older).previous)
assert owners(store) == expected

for backup in store.care.list_backups().backups:
    Path(backup.path).unlink()
damage()
assert store.care.repair().ok
assert owners(store) == expected and len(store.history("n0").versions) == 1
""")


def test_a_store_that_was_damaged_before_its_migration_is_repaired(later):
    later("""
damage()
assert store.care.repair().ok
assert owners(store) == OLD
""")
