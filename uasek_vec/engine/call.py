"""One call to a store: its role, its notices, and a connection that is its alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from uasek_vec.config import Role
from uasek_vec.engine.engine import Engine
from uasek_vec.errors import ModelError, StorageError
from uasek_vec.files import explained
from uasek_vec.inference.runtime import Embedder
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.database import Database
from uasek_vec.storage.meta import EMBEDDER, FINGERPRINT
from uasek_vec.storage.nearest import Finder
from uasek_vec.storage.soundness import diagnosing
from uasek_vec.storage.spool import Spool
from uasek_vec.storage.state_file import StateFile
from uasek_vec.storage.tables import Tables


class Call(Tables):
    def __init__(self, engine: Engine, role: Role, database: Database) -> None:
        super().__init__(database)
        self.engine, self.role = engine, role
        self.root, self.folder, self.models = engine.root, engine.folder, engine.models
        self.prepared_by: Embedder | None = None
        """The model whose vectors are in the spool."""
        self._notices: list[str] = []

    @cached_property
    def state_file(self) -> StateFile:
        return StateFile(self.root, self.db)

    @cached_property
    def spool(self) -> Spool:
        return Spool()

    def close(self) -> None:
        if "spool" in vars(self):
            self.spool.close()

    def notify(self, notice: str) -> None:
        """Leave word for the user, to go out with the reply."""
        if notice not in self._notices:
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    @contextmanager
    def finding(self, index_from: int = 0) -> Iterator[Finder]:
        """A read transaction. With under `index_from` passages, the index is left alone."""
        with self.engine.reading(self) as catalog:
            is_indexed = self.db.on_disk and catalog.size >= index_from
            yield Finder(catalog, self.engine.index if is_indexed else None, self.notify)

    def update_index(self, progress: OnProgress = silent) -> list[str]:
        """After a commit, which a failing index must not seem to undo. Returns any warnings."""
        try:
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
        embedder = self.models.embedder_named(own or chosen)
        self._is_embedded_with(embedder)
        return embedder

    def claim_for(self, embedder: Embedder) -> None:
        """In the transaction that stores its vectors: make sure that they mix with no others."""
        if not self._is_embedded_with(embedder):
            self.meta.set(EMBEDDER, embedder.card.name)
            self.meta.set(FINGERPRINT, embedder.card.fingerprint)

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
