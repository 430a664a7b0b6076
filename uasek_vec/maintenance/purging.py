"""Erasing memories for good, and finding the copies that are not ours to erase."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StrictBool

from uasek_vec.config import DATABASE_FILE
from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError, StorageError
from uasek_vec.files import DRAFTS, files_under, write_text
from uasek_vec.governance.long_tasks import forget_in_tasks
from uasek_vec.governance.reflections.deciding import forget_in_reflections
from uasek_vec.maintenance.compaction import scrub, written_folders
from uasek_vec.maintenance.scopes import erase_scope, owners_backups
from uasek_vec.places import SCOPES_FOLDER
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Label, Memory, content_hash, listed_ids
from uasek_vec.storage import scope_copies
from uasek_vec.storage.chroma import INDEX_FOLDER
from uasek_vec.storage.connections import BACKUPS_FOLDER, backups, explaining_errors
from uasek_vec.storage.meta import ERASED, PURGED
from uasek_vec.storage.rewriting import (
    LONGEST_TRACE,
    SHORTEST_TRACE,
    erase,
    in_json,
    others_holding,
    was_purged,
)
from uasek_vec.storage.tables import Tables

_LIST_FILE = Path(BACKUPS_FOLDER, "purged.json")
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 24, 1 << 13


class Purge(BaseModel):
    purged: list[str]
    """Their ids."""
    still_in: list[str] = []
    """Exports, checkpoints and backups that hold one of them. They were not changed."""
    warnings: list[str] = []


def purge(
    call: Call,
    ids: Label | Annotated[list[Label], Field(min_length=1)] | None = None,
    *,
    all: StrictBool = False,
    progress: OnProgress = silent,
) -> Purge:
    """Erase memories for good, from every file of the store. It rewrites the database, so many
    at once cost no more than one. In a scope, `all` erases the scope itself."""
    if all == (ids is not None) or (all and not call.place.scope):
        raise InvalidInputError("Give the `ids` to erase; or, in a scope, `all` to erase it whole.")
    if ids is None:
        purged, warnings = erase_scope(call, str(call.place.scope))
        return Purge(purged=purged, warnings=warnings)
    found = list(dict.fromkeys(call.memories.find_to_change(each).id for each in listed_ids(ids)))
    return purge_chosen(call, lambda: found, progress)


def purge_chosen(call: Call, choose: Callable[[], list[str]], progress: OnProgress) -> Purge:
    """`choose` gives the ids inside the write, and may still refuse."""
    with call.db.write():
        result = Purge(purged=choose())
        versions = erase(call, result.purged)
        # Before the commit, so that after a kill the memory is still there to be purged again.
        forget_in_reflections(call, versions)
        forget_in_tasks(call, versions)
        call.engine.safe.erase_from_vanished(call, versions)
        if backups(call.db.path):
            listed = sorted({*purged_from_backups(call), *result.purged})
            write_text(call.folder / _LIST_FILE, json.dumps(listed), private=True)
    try:
        with explaining_errors(call.db.path):
            result.warnings = scrub(call, progress)
    except StorageError as error:
        raise StorageError(
            "The memory is deleted, but traces of it stay on the disk until `memory compact` "
            f"succeeds. {error}"
        ) from error
    progress("Looking for copies", 0, None)
    for file in _files_holding(call, versions):
        if any(
            each.match(DRAFTS) for each in [file, *file.parents] if each not in call.folder.parents
        ):
            file.unlink(missing_ok=True)
        else:
            result.still_in.append("a file on the server" if call.caller.is_remote else str(file))
    if others := ", ".join(others_holding(call.db, versions)):
        result.warnings.append(
            f"The text is also in these memories or candidates, which were kept: {others}."
        )
    return result


def leave_out_purged(call: Call, copy: Tables) -> list[str]:
    """Inside a write to an earlier `copy` of the store. Returns a warning, if it held any."""
    purged, table = call.meta.family(PURGED), copy.memories
    ids = call.memories.absent({*purged, *purged_from_backups(call)})
    for memory in filter(None, map(table.get, purged.keys() - ids)):
        if any(was_purged(call, each) for each in (memory, *table.versions(memory.id))):
            ids.add(memory.id)
    left_out = {version.id for version in erase(copy, ids)}
    for memory_id, moment in purged.items():
        copy.meta.set(PURGED + memory_id, moment)
    for trace in call.meta.family(ERASED):
        copy.meta.set(ERASED + trace, "")
    return [f"Purged memories were left out: {len(left_out):,}."] if left_out else []


def purged_from_backups(call: Call) -> set[str]:
    """Listed beside the backups too: the database's own list may be lost when they are needed."""
    try:
        return set(json.loads((call.folder / _LIST_FILE).read_bytes()))
    except (FileNotFoundError, ValueError):
        return set()


def _files_holding(call: Call, versions: list[Memory]) -> Iterator[Path]:
    traces = {trace for version in versions for trace in _traces(version)}
    folders = [*written_folders(call), *(c.parent for c in call.engine.safe.of_vanished(call))]
    for file in sorted(file for each in folders for file in files_under(each, SCOPES_FOLDER)):
        # Closing any handle on the live database would drop this process's locks on it.
        is_live = file.parent == call.folder and file.name.startswith(DATABASE_FILE)
        if file.is_file() and not is_live and call.folder / INDEX_FOLDER not in file.parents:
            with suppress(FileNotFoundError):
                if _holds(file, traces):
                    yield file
    if (scope := call.place.scope) is None:
        return
    for backup in owners_backups(call):
        with suppress(StorageError):  # A backup that cannot be read.
            if scope in scope_copies.held_in(backup):
                with scope_copies.extracted(backup, scope, call.folder) as copy:
                    if _holds(copy, traces):
                        yield backup


def _traces(version: Memory) -> list[bytes]:
    """Its id finds it where its text was redacted, and its hash where pages split the text."""
    start = version.content.strip()[:LONGEST_TRACE]
    texts = [start, in_json(start), " ".join(start.split())] * (len(start) >= SHORTEST_TRACE)
    ids = [f'"id":{space}"{in_json(version.id)}"' for space in ("", " ")]
    return [content_hash(version.content), *(each.encode() for each in [*texts, *ids])]


def _holds(file: Path, traces: set[bytes]) -> bool:
    with file.open("rb") as data:
        window = b""
        while block := data.read(_BLOCK_BYTES):
            window = window[-_OVERLAP_BYTES:] + block
            if any(trace in window for trace in traces):
                return True
    return False
