"""Rewriting the store's files so that they hold only what is in use."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from uasek_vec.config import ADAPTERS_FOLDER, STATE_FILE
from uasek_vec.engine.call import Call
from uasek_vec.errors import StorageError
from uasek_vec.files import DRAFTS, folder_bytes
from uasek_vec.maintenance.scopes import each_scope, in_scope
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.index import BATCH
from uasek_vec.storage.meta import UNSCRUBBED
from uasek_vec.storage.rewriting import rewrite

_ABANDONED_SECONDS = 600


class Compaction(BaseModel):
    bytes_before: int
    bytes_after: int
    warnings: list[str] = []


def compact(call: Call, *, progress: OnProgress = silent) -> Compaction:
    """Give unused disk space back. No memory or version is removed."""
    before = folder_bytes(call.folder)
    remove_drafts(abandoned_drafts(call))
    warnings = scrub(call, progress, reindex_over=0) if call.db.on_disk else []
    for name in each_scope(call, progress):
        with in_scope(call, name) as scope:
            warnings += scrub(scope, silent) if scope.db.on_disk else []
    after = folder_bytes(call.folder)
    return Compaction(bytes_before=before, bytes_after=after, warnings=warnings)


def scrub(call: Call, progress: OnProgress, reindex_over: int = BATCH) -> list[str]:
    """Leave nothing that was deleted in the database, its log or the index. Returns warnings.

    With up to `reindex_over` passages, building the index again is left to the next search.
    """
    progress("Rewriting the database", 0, None)
    purge_under_way = call.meta.get(UNSCRUBBED)
    rewrite(call)
    try:
        call.engine.index.discard()
    except StorageError as error:
        warnings = [
            call.caller.without_paths(f"{error} It may hold old vectors until it is next used.")
        ]
    else:
        is_large = call.passages.count() > reindex_over
        warnings = call.update_index(progress) if is_large else []
    if purge_under_way:
        try:
            call.engine.safe.start_again(call)
        except OSError as error:
            raise StorageError(
                f"The automatic backups cannot be changed ({error.strerror}), and may hold it."
            ) from error
        with call.db.write():
            if call.meta.get(UNSCRUBBED) == purge_under_way:
                call.meta.set(UNSCRUBBED, None)
    return warnings


def written_folders(call: Call) -> list[Path]:
    """The store, and where the project's context is exported."""
    exports = [call.root / STATE_FILE.parent, call.root / ADAPTERS_FOLDER]
    return [call.folder, *(exports if call.place.kind == "project" else ())]


def abandoned_drafts(call: Call) -> list[Path]:
    """Files and folders that were being written aside when their process was killed."""
    found = []
    for draft in (each for folder in written_folders(call) for each in folder.rglob(DRAFTS)):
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
