"""What a process keeps of one store, for all its threads: connections, passages and the index."""

import ctypes
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakSet, WeakValueDictionary

from uasek_vec.config import Settings
from uasek_vec.files import PRIVATE_FOLDER, write_text
from uasek_vec.inference.models import Models
from uasek_vec.places import SCOPE_NAME_FILE, Place
from uasek_vec.storage import connections
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.database import Database
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.safekeeping import Safe
from uasek_vec.storage.snapshot import Snapshots
from uasek_vec.storage.tables import Tables

# A process may have only 256 files open, and each connection holds two or three.
_MOST_IDLE_CONNECTIONS, _MOST_IDLE_IN_A_SCOPE, _MOST_WARM_SCOPES = 8, 2, 40
SCOPE_INDEXED_FROM = 5_000
"""A scope with fewer passages compares them all in less time than Chroma takes to open."""


@dataclass
class Rations:
    """Of the time that ordinary calls give to the background. A process's scopes share one."""

    next_step_at: float = 0.0
    """When a call may next take a step of the jobs."""


_SCOPES_RATIONS = Rations()


class Engine:
    """Each part opens at its first use, so an engine is free to make, and outlives `close`."""

    _idle: list[Database]

    def __init__(self, place: Place, settings: Settings) -> None:
        self.settings, self.folder, self.path = settings, place.folder, place.database
        self.scope, self.project_folder = place.scope, place.project_folder
        self._is_indexed_from = 0 if place.kind == "project" else SCOPE_INDEXED_FROM
        self.safe = Safe(place, settings)
        self.models = Models(settings.models)
        self.users = WeakSet[object]()
        """The handles that have it open."""
        self.rations = _SCOPES_RATIONS if place.scope else Rations()
        self.searches_rested_at = 0.0
        """When the searches that ran the judge will have been made up for."""
        self.journal_due_at = 0.0
        """When the journal is next looked through for old entries."""
        self._start_afresh()

    @contextmanager
    def connection(self) -> Iterator[Database]:
        """One that no other call is using. No lock is held, so it may pass between threads."""
        idle = self._idle
        try:
            database = idle.pop()
        except IndexError:
            database = Database(self.path, self._make_folder)
        try:
            database.follow_file()
            yield database
        finally:
            most = _MOST_IDLE_IN_A_SCOPE if self.scope else _MOST_IDLE_CONNECTIONS
            has_room = idle is self._idle and len(idle) < most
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

    def _make_folder(self) -> None:
        if self.scope and not (name_file := self.folder / SCOPE_NAME_FILE).exists():
            self.folder.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            if not (self.project_folder / ".gitignore").exists():
                connections.keep_private(self.project_folder)
            write_text(name_file, self.scope, private=True)

    def _start_afresh(self) -> None:
        self.index = VectorIndex(self.path, self.settings, self._is_indexed_from)
        self._idle = []
        self._snapshots, self._following = Snapshots(), threading.Lock()


_engines = WeakValueDictionary[tuple[Path, Settings], Engine]()
_warm_scopes = OrderedDict[Engine, None]()
"""The latest used. A handle on a scope may last for one request, or be one of thousands."""


def engine_for(place: Place, settings: Settings) -> Engine:
    """The one that this process has open, if it has."""
    key = place.folder, settings
    return _engines.get(key) or _engines.setdefault(key, Engine(place, settings))


def keep_warm(engine: Engine) -> None:
    if engine.scope:
        _warm_scopes.pop(engine, None)
        _warm_scopes[engine] = None
        while len(_warm_scopes) > _MOST_WARM_SCOPES:
            _warm_scopes.popitem(last=False)[0].close()


def close_scopes(project: Engine) -> None:
    for engine in list(_warm_scopes):
        if engine.project_folder == project.folder:
            _warm_scopes.pop(engine, None)
            engine.close()


def _after_fork() -> None:
    """The child has its parent's locks as they were, but not the threads that would free them."""
    for engine in _engines.values():
        # Never freed, since even that would wait for Chroma's threads.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine.index))
        engine._start_afresh()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
