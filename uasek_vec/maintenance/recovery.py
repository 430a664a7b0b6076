"""Replacing a damaged database with what can be read of it, and of the latest backup."""

import io
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import ModelError, StorageError
from uasek_vec.files import replacing, sync_folder
from uasek_vec.maintenance.backups import draft_store
from uasek_vec.maintenance.purging import purged_from_backups
from uasek_vec.maintenance.remains import RECORDS, Remains
from uasek_vec.memories.bulk import new_batch
from uasek_vec.progress import OnProgress
from uasek_vec.storage import connections
from uasek_vec.storage.database import Database
from uasek_vec.storage.salvage import Pages


def recover(workspace: Workspace, progress: OnProgress) -> list[str]:
    """Returns what was done. Until the very end, the damaged file is only read."""
    database = workspace.db
    workspace.close()
    with ExitStack() as held, closing(Remains()) as remains:
        held.callback(workspace.close)
        expected = _hold_writers_and_count(database)
        # Kept open throughout: closing any handle on the file would drop SQLite's locks on it.
        file, log = _open_with_log(database.path, held)
        logged = log.seek(0, io.SEEK_END)
        progress("Reading the damaged database", 0, None)
        remains.add(Pages(file, log))
        remains.note_purged(purged_from_backups(workspace))
        salvaged = remains.counts()
        backup = next(reversed(connections.backups(database.path)), None)
        if backup:
            incomplete = {table for table in RECORDS if salvaged[table] != expected.get(table)}
            remains.add(Pages(*_open_with_log(backup, held)), only=incomplete)

        model, changed = _usable_model(workspace, remains.embedder())
        with draft_store(workspace, workspace.settings._replace(embedder=model)) as draft:
            _fill(draft, remains, progress)
            draft.close()
            aside = _keep_aside(database.path, file, log)
            if log.seek(0, io.SEEK_END) != logged:
                raise StorageError("Another process wrote during the repair. Run it again.")
            if sys.platform == "win32":  # It cannot replace a file that is open.
                held.close()
            connections.remove_log(database.path)
            draft.db.path.replace(database.path)
            sync_folder(workspace.folder)
        return [
            f"Kept the damaged database as {aside}.",
            *_account(expected, salvaged, remains.counts(), backup),
            *changed,
        ]


def _hold_writers_and_count(database: Database) -> dict[str, int]:
    """How many rows each table should have, as far as SQLite can still tell."""
    counts = {}
    with _despite_damage():
        database.execute("BEGIN IMMEDIATE")
        for table in RECORDS:
            with _despite_damage():
                counts[table] = database.value(f"SELECT count(*) FROM {table}")
    return counts


@contextmanager
def _despite_damage() -> Iterator[None]:
    try:
        with suppress(connections.DamagedError, UnicodeDecodeError):
            yield
    except sqlite3.DatabaseError as error:
        if connections.primary_code(error) in connections.CANNOT_WRITE_NOW:
            raise


def _open_with_log(path: Path, held: ExitStack) -> list[BinaryIO]:
    return [
        held.enter_context(each.open("rb")) if each.exists() else io.BytesIO()
        for each in (path, connections.log_of(path))
    ]


def _usable_model(workspace: Workspace, own: str | None) -> tuple[str | None, list[str]]:
    """The store's own, unless it is missing, as it is when the damage has changed its name."""
    try:
        workspace.models.embedder_named(own)
    except ModelError:
        change = f"Its model, {own}, is not here, so the default was used. See `memory reindex`."
        return None, [change]
    return own, []


def _fill(draft: Workspace, remains: Remains, progress: OnProgress) -> None:
    """Vectors have no checksum, so none of the old ones is trusted."""
    with new_batch(draft) as batch:
        batch.add(remains.memories(), progress)
        if batch.result.added:
            batch.embed(draft.embedder(), progress)
        with draft.db.write():
            batch.write(progress)
            remains.copy_the_rest(draft.db)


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
