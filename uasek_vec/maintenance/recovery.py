"""Replacing a damaged database with what can be read of it, and of the latest backup."""

import io
import shutil
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import ModelError, StorageError
from uasek_vec.files import replacing, scratch_beside, sync_folder
from uasek_vec.maintenance.purging import purged_from_backups
from uasek_vec.progress import OnProgress
from uasek_vec.storage import connections
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.jobs import Job
from uasek_vec.storage.pages import Pages
from uasek_vec.storage.salvage import RECORDS, Salvage, hold_writers_and_count


class _Reading(NamedTuple):
    salvage: Salvage
    account: list[str]
    file: BinaryIO
    log: BinaryIO
    logged: int
    """The size of the log at the time."""


def recover(call: Call, progress: OnProgress) -> list[str]:
    """Returns what was done. Until the very end, the damaged file is only read."""
    path = call.db.path
    call.engine.close()
    with ExitStack() as held:
        blank = held.enter_context(closing(Scratch(path, copied=False)))
        draft = held.enter_context(closing(Call(call.caller, blank)))
        # Embedding takes nearly all the time, so it follows a first reading, with the lock let go.
        with ExitStack() as locked:
            first = _read(call, locked, held, progress)
        changed_model = _choose_model(draft, first.salvage)
        prepare(draft, first.salvage.memories(), progress, first.salvage.counts()["memories"])

        locked = held.enter_context(ExitStack())
        reading = _read(call, locked, held, progress)
        _fill(draft, reading.salvage)
        aside = _keep_aside(path, reading.file, reading.log)
        repaired = held.enter_context(scratch_beside(path))
        connections.copy_database(blank.connection, repaired)
        if reading.log.seek(0, io.SEEK_END) != reading.logged:
            raise StorageError("Another process wrote during the repair. Run it again.")
        if sys.platform == "win32":  # It cannot replace a file that is open.
            locked.close()
        connections.remove_log(path)
        repaired.replace(path)
        sync_folder(call.folder)
        return [f"Kept the damaged database as {aside}.", *reading.account, *changed_model]


def _read(call: Call, locked: ExitStack, held: ExitStack, progress: OnProgress) -> _Reading:
    """Writers wait until `locked` closes. The salvage lasts until `held` does."""
    progress("Reading the damaged database", 0, None)
    locked.callback(call.db.close)
    expected = hold_writers_and_count(call.db)
    # Kept open throughout: closing any handle on the file would drop SQLite's locks on it.
    file, log = _open_with_log(call.db.path, locked)
    logged, salvage = log.seek(0, io.SEEK_END), held.enter_context(closing(Salvage()))
    salvage.add(Pages(file, log))
    salvage.note_purged(purged_from_backups(call))
    salvaged = salvage.counts()
    if backup := next(reversed(connections.backups(call.db.path)), None):
        incomplete = {table for table in RECORDS if salvaged[table] != expected.get(table)}
        salvage.add(Pages(*_open_with_log(backup, locked)), only=incomplete)
    account = _account(expected, salvaged, salvage.counts(), backup)
    return _Reading(salvage, account, file, log, logged)


def _open_with_log(path: Path, held: ExitStack) -> list[BinaryIO]:
    return [
        held.enter_context(each.open("rb")) if each.exists() else io.BytesIO()
        for each in (path, connections.log_of(path))
    ]


def _choose_model(draft: Call, salvage: Salvage) -> list[str]:
    """The store's own, unless it is missing, as it is when the damage has changed its name."""
    own = salvage.embedder()
    try:
        draft.prepared_by = draft.models.embedder_named(own)
    except ModelError:
        draft.prepared_by = draft.models.embedder if any(salvage.memories()) else None
        return [f"Its model, {own}, is not here, so the default was used. See `memory reindex`."]
    return []


def _fill(draft: Call, salvage: Salvage) -> None:
    """Vectors have no checksum, so none of the old ones is trusted."""
    prepare(draft, salvage.memories())  # Only what was saved since the first reading.
    with draft.db.write():
        for memory in salvage.memories():
            put(draft, memory)
        salvage.copy_the_rest(draft)
        draft.jobs.add(Job(0, draft.memories.last_seq()))


def _keep_aside(path: Path, file: BinaryIO, log: BinaryIO) -> Path:
    aside = connections.backup_path(path, "before-repair").with_suffix(".damaged")
    for source, target in ((file, aside), (log, connections.log_of(aside))):
        if source.seek(0, io.SEEK_END) or source is file:
            source.seek(0)
            with replacing(target, private=True) as copy:
                shutil.copyfileobj(source, copy)
    return aside


def _account(
    expected: dict[str, int], salvaged: dict[str, int], kept: dict[str, int], backup: Path | None
) -> list[str]:
    lines = []
    for table, name in RECORDS.items():
        parts = [f"{salvaged[table]:,} salvaged"]
        if from_backup := kept[table] - salvaged[table]:
            parts.append(f"{from_backup:,} taken from the backup")
        if table not in expected:
            parts.append("and others may have been lost")
        elif expected[table] > kept[table]:
            parts.append(f"{expected[table] - kept[table]:,} lost")
        elif not from_backup:
            parts.append("none lost")
        if kept[table] or expected.get(table) or table == "memories":
            lines.append(f"{name}: {', '.join(parts)}.")
    if kept != salvaged:
        lines.append(f"The backup was {backup}. What came from it is as it was then.")
    return lines
