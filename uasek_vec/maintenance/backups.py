"""Making backups, and going back to one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from uasek_vec.config import Settings, absolute
from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError, StorageError
from uasek_vec.files import PRIVATE_FOLDER
from uasek_vec.maintenance.compaction import UNSCRUBBED, rewrite
from uasek_vec.maintenance.purging import erase, purged_ids
from uasek_vec.memories.bulk import update_index
from uasek_vec.memories.project_items import drop_project_items
from uasek_vec.progress import OnProgress
from uasek_vec.storage import connections
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.soundness import require_sound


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


def back_up(workspace: Workspace, to: str | Path | None, label: str = "backup") -> Backup:
    if not workspace.db.on_disk:
        raise NotFoundError(f"There is nothing to back up: {workspace.root} has no memories yet.")
    usual = connections.backup_path(workspace.db.path, label)
    target = absolute(to) if to else usual
    if target.is_dir() or str(to).endswith(("/", os.sep)):
        target /= usual.name
    if target.exists():
        raise RefusedError(f"{target} exists, and a backup overwrites nothing. Give a new name.")
    # Or a repair would later rely on a copy of the damage.
    require_sound(workspace.db.path, keywords=False)
    with connections.explaining_errors(target):
        connections.copy_database(workspace.db.connection, target)
    return _described(target)


def list_backups(workspace: Workspace) -> BackupList:
    return BackupList(backups=list(map(_described, connections.backups(workspace.db.path))))


def restore(workspace: Workspace, file: Path, progress: OnProgress) -> Restoration:
    source, database = _find_backup(workspace, file), workspace.db
    purged, had_store = purged_ids(workspace), database.on_disk
    progress("Checking the backup", 0, None)
    with draft_store(workspace, workspace.settings) as draft:
        _load(source, draft)
        draft.state_file.finish()  # Here, so that an old state is not written over the project's.
        with draft.db.write():
            left_out = {version.id for version in erase(draft, sorted(purged))}
            drop_project_items(draft)
            draft.db.set_meta(UNSCRUBBED, None)
        rewrite(draft.db)
        previous = back_up(workspace, None, "before-restore").path if had_store else None
        connections.create(database.path)
        database.close()
        # One transaction on the live file, so processes that have it open simply follow.
        draft.db.connection.backup(database.connection)
    warnings = update_index(workspace, progress)
    if left_out:
        warnings.append(f"Purged memories were left out: {len(left_out):,}.")
    count = workspace.memories.count(Filter(include_archived=True))
    return Restoration(
        restored_from=str(source), memories=count, previous=previous, warnings=warnings
    )


@contextmanager
def draft_store(workspace: Workspace, settings: Settings) -> Iterator[Workspace]:
    """An empty store inside this one, on the same disk and as private. It is deleted after."""
    root = connections.draft_of(workspace.db.path)
    workspace.folder.parent.mkdir(parents=True, exist_ok=True)
    workspace.folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
    try:
        with closing(Workspace(root, "main", settings)) as draft:
            draft.folder.mkdir(parents=True)
            yield draft
    finally:
        shutil.rmtree(root, ignore_errors=True)


def _find_backup(workspace: Workspace, file: Path) -> Path:
    for path in (absolute(file), workspace.folder / connections.BACKUPS_FOLDER / file):
        if path == workspace.db.path:
            raise InvalidInputError(f"{path} is the store itself. Give a backup of it.")
        if path.is_file():
            return path
    raise NotFoundError(f"There is no backup at {file}. See `memory backup --list`.")


def _load(source: Path, draft: Workspace) -> None:
    """Through a copy, so that neither a migration nor SQLite's log files touch the backup."""
    shutil.copyfile(source, draft.db.path)
    if connections.log_of(source).exists():  # It was copied by hand from a store in use.
        shutil.copyfile(connections.log_of(source), connections.log_of(draft.db.path))
    try:
        require_sound(draft.db.path)
    except connections.DamagedError:
        raise InvalidInputError(
            f"{source} is damaged, or is not a backup, so nothing was changed. Choose another; "
            "for an export, use `memory import`."
        ) from None
    except StorageError as error:
        raise StorageError(str(error).replace(str(draft.db.path), str(source))) from error


def _described(file: Path) -> Backup:
    status = file.stat()
    made_at = datetime.fromtimestamp(status.st_mtime, UTC)
    return Backup(path=str(file), bytes=status.st_size, made_at=made_at)
