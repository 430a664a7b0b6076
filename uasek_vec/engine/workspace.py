"""One project's open store: the parts that operations share, and how an operation is run."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from pydantic import ValidationError, validate_call

from uasek_vec.config import MEMORY_FOLDER, Role, Settings
from uasek_vec.errors import InvalidInputError, ModelError, RefusedError
from uasek_vec.files import explained
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Embedder
from uasek_vec.records import Memory, describe_invalid
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.database import Database
from uasek_vec.storage.decisions import DecisionTable
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.memories import MemoryTable
from uasek_vec.storage.passages import PassageTable
from uasek_vec.storage.soundness import diagnosing
from uasek_vec.storage.state_file import StateFile


class Workspace:
    """Not public: programs use `MemoryStore`."""

    def __init__(self, root: Path, role: Role, settings: Settings) -> None:
        self.root, self.role, self.settings = root, role, settings
        self.folder = root / MEMORY_FOLDER
        self.db = Database(self.folder)
        self.memories = MemoryTable(self.db)
        self.passages = PassageTable(self.db)
        self.decisions = DecisionTable(self.db)
        self.catalog = Catalog(self.db)
        self.state_file = StateFile(root, self.db)
        self.models = Models(settings.models)
        self.index = VectorIndex(self.folder, settings, self.notify)
        self._notices: list[str] = []
        self._lock = threading.RLock()

    @contextmanager
    def using(self, *, writes: bool) -> Iterator[None]:
        """Around every operation: one thread at a time, the role's rule, and our own errors."""
        if writes and self.role != "main":
            raise RefusedError(
                "A sub-agent may only read, and save candidates. Ask the main agent to do this."
            )
        with (
            self._lock,
            explained(f"use the store in {self.folder}"),
            diagnosing(self.db.path),
        ):
            self.db.follow_file()
            yield

    def close(self) -> None:
        with self._lock:
            self.index.close()
            self.db.close()

    def notify(self, notice: str) -> None:
        """Leave word for the user, to go out with the next reply that has room for it."""
        if notice not in self._notices:
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def find_memory(self, typed_id: str) -> Memory:
        """A memory that is about to be changed, by its id or a unique prefix."""
        memory = self.memories.find(typed_id)
        if memory.kind != "memory":
            raise RefusedError(
                f"{memory.id} is part of the project's state, not a memory. "
                "Change it with `uasek-vec context update` or `uasek-vec task update`."
            )
        return memory

    def embedder(self) -> Embedder:
        """The model that this store's vectors come from."""
        own, chosen = self.db.meta("embedder"), self.settings.embedder
        if own and chosen and own != chosen:
            raise ModelError(
                f"This store was embedded with {own}, but {chosen} is chosen. "
                "Run `memory reindex` to embed it again, or unset UASEK_EMBEDDER."
            )
        embedder = self.models.embedder_named(own or chosen)
        self._check_own(embedder)
        return embedder

    def claim_for(self, embedder: Embedder) -> None:
        """In the transaction that stores its vectors: make sure that they mix with no others."""
        self._check_own(embedder)
        if self.db.meta("embedder") is None:
            self.db.set_meta("embedder", embedder.card.name)
            self.db.set_meta("embedder_fingerprint", embedder.card.fingerprint)

    def _check_own(self, embedder: Embedder) -> None:
        fingerprint, card = self.db.meta("embedder_fingerprint"), embedder.card
        if fingerprint not in (None, card.fingerprint):
            raise ModelError(
                f"This store was embedded with {self.db.meta('embedder')} ({fingerprint}), which "
                f"is not {card.name} ({card.fingerprint}). Run `memory reindex` to embed it again."
            )


class Operations:
    """A group of operations on one workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace


_Group = TypeVar("_Group", bound=Operations)
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def operation(
    *, writes: bool
) -> Callable[
    [Callable[Concatenate[_Group, _Arguments], _Result]],
    Callable[Concatenate[_Group, _Arguments], _Result],
]:
    """Make a method an operation: its arguments are validated, and it can be called by name."""

    def decorate(
        method: Callable[Concatenate[_Group, _Arguments], _Result],
    ) -> Callable[Concatenate[_Group, _Arguments], _Result]:
        # Built at the first call, so that starting up pays only for what is used.
        validating = functools.cache(lambda: validate_call(method))

        @functools.wraps(method)
        def run(group: _Group, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            with group._workspace.using(writes=writes):
                try:
                    return validating()(group, *args, **kwargs)
                except ValidationError as error:
                    if error.title != method.__qualname__:  # Not the arguments, but a stored row.
                        raise
                    names = method.__code__.co_varnames
                    raise InvalidInputError(describe_invalid(error, names)) from None

        run.__dict__["is_operation"] = True
        return run

    return decorate
