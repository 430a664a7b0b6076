"""Opening, migrating and copying the SQLite file, and explaining its errors."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from uasek_vec import times
from uasek_vec.errors import StorageError
from uasek_vec.files import PRIVATE_FILE, PRIVATE_FOLDER, sync_folder, write_text
from uasek_vec.storage.migrations import (
    APPLICATION_ID,
    MIGRATIONS,
    apply_migrations,
    schema_version,
)

BUSY_SECONDS = 120
BACKUPS_FOLDER = "backups"

_DAMAGED = (
    "The database {path} is damaged ({cause}), and was left as it is. Run `memory doctor --repair`."
)
_READ_ONLY = (
    "The store {path} cannot be written ({cause}). "
    "Check its permissions, or choose another folder with --root."
)
_EXPLANATIONS = {
    sqlite3.SQLITE_BUSY: "Another process is still writing to {path}. Try again when it is done.",
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_FULL: "The disk is full, so {path} was not changed. Free some space and retry.",
    sqlite3.SQLITE_IOERR: (
        "The disk failed a read or write of {path} ({cause}), so nothing was changed. "
        "Check that it is not full, then run `memory doctor`."
    ),
}


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        fallback = "The database {path} failed ({cause}). Run `memory doctor`."
        explanation = _EXPLANATIONS.get(primary_code(error), fallback)
        raise StorageError(explanation.format(path=path, cause=error)) from error


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def open_blank() -> sqlite3.Connection:
    """An empty store in memory: what a reader sees where nothing has been saved."""
    connection = _connect("file::memory:")
    apply_migrations(connection)
    return connection


def create(path: Path) -> None:
    """Make the file aside and rename it, so that one found under its name is always whole."""
    path.parent.parent.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
    with FileLock(path.parent / ".create.lock", mode=PRIVATE_FILE):
        if path.exists():
            return
        if Path(f"{path}-wal").exists():
            raise StorageError(
                f"The database {path} is missing, but its write-ahead log is there. Put the "
                "database back, or delete the log to start an empty store."
            )
        write_text(path.parent / ".gitignore", "*\n", private=True)
        with closing(open_blank()) as blank:
            copy_database(blank, path)


def open_file(path: Path) -> sqlite3.Connection:
    """Open an existing store, after migrating it if it is older than this version."""
    connection = _connect_file(path)
    try:
        version = schema_version(connection)
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise StorageError(_DAMAGED.format(path=path, cause="it holds no memory store"))
        if version > len(MIGRATIONS):
            raise StorageError(
                f"The store {path} was written by a newer version of uasek-vec (format "
                f"{version}; this one reads up to {len(MIGRATIONS)}). Upgrade uasek-vec."
            )
        if version < len(MIGRATIONS):
            copy_database(connection, backup_path(path, f"format-{version}"))
            connection.execute("BEGIN IMMEDIATE")
            apply_migrations(connection)
            connection.execute("COMMIT")
    except BaseException:
        connection.close()
        raise
    return connection


def backup_path(database: Path, label: str) -> Path:
    return database.parent / BACKUPS_FOLDER / f"{times.now():%Y%m%dT%H%M%S%fZ}-{label}.sqlite3"


def copy_database(source: sqlite3.Connection, target: Path) -> None:
    """A consistent copy, even while others write. It appears whole or not at all."""
    target.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.touch(PRIVATE_FILE)  # SQLite gives its log files the same mode.
        with closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")
        draft.replace(target)
        sync_folder(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def _connect_file(path: Path) -> sqlite3.Connection:
    connection = _connect(f"{path.as_uri()}?mode=rw")
    try:
        schema_version(connection)
    except sqlite3.Error as error:
        connection.close()
        log = Path(f"{path}-wal")
        unwritable = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
        if primary_code(error) not in unwritable or (log.exists() and log.stat().st_size):
            raise
        # No log can be made here and none is waiting, so the file alone is the whole store.
        return _connect(f"{path.as_uri()}?immutable=1")
    return connection


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA journal_size_limit = 8000000")
    return connection
