"""Making backups, and going back to one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from uasek_vec.config import absolute
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import drop_project_items
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.files import scratch_beside, sync_folder
from uasek_vec.maintenance.purging import leave_out_purged
from uasek_vec.maintenance.scopes import each_scope, erased_at, in_scope
from uasek_vec.places import scopes_in
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage import connections, scope_copies
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.meta import IDENTITY, PURGED, STAGED_STATE, UNSCRUBBED
from uasek_vec.storage.rewriting import replace_rows
from uasek_vec.storage.safekeeping import journalled_since
from uasek_vec.storage.soundness import examine, require_sound
from uasek_vec.storage.tables import Tables

# The keys that start so tell of other files as they are now, so they do not go back.
_ABOUT_OTHER_FILES = (STAGED_STATE, UNSCRUBBED, IDENTITY)


class Backup(BaseModel):
    path: str
    bytes: int
    made_at: datetime


class BackupList(BaseModel):
    backups: list[Backup]
    """Those in the store's own folder, oldest first."""
    automatic: list[Backup] = []
    """Those outside the project, oldest first. They hold the unscoped memories."""


class Restoration(BaseModel):
    restored_from: str
    memories: int
    """Archived ones included."""
    previous: str | None
    """A backup of what the store held before."""
    warnings: list[str] = []


def back_up(call: Call, to: str | Path | None = None) -> Backup:
    """Copy the database and every scope, even while others write: to `backups/`, or a new file."""
    if not call.db.on_disk and not any(scopes_in(call.folder)):
        raise NotFoundError(f"There is nothing to back up: {call.store_name} has no memories yet.")
    usual = connections.backup_path(call.db.path, "backup")
    target = absolute(to) if to else usual
    if target.is_dir() or str(to).endswith(("/", os.sep)):
        target /= usual.name
    if target.exists():
        raise RefusedError(f"{target} exists, and a backup overwrites nothing. Give a new name.")
    if not call.db.on_disk:
        with call.db.write():
            pass  # Or the doctor would take a backup with no database beside it for a loss.
    # Or a repair would later rely on a copy of the damage.
    require_sound(call.db.path, keywords=False)
    with connections.explaining_errors(target), scratch_beside(target) as draft:
        connections.copy_database(call.db.connection, draft)
        for name in each_scope(call):
            if (database := call.place.scoped(name).database).exists():
                require_sound(database, keywords=False)
                scope_copies.add(draft, name, database)
        draft.replace(target)
        sync_folder(target.parent)
    return _described(target)


def list_backups(call: Call) -> BackupList:
    """Those in the store's folder, and the automatic ones."""
    return BackupList(
        backups=list(map(_described, connections.backups(call.db.path))),
        automatic=list(map(_described, _automatic(call))),
    )


def restore(call: Call, file: str | Path, *, progress: OnProgress = silent) -> Restoration:
    """Go back to a backup. What the store holds now is backed up first.

    Each scope in it goes back too, unless it has been erased since. Other scopes stay as they are.
    """
    if call.memories.has_any() or any(scopes_in(call.folder)):
        refuse_in_worktree(call)
    source = _find_backup(call, Path(file))
    progress("Checking the backup", 0, None)
    # One of this store's own is to take it back to that time, so its journal is left out.
    journals = [] if source in call.engine.safe.copies(call) else [source]
    with closing(sound_copy(call, source, journals)) as copy:
        held = scope_copies.held_in(source) if call.place.kind == "project" else {}
        scopes = [name for name, made_at in held.items() if made_at > erased_at(call, name)]
        for name in each_scope(call, progress, scopes):
            with _copy_of_scope(call, source, name):
                require_sound(call.place.scoped(name).database, keywords=False)
        require_sound(call.db.path, keywords=False)
        had_store, previous = call.db.on_disk or any(scopes_in(call.folder)), None
        # One transaction, so that each save and each purge of others is either before or after.
        with call.db.write():
            if had_store or call.memories.has_any() or call.candidates.count():
                previous = connections.backup_path(call.db.path, "before-restore")
                connections.copy_committed(call.db.path, previous)
            warnings = _replace(call, copy)
    call.engine.safe.forget_if_vanished(call, source)
    warnings, count = call.update_index(progress) + warnings, call.memories.count()
    for name in each_scope(call, progress, scopes):
        with _copy_of_scope(call, source, name) as copy, in_scope(call, name) as scope:
            if held[name] < erased_at(call, name):  # While the others were being restored.
                continue
            with scope.db.write():
                if previous:
                    scope_copies.add(previous, name, scope.db.path)
                warnings += _replace(scope, copy)
            count += scope.memories.count()
    if erased := len(held) - len(scopes):
        warnings.append(f"Scopes that have been erased were left out: {erased:,}.")
    if others := len(set(scopes_in(call.folder)) - set(scopes)):
        warnings.append(f"Scopes that are not in the backup were kept as they are: {others:,}.")
    return Restoration(
        restored_from=str(source),
        memories=count,
        previous=previous and str(previous),
        warnings=warnings,
    )


def refuse_in_worktree(call: Call) -> None:
    if call.place.worktree:
        raise RefusedError(
            f"{call.root} is a linked worktree, and its memories are those of every other, so they "
            f"were not replaced. If you mean that, run this in {call.folder.parent.parent}."
        )


def sound_copy(call: Call, source: Path, journals: Sequence[Path]) -> Scratch:
    """With the memories in the journals of these automatic backups."""
    journalled = [memory for each in journals for memory in journalled_since(each)]
    with _as_a_backup(source), ExitStack() as on_failure:
        copy = on_failure.enter_context(closing(Scratch(source, copied=True)))
        examine(copy)
        with closing(Call(call.caller, copy)) as draft:
            prepare(draft, journalled)
            with copy.write():
                for memory in journalled:
                    stored = draft.memories.get(memory.id)
                    if stored is None or stored.updated_at != memory.updated_at:
                        put(draft, memory)
                        draft.jobs.add_for([draft.memories.seq_of(memory.id)])
        on_failure.pop_all()
    return copy


def _replace(call: Call, copy: Scratch) -> list[str]:
    """Inside a write. Returns any warnings."""
    backup, call.written = Tables(copy), None
    for memory_id in call.memories.absent(call.engine.safe.purged_from_vanished(call)):
        call.meta.set(PURGED + memory_id, "")
    with copy.write():
        left_out = leave_out_purged(call, backup)
        drop_project_items(backup)
        for start in _ABOUT_OTHER_FILES:
            backup.meta.clear(start)
            for rest, value in call.meta.family(start).items():
                backup.meta.set(start + rest, value)
    replace_rows(call, copy)
    return left_out


def _automatic(call: Call) -> list[Path]:
    return [*call.engine.safe.of_vanished(call), *call.engine.safe.copies(call)]


def _find_backup(call: Call, file: Path) -> Path:
    automatic = (each for each in _automatic(call) if each.name == str(file))
    for path in (absolute(file), call.folder / connections.BACKUPS_FOLDER / file, *automatic):
        if path == call.db.path:
            raise InvalidInputError(f"{path} is the store itself. Give a backup of it.")
        if path.is_file():
            return path
    raise NotFoundError(f"There is no backup at {file}. See `memory backup --list`.")


@contextmanager
def _copy_of_scope(call: Call, source: Path, name: str) -> Iterator[Scratch]:
    with TemporaryDirectory() as folder, ExitStack() as held:
        with _as_a_backup(source):
            file = held.enter_context(scope_copies.extracted(source, name, Path(folder)))
            copy = held.enter_context(closing(Scratch(file, copied=True)))
            examine(copy)
        yield copy


@contextmanager
def _as_a_backup(source: Path) -> Iterator[None]:
    try:
        with connections.explaining_errors(source):
            yield
    except connections.DamagedError:
        raise InvalidInputError(
            f"{source} is damaged, or is not a backup, so nothing was changed. Choose another; "
            "for an export, use `memory import`."
        ) from None


def _described(file: Path) -> Backup:
    status = file.stat()
    made_at = datetime.fromtimestamp(status.st_mtime, UTC)
    return Backup(path=str(file), bytes=status.st_size, made_at=made_at)
