"""Leave what this version stores in `stores/VERSION/`: `python -m tests.release.make_store`.

Run it for each release. That of a released version is never made again.
"""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from uasek_vec import MemoryStore, ProjectContext, __version__, import_path
from uasek_vec.capture.intake import take_in
from uasek_vec.capture.turns import Turn
from uasek_vec.config import MEMORY_FOLDER

STORES = Path(__file__).parent / "stores"

_LONG = "Mulch the roses in autumn. " * 60 + "The spare car key is in the blue tin."
_RECORDS = [
    {
        "id": "pnpm",
        "content": "The project uses pnpm.",
        "tags": ["tooling", "pnpm"],
        "when": "adding a dependency",
        "metadata": {"area": "build", "since": 2024},
    },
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
STATE = {"decisions": ["Invoices are stored in cents."], "next_actions": ["Book the venue."]}
SYNCED = "# Releases\n\n- Tag main, then run the publish job.\n"
SCOPE = "客户/1"
TOKEN = "uvk_" + "0" * 64
_SAID = "Never edit a migration that has been merged, always add a new one."
# The index is rebuilt, and the others belong to one machine or one checkout.
_NOT_KEPT = shutil.ignore_patterns("chroma*", "*.lock", ".backed-up-to", ".gitignore")


def held_by(store):
    """All that a user can get out of it, as JSON."""
    parts = {
        "memories": [store.history(memory.id) for memory in store.export(include_private=True)],
        "candidates": store.candidates.list().candidates,
        "conflicts": store.conflicts.list().conflicts,
        "decisions": store.conflicts.decided().decisions[::-1],
        "tasks": store.tasks.unfinished().tasks,
    }
    held = {name: [each.model_dump(mode="json") for each in part] for name, part in parts.items()}
    if store.scope is None:
        held["scopes"] = {name: held_by(store.scoped(name)) for name in store.scopes().scopes}
    return held


def fill(store):
    store.save_many(_RECORDS)
    store.edit("es", content="La reunión semanal es los jueves.", importance=0.9)
    store.conflicts.resolve(keep="pnpm", over="npm")
    assert store.save("The API listens on port 9090.").conflicts
    with MemoryStore(store.root, role="sub") as agent:
        agent.save("The tests need Docker.", source="reviewer")
    store.search("which package manager?")
    store.care.purge("gone")

    (store.root / "NOTES.md").write_text(SYNCED)
    import_path(store, store.root / "NOTES.md", sync=True)
    now = time.time()
    turn = Turn("codex", "first", now - 60, _SAID, now - 30, "Added a column.", ("db/users.sql",))
    with store._caller.call("main") as call:
        take_in(call, [turn], "import")
    assert store.list(private=True).total == 2
    store.tasks.record("move", "Packing", "Drive")

    store.scoped(SCOPE).save_many([{"id": "pnpm", "content": "Prefers aisle seats."}])
    with patch("secrets.token_hex", return_value=TOKEN.removeprefix("uvk_")):
        store.tokens.add("app", scope=SCOPE)


def make():
    folder = STORES / __version__
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["UASEK_HOME"] = f"{scratch}/home"
        (root := Path(scratch, "project")).mkdir()
        with MemoryStore(root) as store, ProjectContext(root) as project:
            fill(store)
            store.care.backup(folder / "backup.sqlite3")
            held = json.dumps(held_by(store), ensure_ascii=False, indent=1)
            (folder / "held.json").write_text(held + "\n", "utf-8")
            project.init(existing=True)
            project.update(STATE)
            project.export()
        shutil.copy(root / "project-memory" / "PROJECT_CONTEXT.json", folder)
        shutil.copytree(root / MEMORY_FOLDER, folder / "memory", ignore=_NOT_KEPT)


if __name__ == "__main__":
    make()
