"""A store in numbers."""

from contextlib import suppress
from pathlib import Path

from uasek_vec import times
from uasek_vec.engine.workspace import Workspace
from uasek_vec.results import Stats
from uasek_vec.storage.catalog import STORES

_TAGS_SHOWN = 50


def gather_stats(workspace: Workspace) -> Stats:
    database = workspace.db
    with database.read():
        groups = database.execute(
            """SELECT store, archived_at IS NULL, count(*), min(created_at), max(created_at)
               FROM memories WHERE kind = 'memory' GROUP BY 1, 2"""
        ).fetchall()
        active = {store: count for store, is_active, count, *_ in groups if is_active}
        dates = [times.from_microseconds(moment) for group in groups for moment in group[3:]]
        return Stats(
            root=str(workspace.root),
            memories=sum(active.values()),
            archived=sum(group[2] for group in groups) - sum(active.values()),
            candidates=database.value("SELECT count(*) FROM candidates"),
            passages=workspace.passages.count(),
            stores={store: active.get(store, 0) for store in STORES},
            tags=workspace.memories.tag_counts(_TAGS_SHOWN),
            oldest=min(dates, default=None),
            newest=max(dates, default=None),
            embedder=database.meta("embedder"),
            disk_bytes=folder_bytes(workspace.folder),
        )


def folder_bytes(folder: Path) -> int:
    total = 0
    with suppress(FileNotFoundError):  # Another process may be rebuilding the index.
        for path in folder.rglob("*"):
            total += path.stat().st_size if path.is_file() else 0
    return total
