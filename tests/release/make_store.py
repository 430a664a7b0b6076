"""Leave a store of this version in `stores/`: `python -m tests.release.make_store`.

Run it for each release that adds a migration. A store of a released version is never made again.
"""

import json
import tempfile
from pathlib import Path

from uasek_vec import MemoryStore, __version__

STORES = Path(__file__).parent / "stores"

_LONG = "Mulch the roses in autumn. " * 60 + "The spare car key is in the blue tin."
_RECORDS = [
    {"id": "pnpm", "content": "The project uses pnpm.", "tags": ["tooling", "pnpm"]},
    {"id": "npm", "content": "The project uses npm.", "created_at": "2025-01-05T09:00:00Z"},
    {
        "id": "zh",
        "content": "我们周五把数据库迁移到杭州机房",
        "store": "episodic",
        "source": "chat",
    },
    {"id": "es", "content": "La reunión semanal es los martes.", "store": "core"},
    {"id": "long", "content": _LONG, "title": "Notes on the garden", "store": "vault"},
    {"id": "port", "content": "The API listens on port 8080.", "store": "procedural"},
    {"id": "gone", "content": "This one is purged."},
]
QUERIES = {
    "which package manager?": "pnpm",
    "杭州": "zh",
    "¿Qué día es la reunión?": "es",
    "backup key for the vehicle": "long",
}


def held_by(store):
    """All that a user can get out of it, as JSON."""
    parts = {
        "memories": [store.history(memory.id) for memory in store.export()],
        "candidates": store.candidates.list().candidates,
        "conflicts": store.conflicts.list().conflicts,
        "decisions": store.conflicts.decided().decisions[::-1],
    }
    return {name: [each.model_dump(mode="json") for each in part] for name, part in parts.items()}


def make():
    with tempfile.TemporaryDirectory() as root, MemoryStore(root) as store:
        store.save_many(_RECORDS)
        store.edit("es", content="La reunión semanal es los jueves.", importance=0.9)
        store.conflicts.resolve(keep="pnpm", over="npm")
        assert store.save("The API listens on port 9090.").conflicts
        with MemoryStore(root, role="sub") as agent:
            agent.save("The tests need Docker.", source="reviewer")
        store.search("which package manager?")
        store.care.purge("gone")
        database = STORES / f"{__version__}.sqlite3"
        database.unlink(missing_ok=True)
        store.care.backup(database)
        expected = json.dumps(held_by(store), ensure_ascii=False, indent=1)
        database.with_suffix(".json").write_text(expected + "\n", "utf-8")


if __name__ == "__main__":
    make()
