"""Going through a store's scopes, and erasing one."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from time import time_ns

from pydantic import BaseModel

from uasek_vec.engine.call import Call
from uasek_vec.errors import StorageError
from uasek_vec.files import DRAFTS, draft_of, sync_folder, write_text
from uasek_vec.places import scopes_in
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage import connections, scope_copies


class ScopeList(BaseModel):
    scopes: list[str]


def list_scopes(call: Call) -> ScopeList:
    """Their names, sorted."""
    return ScopeList(scopes=sorted(scopes_in(call.folder)))


@contextmanager
def in_scope(call: Call, name: str) -> Iterator[Call]:
    with closing(call.caller.scoped(name)) as caller, caller.call() as scope:
        yield scope


def each_scope(
    call: Call, progress: OnProgress = silent, names: Iterable[str] | None = None
) -> Iterator[str]:
    chosen = sorted(scopes_in(call.folder) if names is None else names)
    for done, name in enumerate(chosen):
        progress("Going through the scopes", done, len(chosen))
        yield name


def live_or_backed_up_scopes(call: Call) -> set[str]:
    return {*scopes_in(call.folder), *scopes_in(call.engine.safe.folder)}


def owners_backups(call: Call) -> list[Path]:
    """Those of the whole store, for a call to one of its scopes."""
    folder = call.place.project_folder / connections.BACKUPS_FOLDER
    merged = folder.glob(f"worktree-*/{connections.BACKUPS_FOLDER}")
    return [file for each in (folder, *merged) for file in connections.backups_in(each)]


def erase_scope(call: Call, name: str) -> tuple[list[str], list[str]]:
    """Its folder, its name and its backups. Returns the ids that it held, and any warnings."""
    ids, warnings = list[str](), list[str]()
    call.engine.safe.erase()  # First, or a kill would leave a store to be brought back.
    shutil.rmtree(call.place.agents_folder(call.engine.settings), ignore_errors=True)
    if call.folder.parent.is_dir():
        beside, in_the_backups = _tombstones(call, name)
        write_text(beside, str(time_ns()), private=True)
        if in_the_backups.parent.parent.is_dir():
            write_text(in_the_backups, str(time_ns()), private=True)
    for backup in owners_backups(call):
        try:
            scope_copies.remove(backup, name)
        except StorageError:
            warnings.append("A backup of the whole store could not be changed, and may hold it.")
    if call.folder.is_dir():
        try:
            call.engine.index.discard()
        except StorageError as error:
            warnings.append(call.caller.without_paths(f"{error} It may still hold its vectors."))
        ids = _set_aside(call)
    for draft in call.folder.parent.glob(f".{call.folder.name}{DRAFTS.removeprefix('.*')}"):
        shutil.rmtree(draft)
    call.engine.safe.erase()
    return ids, warnings


def erased_at(call: Call, name: str) -> int:
    """In nanoseconds, or 0. No copy from before then is restored."""
    moments = [0]
    for file in _tombstones(call, name):
        with suppress(OSError, ValueError):
            moments.append(int(file.read_bytes()))
    return max(moments)


def _set_aside(call: Call) -> list[str]:
    """Under the write lock, so that each write of others is wholly before or after."""
    ids = []
    with ExitStack() as locked:
        with suppress(connections.DamagedError), connections.explaining_errors(call.db.path):
            locked.enter_context(call.db.write())
            ids = call.memories.column("id")
        if sys.platform == "win32":  # It cannot move a file that is open.
            locked.close()
            call.db.close()
            call.engine.close()
        call.folder.rename(draft_of(call.folder))
        sync_folder(call.folder.parent)
    call.db.close()
    call.engine.close()
    return ids


def _tombstones(call: Call, name: str) -> list[Path]:
    """The second outlives the project."""
    place = call.place.scoped(name)
    folders = place.folder, place.backups(call.engine.settings)
    return [each.with_name(".erased") / each.name for each in folders]
