"""The Chroma index: ids and vectors only, used by one process at a time, and disposable.

Chroma loses writes when processes share a folder, and can crash on files that a killed writer
left. So every use is under a lock, and a *seal* beside the folder records what a finished write
left there. An index that does not match its seal is deleted unopened and built again.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel

from uasek_vec.config import Settings
from uasek_vec.errors import StorageError
from uasek_vec.files import PRIVATE_FILE
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.chroma import ChromaError, FileState, Home, chroma_errors, home_for
from uasek_vec.storage.connections import BUSY_SECONDS
from uasek_vec.storage.database import Database
from uasek_vec.storage.passages import Ids, PassageTable, Vectors

SEAL_FILE = "chroma.seal"

_BATCH = 5_000
# A single write to Chroma costs as much as a hundred, so new passages are let gather.
_LARGEST_GAP = 128
_RETRY_SECONDS = 5.0


class Nearest(NamedTuple):
    ids: Ids
    """Nearest first. Some may be of passages that have since gone."""
    covered: int
    """The last passage id that the index has taken in."""


class _Seal(BaseModel):
    stamp: str = ""
    """New at each write, so that a process can tell if its open copy is out of date."""
    place: str
    epoch: str | None
    covered: int = 0
    last_digest: str = ""
    """Of the passage `covered`. Tells when the database was swapped for a copy that diverged."""
    count: int = 0
    files: dict[str, FileState] = {}


class _Handle:
    """Chroma shares one open folder among all its clients in a process, so stores must too."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.home = home_for(folder, settings)
        self.collection: Any = None
        self.seal: _Seal | None = None
        self.seal_text = b""
        self.users = 0
        self.lock = FileLock(folder / ".chroma.lock", mode=PRIVATE_FILE, thread_local=False)
        self.threads = threading.Lock()

    def close(self) -> None:
        self.collection = self.seal = None
        with suppress(ChromaError), chroma_errors():
            self.home.close()


_handles: dict[tuple[int, Path, Settings], _Handle] = {}
_handles_lock = threading.Lock()


class VectorIndex:
    def __init__(self, folder: Path, settings: Settings, notify: Callable[[str], None]) -> None:
        # A connection of its own sees all that is committed, and nothing that is not.
        self._db = Database(folder)
        self._passages, self._notify = PassageTable(self._db), notify
        self._seal_path = folder / SEAL_FILE
        self._key = (os.getpid(), folder, settings._replace(models="", embedder=None))
        self._folder, self._settings = folder, settings
        self._handle: _Handle | None = None
        self._failure, self._retry_at = "", 0.0

    def nearest(self, vector: Vectors, count: int) -> Nearest | None:
        """None if the index is busy or cannot be used: the caller then compares every vector."""
        if time.monotonic() >= self._retry_at:
            try:
                with self._exclusive(wait=0) as handle:
                    seal = self._ready(handle, _LARGEST_GAP, silent)
                    with chroma_errors():
                        found = handle.collection.query(vector[None], n_results=count, include=[])
                    return Nearest(np.array(found["ids"][0], dtype=np.int64), seal.covered)
            except (Timeout, PermissionError):
                return None
            except (ChromaError, OSError) as error:
                self._failure, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
        self._notify(
            f"The Chroma index cannot be used ({self._failure}), so every vector was compared. "
            "Results are complete, but may be slower; `memory doctor` says more."
        )
        return None

    def catch_up(self, progress: OnProgress = silent, *, wait: float = BUSY_SECONDS) -> int:
        """Take in every passage, after rebuilding if need be. Returns the number of vectors."""
        with self._explained(), self._exclusive(wait) as handle:
            return self._ready(handle, 0, progress).count

    def discard(self) -> None:
        """Delete the index. Its next use builds it again from the database."""
        with self._explained(), self._exclusive(BUSY_SECONDS) as handle:
            self._destroy(handle)

    def close(self) -> None:
        self._db.close()
        handle, self._handle = self._handle, None
        if handle is not None:
            with _handles_lock:
                handle.users -= 1
                if not handle.users:
                    handle.close()
                    del _handles[self._key]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise StorageError("Another process is using the index. Try again later.") from error
        except (ChromaError, OSError) as error:
            raise ChromaError(
                f"The Chroma index cannot be updated ({error}). No memory is affected. Check the "
                "disk, or the server if UASEK_CHROMA_URL is set."
            ) from error

    @contextmanager
    def _exclusive(self, wait: float) -> Iterator[_Handle]:
        if self._handle is None:
            with _handles_lock:
                if self._key not in _handles:
                    _handles[self._key] = _Handle(self._folder, self._settings)
                self._handle = _handles[self._key]
                self._handle.users += 1
        handle = self._handle
        self._db.follow_file()
        if not handle.threads.acquire(timeout=wait):
            raise Timeout(handle.lock.lock_file)
        try:
            with handle.lock.acquire(timeout=wait):
                try:
                    yield handle
                except BaseException:
                    handle.close()
                    raise
        finally:
            handle.threads.release()

    def _ready(self, handle: _Handle, largest_gap: int, progress: OnProgress) -> _Seal:
        """Have the collection open, sound, and at most `largest_gap` passages behind."""
        text = self._seal_path.read_bytes() if self._seal_path.exists() else None
        seal = handle.seal
        if (
            seal is None
            or text != handle.seal_text
            or seal.epoch != self._db.meta("epoch")
            or not handle.home.untouched(seal.files)
        ):
            seal, largest_gap = self._open(handle, text), 0
        if self._passages.last_id() - seal.covered > largest_gap:
            self._take_in(handle, seal, progress)
        return seal

    def _open(self, handle: _Handle, seal_text: bytes | None) -> _Seal:
        handle.close()
        seal = self._trusted(handle.home, seal_text)
        if seal is not None:
            with suppress(ChromaError), chroma_errors():
                handle.collection = handle.home.open()
                if handle.collection.count() == seal.count:
                    self._write_seal(handle, seal)  # Even opening changes Chroma's files.
                    return seal
            if handle.collection is None and not seal.files:
                with chroma_errors():  # An absent server says nothing of what it holds.
                    handle.home.open()
            self._notify("The search index had lost vectors, and was rebuilt. No memory was lost.")
        self._destroy(handle)
        with chroma_errors():
            handle.collection = handle.home.open()
        seal = _Seal(place=handle.home.place, epoch=self._db.meta("epoch"), stamp=_new_stamp())
        self._write_seal(handle, seal)
        return seal

    def _trusted(self, home: Home, seal_text: bytes | None) -> _Seal | None:
        """The seal, if the index is just as it says and belongs to this database."""
        if seal_text is None:
            return None
        with suppress(ValueError):
            seal = _Seal.model_validate_json(seal_text)
            if (seal.place, seal.epoch) != (home.place, self._db.meta("epoch")):
                return None
            digest, files = self._passages.digest(seal.covered), home.file_states({})
            if (
                seal.covered <= self._passages.last_id()
                and (digest is None or digest.hex() == seal.last_digest)
                and _contents(files) == _contents(seal.files)
            ):
                seal.files = files
                return seal
        self._notify("The search index was damaged, and was rebuilt. No memory was lost.")
        return None

    def _take_in(self, handle: _Handle, seal: _Seal, progress: OnProgress) -> None:
        first, total = seal.covered, self._passages.last_id() - seal.covered
        self._seal_path.write_bytes(b"being written")
        seal.stamp = _new_stamp()
        for ids, vectors in self._passages.vectors_after(seal.covered, _BATCH):
            progress("Indexing", ids[0] - 1 - first, total)
            with chroma_errors():
                handle.collection.add(ids=[str(each) for each in ids], embeddings=vectors)
            seal.count += len(ids)
            seal.covered = ids[-1]
        seal.covered = max(seal.covered, first + total)
        seal.last_digest = (self._passages.digest(seal.covered) or b"").hex()
        self._write_seal(handle, seal)
        progress("Indexing", total, total)

    def _write_seal(self, handle: _Handle, seal: _Seal) -> None:
        """Not synced: after a power cut it cannot match files that did not reach the disk."""
        seal.files = handle.home.file_states(seal.files)
        handle.seal, handle.seal_text = seal, seal.model_dump_json().encode()
        self._seal_path.touch(PRIVATE_FILE)
        self._seal_path.write_bytes(handle.seal_text)

    def _destroy(self, handle: _Handle) -> None:
        handle.close()
        self._seal_path.unlink(missing_ok=True)
        with chroma_errors():
            handle.home.destroy()


def _new_stamp() -> str:
    return os.urandom(8).hex()


def _contents(files: dict[str, FileState]) -> dict[str, tuple[int, int]]:
    """Without the times, which change when a store is copied."""
    return {name: (state.size, state.checksum) for name, state in files.items()}
