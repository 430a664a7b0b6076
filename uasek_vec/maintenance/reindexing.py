"""Embedding every memory again, with the same model or another."""

import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import make_passages
from uasek_vec.inference.manifest import embedder_spec
from uasek_vec.inference.prepare import prepare
from uasek_vec.memories.bulk import update_index
from uasek_vec.memories.project_items import drop_project_items
from uasek_vec.progress import OnProgress
from uasek_vec.results import ReindexResult

_BATCH = 256


def reindex(workspace: Workspace, model: str | None, progress: OnProgress) -> ReindexResult:
    """The store stays usable meanwhile, and changes over in one transaction."""
    database = workspace.db
    name = model or workspace.settings.embedder or database.meta("embedder")
    prepare(embedder_spec(name), Path(workspace.settings.models), progress=progress)
    embedder = workspace.models.embedder_named(name)

    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE embedded (memory INTEGER PRIMARY KEY, passages)")

        def embed_changed_since(revision: int) -> int:
            sql = "SELECT memory, revision FROM changes WHERE revision > ? ORDER BY revision"
            changes = database.execute(sql, [revision]).fetchall()
            for start in range(0, len(changes), _BATCH):
                progress("Embedding", start, len(changes))
                memories = workspace.memories.by_seq(
                    [seq for seq, _ in changes[start : start + _BATCH]]
                )
                passages = map(pickle.dumps, make_passages(list(memories.values()), embedder))
                rows = zip(memories, passages, strict=True)
                spool.executemany("INSERT OR REPLACE INTO embedded VALUES (?, ?)", rows)
            return int(changes[-1][1]) if changes else revision

        reached = embed_changed_since(0)
        with database.write():
            drop_project_items(workspace)
            embed_changed_since(reached)
            workspace.passages.clear()
            database.set_meta("embedder", None)
            database.set_meta("embedder_fingerprint", None)
            workspace.claim_for(embedder)
            count = 0
            for seq, passages in spool.execute("SELECT * FROM embedded ORDER BY memory"):
                if database.value("SELECT 1 FROM memories WHERE seq = ?", [seq]):
                    workspace.passages.add(seq, pickle.loads(passages))
                    count += 1
    warnings = update_index(workspace, progress)
    return ReindexResult(embedder=embedder.card.name, memories=count, warnings=warnings)
