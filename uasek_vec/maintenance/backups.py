"""Making backups, and going back to one."""

import os
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from uasek_vec.config import absolute
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import drop_project_items
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.maintenance.purging import leave_out_purged
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage import connections
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.meta import STAGED_OVER, STAGED_STATE, UNSCRUBBED
from uasek_vec.storage.rewriting import replace_rows
from uasek_vec.storage.soundness import examine, require_sound
from uasek_vec.storage.tables import Tables

# These tell of work that is unfinished on the disk as it is now, so they do not go back.
_ABOUT_OTHER_FILES = (STAGED_STATE, STAGED_OVER, UNSCRUBBED)


class Backup(BaseModel):
    path: str
    bytes: int
    made_at: datetime


class BackupList(BaseModel):
    backups: list[Backup]
    """Those in the store's own folder, oldest first."""


class Restoration(BaseModel):
    restored_from: str
    memories: int
    """Archived ones included."""
    previous: str | None
    """A backup of what the store held before."""
    warnings: list[str] = []


def back_up(call: Call, to: str | Path | None = None) -> Backup:
    """Copy the database, even while others write: to `backups/`, or to a new file."""
    if not call.db.on_disk:
        raise NotFoundError(f"There is nothing to back up: {call.root} has no memories yet.")
    usual = connections.backup_path(call.db.path, "backup")
    target = absolute(to) if to else usual
    if target.is_dir() or str(to).endswith(("/", os.sep)):
        target /= usual.name
    if target.exists():
        raise RefusedError(f"{target} exists, and a backup overwrites nothing. Give a new name.")
    # Or a repair would later rely on a copy of the damage.
    require_sound(call.db.path, keywords=False)
    with connections.explaining_errors(target):
        connections.copy_database(call.db.connection, target)
    return _described(target)


def list_backups(call: Call) -> BackupList:
    return BackupList(backups=list(map(_described, connections.backups(call.db.path))))


def restore(call: Call, file: str | Path, *, progress: OnProgress = silent) -> Restoration:
    """Go back to a backup. What the store holds now is backed up first."""
    source, path = _find_backup(call, Path(file)), call.db.path
    progress("Checking the backup", 0, None)
    with closing(_sound_copy(source)) as copy:
        require_sound(path, keywords=False)
        had_store, backup, previous = call.db.on_disk, Tables(copy), None
        # One transaction, so that each save and each purge of others is either before or after.
        with call.db.write():
            if had_store or call.memories.has_any() or call.candidates.count():
                previous = connections.backup_path(path, "before-restore")
                connections.copy_committed(path, previous)
            with copy.write():
                left_out = leave_out_purged(call, backup)
                drop_project_items(backup)
                for key in _ABOUT_OTHER_FILES:
                    backup.meta.set(key, call.meta.get(key))
            replace_rows(call, copy)
    warnings = call.update_index(progress) + left_out
    return Restoration(
        restored_from=str(source),
        memories=call.memories.count(),
        previous=previous and str(previous),
        warnings=warnings,
    )


def _find_backup(call: Call, file: Path) -> Path:
    for path in (absolute(file), call.folder / connections.BACKUPS_FOLDER / file):
        if path == call.db.path:
            raise InvalidInputError(f"{path} is the store itself. Give a backup of it.")
        if path.is_file():
            return path
    raise NotFoundError(f"There is no backup at {file}. See `memory backup --list`.")


def _sound_copy(source: Path) -> Scratch:
    try:
        with connections.explaining_errors(source), ExitStack() as on_failure:
            copy = on_failure.enter_context(closing(Scratch(source, copied=True)))
            examine(copy)
            on_failure.pop_all()
    except connections.DamagedError:
        raise InvalidInputError(
            f"{source} is damaged, or is not a backup, so nothing was changed. Choose another; "
            "for an export, use `memory import`."
        ) from None
    return copy


def _described(file: Path) -> Backup:
    status = file.stat()
    made_at = datetime.fromtimestamp(status.st_mtime, UTC)
    return Backup(path=str(file), bytes=status.st_size, made_at=made_at)
