"""One connection to the store's SQLite database, and its three kinds of transaction."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from uasek_vec.errors import StorageError
from uasek_vec.files import file_id
from uasek_vec.storage import connections

AMONG = "IN (SELECT value FROM json_each(?1))"
"""Follows a column, to match any item of the JSON array that is the first parameter."""

_OPTIONAL_WRITE_SECONDS = 0.25

# A forked child has its parent's connections but not their locks. Until all are closed, SQLite
# would take none for new ones either, and another process could delete the log under them.
_databases: "WeakSet[Database]" = WeakSet()
_inherited: "list[Database]" = []
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _inherited.extend(_databases))


class Database:
    """For one thread at a time. Until the first `write` there is no file, and it reads as empty."""

    def __init__(self, path: Path, make_folder: Callable[[], object] = lambda: None) -> None:
        self.path, self._make_folder = path, make_folder
        self.writes = 0
        """How many `write` blocks have ended without an error."""
        self.file_id: tuple[int, int] | None = None
        """Of the file that is open."""
        self.hides_private = False
        """Whether to read as if there were no private memories."""
        self._connection: sqlite3.Connection | None = None
        self._holding_commit = self._opened_read_only = False
        _databases.add(self)

    @property
    def connection(self) -> sqlite3.Connection:
        if self._connection is None:
            self.file_id = file_id(self.path)
            connect = connections.open_file if self.file_id else connections.open_missing
            self._connection = connect(self.path)
            is_read_only = isinstance(self._connection, connections.ReadOnlyConnection)
            self._opened_read_only = is_read_only or not os.access(self.path, os.W_OK)
        return self._connection

    @property
    def on_disk(self) -> bool:
        return self.connection is not None and self.file_id is not None

    @property
    def in_transaction(self) -> bool:
        return self._connection is not None and self._connection.in_transaction

    @property
    def is_writable(self) -> bool:
        return self.on_disk and not self._opened_read_only

    def follow_file(self) -> None:
        """Reconnect if the file has appeared, gone or been replaced since it was opened."""
        while _inherited:
            _inherited.pop().close()
        connection = self._connection
        is_outdated = (
            isinstance(connection, connections.ReadOnlyConnection) and connection.is_outdated()
        )
        if is_outdated or file_id(self.path) != self.file_id:
            self.close()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(sql, rows)

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    def column(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return [row[0] for row in self.execute(sql, parameters)]

    def change_mark(self) -> str:
        """Differs from the last one if any other connection has committed since."""
        self.follow_file()
        return f"{self.value('PRAGMA data_version')} {self.file_id}"

    @contextmanager
    def read(self) -> Iterator[None]:
        """One unchanging view of the store. Nothing may be written inside it."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        try:
            connection.execute("BEGIN")
            connections.refuse_newer(connection, self.path)
            yield
        finally:
            connection.rollback()

    @contextmanager
    def write(self, *, at_once: bool = False) -> Iterator[None]:
        """All or nothing, and durable once the outermost block ends. Blocks may nest.

        One that is no part of what the caller asked for commits `at_once`, and is never held.
        """
        self._open_for_writing()
        with self._transaction("FULL", commit=at_once or not self._holding_commit):
            yield
        self.writes += 1

    def try_write(self, change: Callable[[], object]) -> bool:
        """For caches and use counts: skipped if the store is busy, full or read-only."""
        nested = self.in_transaction
        try:
            with self.waiting(_OPTIONAL_WRITE_SECONDS), self._transaction("NORMAL", commit=True):
                change()
        except sqlite3.OperationalError as error:
            # A full disk can roll back the enclosing write too, which must not pass unnoticed.
            lost_more = nested and not self.in_transaction
            if lost_more or connections.primary_code(error) not in connections.CANNOT_WRITE_NOW:
                raise
            return False
        return True

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Wait only this long for other writers."""
        self.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            yield
        finally:
            self.execute(f"PRAGMA busy_timeout = {connections.BUSY_SECONDS * 1000}")

    @contextmanager
    def holding_commit(self) -> Iterator[None]:
        """A `write` that begins in this block stays open until the block ends."""
        self._holding_commit = True
        try:
            yield
            self.connection.commit()
        finally:
            self._holding_commit = False
            if self._connection is not None:
                self._connection.rollback()

    @contextmanager
    def without_private(self, hides: bool = True) -> Iterator[None]:
        """For work whose results leave this machine, or reach a file that git tracks."""
        before, self.hides_private = self.hides_private, self.hides_private or hides
        try:
            yield
        finally:
            self.hides_private = before

    def _open_for_writing(self) -> None:
        if not self.in_transaction:
            self._make_folder()
        if not self.on_disk:
            connections.create(self.path)
            self.close()
        if self._opened_read_only and not self.in_transaction:
            self.close()  # Whatever kept it from being written may have passed.
        if isinstance(self.connection, connections.ReadOnlyConnection):
            raise self.connection.cause

    @contextmanager
    def _transaction(self, synchronous: str, *, commit: bool) -> Iterator[None]:
        connection = self.connection
        outermost = not connection.in_transaction
        if outermost:
            connection.execute(f"PRAGMA synchronous = {synchronous}")
        else:
            connection.execute("SAVEPOINT nested")
        try:
            if outermost:
                connection.execute("BEGIN IMMEDIATE")  # A Ctrl-C is raised as its wait ends.
                self._check_still_current()
            yield
            if not outermost:
                connection.execute("RELEASE nested")
            elif commit:
                connection.commit()
        except BaseException:
            if outermost:
                connection.rollback()
            elif connection.in_transaction:  # A full disk rolls everything back by itself.
                connection.execute("ROLLBACK TO nested")
                connection.execute("RELEASE nested")
            raise

    def _check_still_current(self) -> None:
        """A repair or a newer version may have had its turn while this write waited."""
        if self.file_id and file_id(self.path) != self.file_id:
            raise StorageError(
                f"The database {self.path} has just been replaced or removed, so nothing was "
                "written. Try again."
            )
        connections.refuse_newer(self.connection, self.path)


class Scratch(Database):
    """A store that nobody else can see: a copy of the one at `path`, or else an empty one."""

    def __init__(self, path: Path, *, copied: bool) -> None:
        super().__init__(path)
        self._connection = connections.open_copy(path) if copied else connections.open_blank("")

    def _open_for_writing(self) -> None:
        """It always is."""


class Table:
    """Statements on one table. A caller that writes holds the transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database
