"""What a process keeps of one store, for all its threads: connections, passages and the index."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from weakref import WeakSet, WeakValueDictionary

from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, Settings
from uasek_vec.inference.models import Models
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.database import Database
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.snapshot import Snapshots
from uasek_vec.storage.tables import Tables

_MOST_IDLE_CONNECTIONS = 8


class Engine:
    """Each part opens at its first use, so an engine is free to make, and outlives `close`."""

    _idle: list[Database]

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self.settings, self.folder = root, settings, root / MEMORY_FOLDER
        self.path = self.folder / DATABASE_FILE
        self.models = Models(settings.models)
        self.users = WeakSet[object]()
        """The handles that have it open."""
        self.next_step_at = 0.0
        """When an ordinary call may next take a step of the background jobs."""
        self.searches_rested_at = 0.0
        """When the searches that ran the judge will have been made up for."""
        self._start_afresh()

    @contextmanager
    def connection(self) -> Iterator[Database]:
        """One that no other call is using. No lock is held, so it may pass between threads."""
        idle = self._idle
        try:
            database = idle.pop()
        except IndexError:
            database = Database(self.path)
        try:
            database.follow_file()
            yield database
        finally:
            has_room = idle is self._idle and len(idle) < _MOST_IDLE_CONNECTIONS
            if has_room and not database.in_transaction:
                idle.append(database)
            else:
                database.close()

    @contextmanager
    def reading(self, tables: Tables) -> Iterator[Catalog]:
        """A read transaction, with the passages as they are in it."""
        with ExitStack() as transaction:
            with self._following:  # So that no reader begins earlier than the latest snapshot.
                transaction.enter_context(tables.db.read())
                snapshot = self._snapshots.of(tables)
            yield Catalog(snapshot, tables)

    def close(self) -> None:
        """Calls that are under way finish, and then close their own connections."""
        idle, self._idle, self._snapshots = self._idle, [], Snapshots()
        self.index.close()
        with suppress(IndexError):
            while True:
                idle.pop().close()

    def _start_afresh(self) -> None:
        self.index = VectorIndex(self.path, self.settings)
        self._idle = []
        self._snapshots, self._following = Snapshots(), threading.Lock()


_engines = WeakValueDictionary[tuple[Path, Settings], Engine]()


def engine_for(root: Path, settings: Settings) -> Engine:
    """The one that this process has open, if it has."""
    return _engines.get((root, settings)) or _engines.setdefault(
        (root, settings), Engine(root, settings)
    )


def _after_fork() -> None:
    """The child has its parent's locks as they were, but not the threads that would free them."""
    for engine in _engines.values():
        # Never freed, since even that would wait for Chroma's threads.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine.index))
        engine._start_afresh()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
