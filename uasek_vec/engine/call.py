"""One call to a store: its role, its notices, and a connection that is its alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from uasek_vec.engine.engine import Engine
from uasek_vec.errors import ModelError, StorageError, UasekError
from uasek_vec.files import explained
from uasek_vec.inference.runtime import Embedder
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.database import Database
from uasek_vec.storage.meta import EMBEDDER, FINGERPRINT
from uasek_vec.storage.nearest import Finder
from uasek_vec.storage.safekeeping import MOST_JOURNALLED
from uasek_vec.storage.soundness import diagnosing
from uasek_vec.storage.spool import Spool
from uasek_vec.storage.state_file import StateFile
from uasek_vec.storage.tables import Tables

if TYPE_CHECKING:
    from uasek_vec.engine.caller import Caller

_Result = TypeVar("_Result")


class Call(Tables):
    def __init__(self, caller: "Caller", database: Database) -> None:
        super().__init__(database)
        self.caller, self.engine, self.place = caller, caller.engine, caller.place
        self.role, self.models = caller.role, self.engine.models
        self.root, self.folder = self.place.root, self.place.folder
        self.sees_files = not self.place.is_personal and not caller.is_remote
        """Whether the files under `root` are those that its memories speak of."""
        self.written: dict[str, None] | None = {}
        """The ids of the memories that it has written; None for too many to list."""
        self.prepared_by: Embedder | None = None
        """The model whose vectors are in the spool."""
        self._notices: list[str] = []

    @cached_property
    def state_file(self) -> StateFile:
        return StateFile(self.place, self.db)

    @cached_property
    def spool(self) -> Spool:
        return Spool()

    def close(self) -> None:
        if "spool" in vars(self):
            self.spool.close()

    @property
    def store_name(self) -> str:
        """For messages."""
        if self.place.scope:
            return f"the scope {self.place.scope!r}"
        if self.caller.is_remote:
            return "the server's store"
        return "the personal store" if self.place.is_personal else str(self.root)

    def shown(self, path: Path) -> str:
        """One of the store's files, as its caller could find it."""
        start = self.folder if self.caller.is_remote else self.root
        return (path.relative_to(start) if path.is_relative_to(start) else path).as_posix()

    def in_personal(self, work: Callable[["Call"], _Result]) -> _Result | None:
        """The same in the personal store, if the caller reads one. Its failure is only a notice."""
        if not self.caller.sees_personal:
            return None
        try:
            with self.caller.personal.call() as personal:
                result = work(personal)
                for notice in personal.take_notices():
                    self.notify(notice)
                return result
        except UasekError as error:
            self.notify(f"The personal store was left out. {error}")
            return None

    def note_written(self, memory_id: str) -> None:
        if self.written is not None:
            self.written[memory_id] = None
            self.written = self.written if len(self.written) <= MOST_JOURNALLED else None

    @contextmanager
    def kept_safe(self) -> Iterator[None]:
        """Back up what the block commits. It has not failed if that does: `doctor` tells."""
        earlier_writes = self.db.writes
        try:
            yield
        finally:  # An error or a Ctrl-C may come after the commit.
            if self.db.writes > earlier_writes and self.engine.path.exists():
                may_wait = not self.engine.index.is_tended
                with suppress(UasekError), our_errors(self.engine):
                    self.db.follow_file()
                    self.engine.safe.keep(self, self.written, may_wait=may_wait)

    def notify(self, notice: str) -> None:
        """Leave word for the user, to go out with the reply."""
        if (notice := self.caller.without_paths(notice)) not in self._notices:
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    @contextmanager
    def finding(self, index_from: int = 0) -> Iterator[Finder]:
        """A read transaction. With under `index_from` passages, the index is left alone."""
        with self.engine.reading(self) as catalog:
            index = self.engine.index
            is_indexed = self.db.on_disk and catalog.size >= max(index_from, index.least_passages)
            yield Finder(catalog, index if is_indexed else None, self.notify)

    def update_index(self, progress: OnProgress = silent) -> list[str]:
        """After a commit, which a failing index must not seem to undo. Returns any warnings."""
        try:
            if not self.db.in_transaction:  # Else the commit is held, by a process that tends it.
                self.engine.index.catch_up(self.notify, progress)
        except StorageError as error:
            self.notify(str(error))
        return self.take_notices()

    def embedder(self) -> Embedder:
        """The model that this store's vectors come from."""
        own, chosen = self.meta.get(EMBEDDER), self.engine.settings.embedder
        if own and chosen and own != chosen:
            raise ModelError(
                f"This store was embedded with {own}, but {chosen} is chosen. "
                "Run `memory reindex` to embed it again, or unset UASEK_EMBEDDER."
            )
        embedder = self.models.embedder_named(own or chosen or self._projects_embedder())
        self._is_embedded_with(embedder)
        return embedder

    def claim_for(self, embedder: Embedder) -> None:
        """In the transaction that stores its vectors: make sure that they mix with no others."""
        if not self._is_embedded_with(embedder):
            self.meta.set(EMBEDDER, embedder.card.name)
            self.meta.set(FINGERPRINT, embedder.card.fingerprint)

    def _projects_embedder(self) -> str | None:
        """A new scope takes the model of the store that it is in."""
        if self.place.kind != "scope":
            return None
        with self.caller.at(self.place.unscoped).call() as project:
            return project.meta.get(EMBEDDER)

    def _is_embedded_with(self, embedder: Embedder) -> bool:
        """False if the store has no model yet. Refuses if it has another."""
        fingerprint, card = self.meta.get(FINGERPRINT), embedder.card
        if fingerprint not in (None, card.fingerprint):
            raise ModelError(
                f"This store was embedded with {self.meta.get(EMBEDDER)} ({fingerprint}), which "
                f"is not {card.name} ({card.fingerprint}). Run `memory reindex` to embed it again."
            )
        return fingerprint is not None


@contextmanager
def our_errors(engine: Engine) -> Iterator[None]:
    """Turn those of the system and of SQLite into ones that name the cause and the fix."""
    with explained(f"use the store in {engine.folder}"), diagnosing(engine.path):
        yield
