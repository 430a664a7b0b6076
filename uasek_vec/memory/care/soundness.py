"""Telling whether a database is as it was written."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from uasek_vec.memory.workspace import Workspace
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage import connections
from uasek_vec.storage.connections import DamagedError, damaged, explaining_errors, primary_code
from uasek_vec.storage.database import Database
from uasek_vec.storage.decisions import DecisionTable
from uasek_vec.storage.memories import MemoryTable

# Each finds a fault that SQLite's own checks do not.
_FAULTS = {
    "a row refers to one that is gone": "PRAGMA foreign_key_check",
    "a memory has no passages": "SELECT seq FROM memories EXCEPT SELECT memory FROM passages",
    "a passage has no vector": "SELECT id FROM passages EXCEPT SELECT passage FROM vectors",
    "a vector is cut short": "SELECT min(length(vector)) < max(length(vector)) FROM vectors",
}
_CHECK_KEYWORDS = "INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)"
_NOT_DAMAGE = (sqlite3.SQLITE_BUSY, *connections.UNWRITABLE)


def require_sound(workspace: Workspace) -> None:
    """Read every page and every record, and raise `DamagedError` at the first that is wrong."""
    # On a new connection, since an old one answers from the pages that it has cached.
    with closing(Database(workspace.folder)) as database, explaining_errors(workspace.db.path):
        try:
            with database.read():
                fault = next(_faults(database), None)
            if fault is None:
                database.try_write(lambda: database.execute(_CHECK_KEYWORDS))
        except sqlite3.Error as error:
            if primary_code(error) in _NOT_DAMAGE:
                raise
            fault = str(error)[:100]
        except (ValueError, TypeError, OverflowError):
            fault = "a record cannot be read"
    if fault:
        raise damaged(workspace.db.path, fault)


def damage_in(workspace: Workspace) -> DamagedError | None:
    try:
        require_sound(workspace)
    except DamagedError as error:
        return error
    return None


def _faults(database: Database) -> Iterator[str]:
    if (verdict := database.value("PRAGMA integrity_check(1)")) != "ok":
        yield verdict.splitlines()[-1]
    yield from (fault for fault, sql in _FAULTS.items() if database.value(sql))
    hashes = database.execute(
        "SELECT content_hash FROM memories WHERE kind = 'memory' ORDER BY created_at, seq"
    )
    for memory, (stored,) in zip(MemoryTable(database).everything(), hashes, strict=True):
        if content_hash(memory.content) != stored:
            yield f"the text of {memory.id} has changed on the disk"
    sql = "SELECT record FROM versions UNION ALL SELECT record FROM candidates"
    for (record,) in database.execute(sql):
        Memory.model_validate_json(record)
    DecisionTable(database).everything()
