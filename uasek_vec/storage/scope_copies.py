"""The databases of a store's scopes, carried inside its backup so that one file is all of it."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import time_ns

from uasek_vec.files import PRIVATE_FILE, scratch_beside
from uasek_vec.storage import connections

_PART_BYTES = 1 << 24
_TABLE = """CREATE TABLE IF NOT EXISTS scope_copies (
    scope TEXT NOT NULL, part INTEGER NOT NULL, made_at INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (scope, part)
)"""


def add(backup: Path, scope: str, database: Path) -> None:
    with scratch_beside(backup) as copy, _changing(backup) as connection:
        made_at = time_ns()
        connections.copy_committed(database, copy)
        connection.execute(_TABLE)
        connection.execute("DELETE FROM scope_copies WHERE scope = ?", [scope])
        with copy.open("rb") as file:
            parts = enumerate(iter(lambda: file.read(_PART_BYTES), b""))
            rows = ([scope, number, made_at, zlib.compress(part, 1)] for number, part in parts)
            connection.executemany("INSERT INTO scope_copies VALUES (?, ?, ?, ?)", rows)


def remove(backup: Path, scope: str) -> None:
    if scope in held_in(backup):
        with _changing(backup) as connection:
            connection.execute("DELETE FROM scope_copies WHERE scope = ?", [scope])


def held_in(backup: Path) -> dict[str, int]:
    """When each scope's copy was made, in nanoseconds."""
    with connections.reading_backup(backup) as connection:
        if not any(connection.execute("PRAGMA table_info(scope_copies)")):
            return {}
        return dict(connection.execute("SELECT scope, made_at FROM scope_copies WHERE part = 0"))


@contextmanager
def extracted(backup: Path, scope: str, folder: Path) -> Iterator[Path]:
    """A file in `folder`, for as long as the block lasts."""
    sql = "SELECT data FROM scope_copies WHERE scope = ? ORDER BY part"
    with scratch_beside(folder / backup.name) as copy:
        copy.touch(PRIVATE_FILE)
        with connections.reading_backup(backup) as connection, copy.open("wb") as file:
            try:
                file.writelines(zlib.decompress(row[0]) for row in connection.execute(sql, [scope]))
            except zlib.error as error:
                raise connections.damaged(backup, error) from None
        yield copy


@contextmanager
def _changing(backup: Path) -> Iterator[sqlite3.Connection]:
    with (
        connections.explaining_errors(backup),
        closing(sqlite3.connect(backup, connections.BUSY_SECONDS)) as connection,
        connection,
    ):
        connection.execute("PRAGMA secure_delete = ON")
        yield connection
