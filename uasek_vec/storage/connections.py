"""Opening, migrating and copying the SQLite file, and explaining its errors."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock

from uasek_vec import times
from uasek_vec.errors import StorageError
from uasek_vec.files import (
    PRIVATE_FILE,
    PRIVATE_FOLDER,
    draft_of,
    file_signature,
    in_sandbox,
    size_of,
    sync_folder,
    write_text,
)
from uasek_vec.storage.migrations import (
    APPLICATION_ID,
    MIGRATIONS,
    apply_migrations,
    schema_version,
)
from uasek_vec.text.paths import names_file
from uasek_vec.text.speech import is_chat

BUSY_SECONDS = 120
PAGE_BYTES = 4096
BACKUPS_FOLDER = "backups"
_UNWRITABLE = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)
CANNOT_WRITE_NOW = (sqlite3.SQLITE_BUSY, *_UNWRITABLE)

_PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "journal_size_limit = 8000000",
    "fullfsync = ON",  # On macOS, a plain sync stops at the drive's cache.
)
_DAMAGED = (
    "The database {path} is damaged ({cause}), and was left as it is. Run `memory doctor --repair`."
)
_READ_ONLY = "The store {path} cannot be written ({cause}). {advice}"
_EXPLANATIONS = {
    sqlite3.SQLITE_BUSY: "Another process is still writing to {path}. Try again when it is done.",
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_FULL: "The disk is full, so {path} was not changed. Free some space and retry.",
    sqlite3.SQLITE_IOERR: (
        "The disk failed a read or write of {path} ({cause}), so nothing was changed. "
        "Check that it is not full, then run `memory doctor`."
    ),
}

_Connection = TypeVar("_Connection", bound=sqlite3.Connection)


class DamagedError(StorageError):
    """The database is not as it was written. Unlike other failures, this calls for a repair."""


class BusyError(StorageError):
    """Another writer has kept the store for too long."""


class ReadOnlyConnection(sqlite3.Connection):
    """Reads a store where no log can be made, as on a read-only or full disk. It takes no locks."""

    def standing_for(self, path: Path, cause: sqlite3.Error) -> Self:
        self._path, self._state, self.cause = path, _state(path), cause
        self.execute("PRAGMA query_only = ON")
        return self

    def is_outdated(self) -> bool:
        return _state(self._path) != self._state


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = primary_code(error)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, error) from error
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and _is_full(path.parent):
            code = sqlite3.SQLITE_FULL
        fallback = "The database {path} failed ({cause:.100}). Run `memory doctor`."
        explanation = _EXPLANATIONS.get(code, fallback)
        kind = BusyError if code == sqlite3.SQLITE_BUSY else StorageError
        advice = in_sandbox() or "Check its permissions, or choose another folder with --root."
        raise kind(explanation.format(path=path, cause=str(error), advice=advice)) from error


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def damaged(path: Path, cause: object) -> DamagedError:
    return DamagedError(_DAMAGED.format(path=path, cause=cause))


def log_of(path: Path) -> Path:
    """Its write-ahead log, which holds the latest commits while any process has it open."""
    return path.with_name(f"{path.name}-wal")


def open_blank(name: str = ":memory:") -> sqlite3.Connection:
    """An empty store. With no `name` it is a file that not even a kill leaves behind."""
    connection = _connect(f"file:{name}", sqlite3.Connection)
    connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    apply_migrations(connection)
    return connection


def open_missing(path: Path) -> sqlite3.Connection:
    """Where there is no file: a blank store, unless there are signs that one was lost."""
    if size_of(log_of(path)) and not path.exists():
        raise DamagedError(
            f"The database {path} is missing, but its log is there. Put it back, run `memory "
            f"doctor --repair`, or delete {log_of(path).name} to start an empty store."
        )
    return open_blank()


def create(path: Path) -> None:
    """Make the file aside and rename it, so that one found under its name is always whole."""
    path.parent.parent.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
    with FileLock(path.parent / ".create.lock", mode=PRIVATE_FILE):
        if path.exists():
            return
        # A process that still has a deleted database open must not share these with the new one.
        remove_log(path)
        keep_private(path.parent)
        with closing(open_blank()) as blank:
            copy_database(blank, path)


def keep_private(folder: Path) -> None:
    """From other users, and from git."""
    with suppress(PermissionError):  # Some disks have no modes.
        folder.chmod(PRIVATE_FOLDER)
    write_text(folder / ".gitignore", "*\n", private=True)


def remove_log(path: Path) -> None:
    log_of(path).unlink(missing_ok=True)
    path.with_name(f"{path.name}-shm").unlink(missing_ok=True)


def open_file(path: Path) -> sqlite3.Connection:
    """Open an existing store, after migrating it if it is older than this version."""
    connection = _connect_file(path)
    try:
        if _checked_version(connection, path) < len(MIGRATIONS):
            return _migrated(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def open_copy(path: Path) -> sqlite3.Connection:
    """A backup, in today's format. The file is only read, and no log is made beside it."""
    with reading_backup(path) as source:
        _checked_version(source, path)
        return _migrated_copy(source, sqlite3.Connection)


@contextmanager
def reading_backup(path: Path) -> Iterator[sqlite3.Connection]:
    has_log = size_of(log_of(path))  # It was copied by hand from a store in use.
    uri = f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with explaining_errors(path), closing(_connect(uri, sqlite3.Connection)) as connection:
        yield connection


def refuse_newer(connection: sqlite3.Connection, path: Path) -> None:
    if (version := schema_version(connection)) > len(MIGRATIONS):
        raise StorageError(
            f"The store {path} was written by a newer version of uasek-vec (format "
            f"{version}; this one reads up to {len(MIGRATIONS)}). Upgrade uasek-vec."
        )


def backups(database: Path) -> list[Path]:
    return backups_in(database.parent / BACKUPS_FOLDER)


def backups_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("[0-9]*-*.sqlite3"))


def backup_path(database: Path, label: str) -> Path:
    return next_backup_in(database.parent / BACKUPS_FOLDER, label)


def next_backup_in(folder: Path, label: str) -> Path:
    """Numbered, so that the latest is last even if the clock was set back."""
    numbers = [each.name.partition("-")[0] for each in backups_in(folder)]
    number = max(map(int, filter(str.isdecimal, numbers)), default=0) + 1
    return folder / f"{number:06}-{times.now():%Y%m%dT%H%M%SZ}-{label}.sqlite3"


def copy_database(source: sqlite3.Connection, target: Path, *, checked: bool = False) -> None:
    """A consistent copy, even while others write. It appears whole or not at all."""
    target.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    draft = draft_of(target)
    try:
        draft.touch(PRIVATE_FILE)  # SQLite gives its log files the same mode.
        with closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
            if checked:
                _require_whole_pages(copy, target)
            copy.execute("PRAGMA journal_mode = WAL")
        draft.replace(target)
        sync_folder(target.parent)
    finally:
        remove_log(draft)
        draft.unlink(missing_ok=True)


def copy_committed(path: Path, target: Path) -> None:
    """For a caller that holds the write lock, so that the copy misses nothing."""
    with closing(_connect_file(path)) as reader:
        copy_database(reader, target)


def _checked_version(connection: sqlite3.Connection, path: Path) -> int:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != APPLICATION_ID or schema_version(connection) < 1:
        raise damaged(path, "it holds no memory store")
    refuse_newer(connection, path)
    return schema_version(connection)


def _require_whole_pages(connection: sqlite3.Connection, path: Path) -> None:
    if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise damaged(path, verdict.splitlines()[-1])


def _migrated(connection: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    """Under the write lock, so only one process backs it up. If it cannot be written, a copy."""
    # Or a repair would take the backup of the damage for the latest good one.
    _require_whole_pages(connection, path)
    try:
        connection.execute("BEGIN IMMEDIATE")
        if (version := schema_version(connection)) < len(MIGRATIONS):
            connection.execute(f"PRAGMA user_version = {version}")  # Fails if it is read-only.
            copy_committed(path, backup_path(path, f"format-{version}"))
            apply_migrations(connection)
        connection.commit()
    except sqlite3.Error as error:
        if primary_code(error) not in _UNWRITABLE:
            raise
        connection.rollback()
        with closing(connection):
            copy = _migrated_copy(connection, ReadOnlyConnection)
        return copy.standing_for(path, error)
    return connection


def _migrated_copy(source: sqlite3.Connection, kind: type[_Connection]) -> _Connection:
    copy = _connect("file:", kind)
    source.backup(copy)
    apply_migrations(copy)
    return copy


def _connect_file(path: Path) -> sqlite3.Connection:
    if not size_of(path):  # SQLite would take it for a new database, and delete its log.
        raise damaged(path, "it is empty")
    try:
        return _connect(f"{path.as_uri()}?mode=rw", sqlite3.Connection)
    except sqlite3.Error as error:
        if primary_code(error) not in _UNWRITABLE or size_of(log_of(path)):
            raise
        # No log can be made here and none is waiting, so the file alone is the whole store.
        return _connect(f"{path.as_uri()}?immutable=1", ReadOnlyConnection).standing_for(
            path, error
        )


def _connect(uri: str, kind: type[_Connection]) -> _Connection:
    connection = kind(
        uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        schema_version(connection)  # The first read is what opens the log.
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        connection.create_function("names_file", 2, names_file, deterministic=True)
        connection.create_function("is_chat", 1, is_chat, deterministic=True)
    except BaseException:
        connection.close()
        raise
    return connection


def _is_full(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free < 16 * PAGE_BYTES


def _state(path: Path) -> tuple[str | None, int]:
    return file_signature(path), size_of(log_of(path))
