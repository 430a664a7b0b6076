"""The store's SQLite database, and its three kinds of transaction."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from uasek_vec.config import DATABASE_FILE
from uasek_vec.errors import StorageError
from uasek_vec.storage import connections

_OPTIONAL_WRITE_SECONDS = 0.25
_RECEIPTS_KEPT = 100

# A forked child has its parent's connections but not their locks. Until all are closed, SQLite
# would take none for new ones either, and another process could delete the log under them.
_databases: "WeakSet[Database]" = WeakSet()
_inherited: "list[Database]" = []
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _inherited.extend(_databases))


class Database:
    """Until the first `write` there is no file, and reads see an empty store."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / DATABASE_FILE
        self._connection: sqlite3.Connection | None = None
        self._file_id: tuple[int, int] | None = None
        self._holding_commit = self._opened_read_only = False
        self.generation = 0
        """Goes up when what was read before may be void: on a rollback or a reconnection."""
        _databases.add(self)

    @property
    def connection(self) -> sqlite3.Connection:
        if self._connection is None:
            self._file_id = self.file_id()
            connect = connections.open_file if self._file_id else connections.open_missing
            self._connection = connect(self.path)
            is_snapshot = isinstance(self._connection, connections.Snapshot)
            self._opened_read_only = is_snapshot or not os.access(self.path, os.W_OK)
        return self._connection

    @property
    def on_disk(self) -> bool:
        return self.connection is not None and self._file_id is not None

    def file_id(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_dev, status.st_ino

    def follow_file(self) -> None:
        """Reconnect if the file has appeared, gone or been replaced since it was opened."""
        while _inherited:
            _inherited.pop().close()
        connection = self._connection
        if connection is None or connection.in_transaction:
            return
        is_outdated = isinstance(connection, connections.Snapshot) and connection.is_outdated()
        if is_outdated or self.file_id() != self._file_id:
            self.close()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
            self.generation += 1

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(sql, rows)

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    def meta(self, key: str) -> str | None:
        found: str | None = self.value("SELECT value FROM meta WHERE key = ?", [key])
        return found

    def set_meta(self, key: str, value: str | None) -> None:
        self.execute("DELETE FROM meta WHERE key = ?", [key])
        if value is not None:
            self.execute("INSERT INTO meta VALUES (?, ?)", [key, value])

    def start_epoch(self) -> None:
        """Tell every process that its caches and the index no longer describe this store."""
        self.set_meta("epoch", os.urandom(8).hex())

    @contextmanager
    def read(self) -> Iterator[None]:
        """One unchanging view of the store. Nothing may be written inside it."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        connection.execute("BEGIN")
        try:
            connections.refuse_newer(connection, self.path)
            yield
        finally:
            connection.rollback()

    @contextmanager
    def write(self) -> Iterator[None]:
        """All or nothing, and durable once the outermost block ends. Blocks may nest."""
        if not self.on_disk:
            connections.create(self.path)
            self.close()
        if self._opened_read_only and not self.connection.in_transaction:
            self.close()  # Whatever kept it from being written may have passed.
        if isinstance(self.connection, connections.Snapshot):
            raise self.connection.cause
        with self._transaction("FULL", commit=not self._holding_commit):
            yield

    def try_write(self, change: Callable[[], object]) -> bool:
        """For caches and use counts: skipped if the store is busy, full or read-only."""
        nested = self.connection.in_transaction
        try:
            with self.waiting(_OPTIONAL_WRITE_SECONDS), self._transaction("NORMAL", commit=True):
                change()
        except sqlite3.OperationalError as error:
            # A full disk can roll back the enclosing write too, which must not pass unnoticed.
            lost_more = nested and not self.connection.in_transaction
            if lost_more or connections.primary_code(error) not in connections.CANNOT_WRITE_NOW:
                raise
            return False
        return True

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Wait only this long for other processes."""
        self.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            yield
        finally:
            self.execute(f"PRAGMA busy_timeout = {connections.BUSY_SECONDS * 1000}")

    def once(self, request: str, operation: Callable[[], str]) -> str:
        """Run `operation` and return its reply, unless that request has already been applied.

        The reply is committed together with the writes, so a request that is sent again after
        its process died gets the first reply and changes nothing.
        """
        earlier = "SELECT reply FROM receipts WHERE request = ?"
        if (reply := self.value(earlier, [request])) is not None:
            return str(reply)
        self._holding_commit = True
        try:
            reply = operation()
            if self.connection.in_transaction:
                if (first := self.value(earlier, [request])) is not None:
                    return str(first)
                row = self.execute("INSERT INTO receipts VALUES (?, ?)", [request, reply]).lastrowid
                self.execute("DELETE FROM receipts WHERE rowid <= ? - ?", [row, _RECEIPTS_KEPT])
                self.connection.commit()
            return reply
        finally:
            self._holding_commit = False
            if self._connection is not None and self._connection.in_transaction:
                self.generation += 1
                self._connection.rollback()

    @contextmanager
    def _transaction(self, synchronous: str, *, commit: bool) -> Iterator[None]:
        connection = self.connection
        outermost = not connection.in_transaction
        if outermost:
            connection.execute(f"PRAGMA synchronous = {synchronous}")
        connection.execute("BEGIN IMMEDIATE" if outermost else "SAVEPOINT nested")
        try:
            if outermost and self._file_id:
                self._check_still_current()
            yield
            if not outermost:
                connection.execute("RELEASE nested")
            elif commit:
                connection.commit()
        except BaseException:
            self.generation += 1
            if outermost:
                connection.rollback()
            elif connection.in_transaction:  # A full disk rolls everything back by itself.
                connection.execute("ROLLBACK TO nested")
                connection.execute("RELEASE nested")
            raise

    def _check_still_current(self) -> None:
        """A repair or a newer version may have had its turn while this write waited."""
        if self.file_id() != self._file_id:
            raise StorageError(
                f"The database {self.path} has just been replaced or removed, so nothing was "
                "written. Try again."
            )
        connections.refuse_newer(self.connection, self.path)
