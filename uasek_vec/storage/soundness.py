"""Telling whether a database is as it was written."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from uasek_vec.errors import UasekError
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage import connections
from uasek_vec.storage.database import Database
from uasek_vec.storage.decisions import DecisionTable
from uasek_vec.storage.memories import MemoryTable
from uasek_vec.storage.passages import PassageTable

# Each finds a fault that SQLite's own check does not.
_FAULTS = {
    "a row refers to one that is gone": "PRAGMA foreign_key_check",
    "a memory has no passages": "SELECT seq FROM memories EXCEPT SELECT memory FROM passages",
    "a passage has no vector": "SELECT id FROM passages EXCEPT SELECT passage FROM vectors",
}
_PARTS = """SELECT part.name, field.name
            FROM sqlite_master AS part LEFT JOIN pragma_table_info(part.name) AS field"""
_CHECK_KEYWORDS = "INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)"
# What code raises when SQLite hands it a value that was changed on the disk.
_WRONG_VALUE = (ValueError, TypeError, LookupError, OverflowError)


@contextmanager
def diagnosing(path: Path) -> Iterator[None]:
    """Explain SQLite's errors; and after an unexpected one, see whether damage is the cause."""
    try:
        with connections.explaining_errors(path):
            yield
    except _WRONG_VALUE as error:
        if not isinstance(error, UasekError):
            require_sound(path, keywords=False)
        raise


def require_sound(path: Path, *, keywords: bool = True) -> None:
    """On a new connection, since an old one answers from the pages that it has cached."""
    with closing(Database(path)) as database:
        examine(database, keywords=keywords)


def examine(database: Database, *, keywords: bool = True) -> None:
    """Read every page and every record, and raise `DamagedError` at the first that is wrong.

    Writers are kept waiting while the `keywords` are checked.
    """
    with connections.explaining_errors(database.path):
        try:
            with database.read():
                fault = next(_faults(database), None)
            if keywords and fault is None:
                database.try_write(lambda: database.execute(_CHECK_KEYWORDS))
        except sqlite3.Error as error:
            if connections.primary_code(error) in connections.CANNOT_WRITE_NOW:
                raise
            fault = str(error)[:100]
        except _WRONG_VALUE:
            fault = "a record cannot be read"
    if fault:
        raise connections.damaged(database.path, fault)


def _faults(database: Database) -> Iterator[str]:
    if (verdict := database.value("PRAGMA integrity_check(1)")) != "ok":
        yield verdict.splitlines()[-1]
    with closing(connections.open_blank()) as blank:
        for name, _ in set(blank.execute(_PARTS)) - set(database.execute(_PARTS)):
            yield f"`{name}` is missing or changed"
    yield from (fault for fault, sql in _FAULTS.items() if database.value(sql))
    hashes = database.execute(
        "SELECT content_hash FROM memories WHERE kind = 'memory' ORDER BY created_at, seq"
    )
    for memory, (stored,) in zip(MemoryTable(database).matching(), hashes, strict=True):
        if content_hash(memory.content) != stored:
            yield f"the text of {memory.id} has changed on the disk"
    for _, vectors in PassageTable(database).vectors_after(0, batch=5_000):
        if not np.isfinite(vectors).all() or not np.allclose((vectors**2).sum(1), 1, atol=0.02):
            yield "a vector has changed on the disk"
    sql = "SELECT record FROM versions UNION ALL SELECT record FROM candidates"
    for (record,) in database.execute(sql):
        Memory.model_validate_json(record)
    DecisionTable(database).everything()
