import hashlib
import json
from contextlib import ExitStack

import pytest

from tests.conftest import snapshot
from uasek_vec import MemoryStore
from uasek_vec.context import ProjectContext

STATE = {
    "project": {"description": "Un kit portátil", "objectives": ["Ship it"]},
    "architecture": "A CLI over SQLite.",
    "stack": ["Python", {"technology": "SQLite", "minimum": 3.4, "extras": [None, True, 1.0]}],
    "decisions": ["Checkpoints verificables; recuperar siempre en carpeta nueva."],
    "known_issues": ["The printer driver leaks file handles."],
    "technical_debt": ["Invoices are rounded twice."],
    "audits": [{"scope": "full"}, "a note"],
    "next_actions": ["Book the venue for the launch party."],
}


class Place:
    """An initialised root, with its store and its context."""

    def __init__(self, root, exits):
        self.root = root
        self.store = exits.enter_context(MemoryStore(root))
        self.project = exits.enter_context(ProjectContext(root))
        self.file = root / "project-memory" / "PROJECT_CONTEXT.json"
        self.state_file = self.file.with_name("state.json")
        self.project.init(existing=True)

    def add(self, **contents):
        self.store.save_many({"id": id, "content": text} for id, text in contents.items())

    def export(self):
        self.project.export()
        return json.loads(self.file.read_bytes())

    def merge(self, other):
        other.export()
        return self.project.import_file(other.file, merge_memories=True)

    def memories(self):
        return {memory.id: memory for memory in self.store.export()}

    def active(self):
        return sorted(memory.content for memory in self.store.export() if memory.is_active)

    def files(self):
        self.store.close()
        self.project.close()
        return snapshot(self.root)


@pytest.fixture
def place(tmp_path):
    with ExitStack() as exits:
        yield lambda name: Place(tmp_path / name, exits)


@pytest.fixture
def origin(place):
    """A project with some of everything, exported."""
    origin = place("origin")
    origin.project.update(STATE)
    (origin.root / "report.md").write_text("done")
    origin.project.tasks.add("Migrate the billing database", "dba", "No row is lost")
    origin.project.tasks.add("Write the user guide", "writer", "It is reviewed", ["T0001"])
    origin.project.tasks.update("T0001", "done", ["report.md"])
    origin.add(pnpm="The project uses pnpm.", boiler="The boiler engineer is Priya.")
    origin.export()
    return origin


@pytest.fixture
def receiver(place):
    return place("receiver")


def digest(state):
    canonical = json.dumps(state, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def write_sealed(path, envelope):
    path.write_text(json.dumps(envelope | {"state_sha256": digest(envelope["state"])}))


def entry(envelope):
    return envelope["state"]["audits"][-1]
