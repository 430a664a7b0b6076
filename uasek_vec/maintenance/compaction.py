"""Rewriting the store's files so that they hold only what is in use."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from uasek_vec.config import STATE_FILE
from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import StorageError
from uasek_vec.memories.bulk import update_index
from uasek_vec.memories.stats import folder_bytes
from uasek_vec.progress import OnProgress
from uasek_vec.storage.database import Database
from uasek_vec.storage.index import BATCH

UNSCRUBBED = "unscrubbed"
"""A meta key, set from a purge's commit until no trace of what it deleted is left."""
DRAFTS = f".*.{'[0-9a-f]' * 8}.tmp*"

_ABANDONED_SECONDS = 600
_READERS_SECONDS = 20


class Compaction(BaseModel):
    bytes_before: int
    bytes_after: int
    warnings: list[str] = []


def compact(workspace: Workspace, progress: OnProgress) -> Compaction:
    before = folder_bytes(workspace.folder)
    remove_drafts(abandoned_drafts(workspace))
    warnings = scrub(workspace, progress, reindex_over=0) if workspace.db.on_disk else []
    after = folder_bytes(workspace.folder)
    return Compaction(bytes_before=before, bytes_after=after, warnings=warnings)


def scrub(workspace: Workspace, progress: OnProgress, reindex_over: int = BATCH) -> list[str]:
    """Leave nothing that was deleted in the database, its log or the index. Returns warnings.

    With up to `reindex_over` passages, building the index again is left to the next search.
    """
    database = workspace.db
    progress("Rewriting the database", 0, None)
    purge_under_way = database.meta(UNSCRUBBED)
    rewrite(database)
    try:
        workspace.index.discard()
    except StorageError as error:
        warnings = [f"{error} It may hold old vectors until it is next used."]
    else:
        is_large = workspace.passages.count() > reindex_over
        warnings = update_index(workspace, progress) if is_large else []
    if purge_under_way:
        with database.write():
            if database.meta(UNSCRUBBED) == purge_under_way:
                database.set_meta(UNSCRUBBED, None)
    return warnings


def rewrite(database: Database) -> None:
    with database.write():
        # Deleted terms stay in the keyword segments until those are merged.
        database.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
        database.execute("DELETE FROM changes WHERE memory NOT IN (SELECT seq FROM memories)")
        database.start_epoch()
    # Even `secure_delete` misses the copies that a row leaves as it moves between pages.
    database.execute("VACUUM")
    deadline = time.monotonic() + _READERS_SECONDS
    # In short turns: each keeps writers waiting, and fails at once during another checkpoint.
    with database.waiting(0.5):
        while database.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise StorageError(
                    "Another process is in the middle of a long read, so the database's log "
                    "could not be emptied. Run `memory compact` when it is done."
                )
            time.sleep(0.05)


def written_folders(workspace: Workspace) -> list[Path]:
    """The store, and where the project's context is exported."""
    root = workspace.root
    return [workspace.folder, root / STATE_FILE.parent, root / "ai" / "handoff"]


def abandoned_drafts(workspace: Workspace) -> list[Path]:
    """Files and folders that were being written aside when their process was killed."""
    found = []
    for draft in (each for folder in written_folders(workspace) for each in folder.rglob(DRAFTS)):
        with suppress(FileNotFoundError):  # It has just been finished.
            last_written = max(each.stat().st_mtime for each in [draft, *draft.rglob("*")])
            if abs(time.time() - last_written) > _ABANDONED_SECONDS:
                found.append(draft)
    return found


def remove_drafts(drafts: list[Path]) -> None:
    for draft in drafts:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
