"""`when` and metadata on their way between stores, some of which run the first release."""

import json

import pytest

from tests.maintenance.stores import python
from tests.project.test_merging import assert_settled
from tests.project.test_redaction import KEY
from uasek_vec.project import exchange

WHEN = "adding a dependency; CI fails to install"


@pytest.fixture
def ann(origin):
    origin.store.edit("pnpm", when=WHEN)
    origin.export()
    return origin


@pytest.fixture
def bob(ann, receiver):
    receiver.project.import_file(ann.file)
    return receiver


@pytest.fixture
def first_release(tmp_path, first_releases_code):
    """Runs code there, with `store` and `project`, and gives the context file that it exports."""
    root = tmp_path / "olga"
    root.mkdir()

    def run(code):
        prelude = f"""
import sys
sys.path.insert(0, sys.argv[1])
from uasek_vec import Memory, MemoryStore, ProjectContext
assert "when" not in Memory.model_fields
store, project = MemoryStore(sys.argv[2]), ProjectContext(sys.argv[2])
{code}
project.export()
"""
        python(prelude, first_releases_code, root)
        return root / "project-memory" / "PROJECT_CONTEXT.json"

    return run


def test_it_travels_and_so_do_its_changes(ann, bob):
    assert bob.store.get("pnpm").when == WHEN
    for when in ("upgrading a library", ""):
        bob.store.edit("pnpm", when=when)
        ann.store.edit("pnpm", tags=[f"tag{len(when)}"])
        assert_settled(ann, bob)
        assert (ann.store.get("pnpm").when or "", ann.store.get("pnpm").tags) == (
            when,
            [f"tag{len(when)}"],
        )


@pytest.mark.parametrize("option", ["", "merge_memories=True"])
def test_the_first_release_reads_our_file_and_clears_nothing(ann, place, first_release, option):
    file = first_release(f"""
project.init()
project.import_file({str(ann.file)!r}, {option})
store.edit("pnpm", content="The project uses pnpm 9.")
""")
    newcomer = place("newcomer")
    newcomer.project.import_file(file, merge_memories=True)
    ann.store.edit("boiler", when="no hot water")
    ann.project.import_file(file, merge_memories=True)
    assert_settled(newcomer, ann)
    for each in (ann, newcomer):
        assert each.store.get("pnpm").content == "The project uses pnpm 9."
        assert [each.store.get(id).when for id in ("pnpm", "boiler")] == [WHEN, "no hot water"]
    ann.project.import_file(file, replace_memory=True)
    assert ann.store.get("pnpm").when == WHEN
    assert "additions" not in ann.state_file.read_text()


def test_a_secret_in_it_is_redacted_and_kept_at_home(ann, bob):
    ann.store.edit("pnpm", when=f"rotating {KEY}")
    assert KEY not in json.dumps(ann.export())
    bob.merge(ann)
    bob.store.edit("pnpm", importance=1)
    ann.merge(bob)
    assert ann.store.get("pnpm").when == f"rotating {KEY}"


def test_too_many_for_the_file_go_to_a_companion(ann, receiver, monkeypatch):
    monkeypatch.setattr(exchange, "MOST_BYTES", 6_000)
    ann.store.save_many({"content": f"Note {n}.", "when": f"{WHEN} " * 9} for n in range(12))
    assert "PROJECT_ADDITIONS.jsonl" in ann.project.export().warnings[0]
    ann.file.with_name("PROJECT_ADDITIONS.jsonl").unlink()
    assert "no `when` was imported" in receiver.project.import_file(ann.file).warnings[0]
    receiver.merge(ann)
    assert receiver.memories() == ann.memories()


def test_metadata_travels_beside_it_and_merges_key_by_key(ann, bob, first_release):
    ann.store.edit("pnpm", metadata={"area": "build", "since": 2024, "password": "hunter2"})
    assert "hunter2" not in json.dumps(ann.export())
    bob.merge(ann)
    ann.store.edit("pnpm", metadata=ann.store.get("pnpm").metadata | {"area": "tooling"})
    bob.store.edit("pnpm", metadata={"area": "build", "password": "[REDACTED]", "owner": "bob"})
    ann.merge(bob)
    wanted = {"area": "tooling", "password": "hunter2", "owner": "bob"}
    assert ann.store.get("pnpm").metadata == wanted
    ann.export()
    file = first_release(f"""
project.init()
project.import_file({str(ann.file)!r})
store.edit("pnpm", content="The project uses pnpm 9.")
""")
    ann.project.import_file(file, merge_memories=True)
    assert (ann.store.get("pnpm").content[-2:], ann.store.get("pnpm").metadata) == ("9.", wanted)
