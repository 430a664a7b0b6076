"""The Chroma index: ids and vectors only, used by one process at a time, and disposable.

Chroma loses writes when processes share a folder, and can crash on files that a killed writer
left. So every use is under a lock, and a *seal* beside the folder records what a finished write
left there. An index that does not match its seal is deleted unopened and built again.
"""

import errno
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import Timeout, lock_descriptor, unlock_descriptor
from pydantic import BaseModel

from uasek_vec.config import Settings
from uasek_vec.errors import StorageError
from uasek_vec.files import PRIVATE_FILE
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.chroma import ChromaError, FileState, FolderHome, Home, ServerHome
from uasek_vec.storage.connections import BUSY_SECONDS
from uasek_vec.storage.database import Database
from uasek_vec.storage.passages import Ids, PassageTable, Vectors

BATCH = 5_000
"""The most passages that one search takes in, so that none waits for a long rebuild."""

# A single write to Chroma costs as much as a hundred, so new passages are let gather.
_LARGEST_GAP = 128
_RETRY_SECONDS = 5.0
_REBUILT = "The search index was damaged, so it was rebuilt from the database. No memory was lost."
_BEHIND = (
    "The search index is still being built. Results are complete, but slower until it is; "
    "`memory doctor` finishes it at once."
)


class Nearest(NamedTuple):
    ids: Ids
    """Nearest first. Some may be of passages that have since gone."""
    covered: int
    """The last passage id that the index has taken in."""


class _Seal(BaseModel):
    stamp: str = ""
    """New each time, so that a process can tell if its open copy is out of date."""
    place: str
    epoch: str | None
    covered: int = 0
    last_digest: str = ""
    """Of the passage `covered`. Tells when the database was swapped for a copy that diverged."""
    count: int = 0
    files: dict[str, FileState] = {}


class _Handle:
    """Shared by a process's stores on one folder, which would else make each other reopen it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.home = ServerHome(folder, settings) if settings.chroma_url else FolderHome(folder)
        self.seal: _Seal | None = None
        """None unless the collection is open."""
        self.seal_text = b""
        self.users = 0

    def close(self) -> None:
        self.seal = None
        self.home.close()

    def read_seal(self) -> bytes | None:
        try:
            return self.home.seal_path.read_bytes()
        except FileNotFoundError:
            return None

    def write_seal(self, seal: _Seal) -> None:
        """Not synced: after a power cut it cannot match files that did not reach the disk."""
        seal.stamp, seal.files = os.urandom(8).hex(), self.home.file_states(seal.files)
        self.seal, self.seal_text = seal, seal.model_dump_json().encode()
        self.home.seal_path.touch(PRIVATE_FILE)
        self.home.seal_path.write_bytes(self.seal_text)


_handles: dict[tuple[int, Path, Settings], _Handle] = {}
_handles_lock = threading.Lock()


class VectorIndex:
    def __init__(self, folder: Path, settings: Settings, notify: Callable[[str], None]) -> None:
        # A connection of its own sees all that is committed, and nothing that is not.
        self._db = Database(folder)
        self._passages, self._notify = PassageTable(self._db), notify
        self._folder, self._settings = folder, settings._replace(models="", embedder=None)
        self._key = (os.getpid(), folder, self._settings)
        self._lock_path = str(folder / ".chroma.lock")
        self._handle: _Handle | None = None
        self._failure, self._retry_at = "", 0.0

    def nearest(self, vector: Vectors, count: int) -> Nearest | None:
        """None if the index is busy or cannot be used: the caller then compares every vector."""
        if FolderHome.is_forked():
            return None
        if (started := time.monotonic()) >= self._retry_at:
            try:
                with self._exclusive(wait=0) as handle:
                    seal = self._ready(handle, _LARGEST_GAP, most_batches=1)
                    found = handle.home.query(vector, count)
                    return Nearest(np.array(found, dtype=np.int64), seal.covered)
            except (ChromaError, OSError) as error:
                if isinstance(error, Timeout) or _is_read_only(error):
                    return None
                # A server that is slow to fail is left alone for longer.
                pause = _RETRY_SECONDS + 10 * min(time.monotonic() - started, _RETRY_SECONDS)
                self._failure, self._retry_at = str(error), time.monotonic() + pause
        self._notify(
            f"The Chroma index cannot be used ({self._failure}), so every vector was compared. "
            "Results are complete, but may be slower; `memory doctor` says more."
        )
        return None

    def is_in_order(self) -> bool:
        """Whether it is open, sound and nearly up to date. If not, `nearest` sees to that."""
        if self._handle is None:
            return False
        last = self._passages.last_id()
        seal = self._standing_seal(self._handle, last)
        return seal is not None and last - seal.covered <= _LARGEST_GAP

    def catch_up(self, progress: OnProgress = silent) -> int:
        """Take in every passage, after rebuilding if need be. Returns the number of vectors."""
        if not self._db.path.exists():
            return 0
        if FolderHome.is_forked():
            raise ChromaError(
                "Chroma cannot run in a forked process, so another will update the index. No "
                "memory is affected. To use it here, start processes with the `spawn` method."
            )
        with self._explained(), self._exclusive(BUSY_SECONDS) as handle:
            if isinstance(handle.home, ServerHome):
                handle.close()  # Only opening it again shows what a server still holds.
            count = self._ready(handle, 0, progress=progress).count
        self._retry_at = 0.0
        return count

    def discard(self) -> None:
        """Delete the index. Its next use builds it again from the database."""
        with self._explained(), self._exclusive(BUSY_SECONDS) as handle:
            handle.close()
            FolderHome(self._folder).destroy()  # One may be left from before a server was set.
            handle.home.destroy()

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
            advice = (
                "that the server at UASEK_CHROMA_URL is up, and its token and certificate"
                if self._settings.chroma_url
                else "the free space on the disk, and the store's permissions"
            )
            raise ChromaError(
                f"The Chroma index cannot be updated ({error}). No memory is affected, and search "
                f"still works. Check {advice}."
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
        with _locked(self._lock_path, wait):
            try:
                yield handle
            except BaseException:
                handle.close()
                raise

    def _ready(
        self,
        handle: _Handle,
        largest_gap: int,
        most_batches: int | None = None,
        progress: OnProgress = silent,
    ) -> _Seal:
        """Have the collection open and sound, and catch up if it is over `largest_gap` behind."""
        last = self._passages.last_id()
        if (seal := self._standing_seal(handle, last)) is None:
            seal, largest_gap = self._open(handle, handle.read_seal()), 0
        if last - seal.covered > largest_gap:
            self._take_in(handle, seal, last, most_batches, progress)
        return seal

    def _standing_seal(self, handle: _Handle, last: int) -> _Seal | None:
        """The open collection's seal, unless anything has changed under it."""
        seal = handle.seal
        stands = (
            seal is not None
            and handle.read_seal() == handle.seal_text
            and seal.covered <= last
            and seal.epoch == self._db.meta("epoch")
            and handle.home.untouched(seal.files)
        )
        return seal if stands else None

    def _open(self, handle: _Handle, seal_text: bytes | None) -> _Seal:
        handle.close()
        home, epoch = handle.home, self._db.meta("epoch")
        seal = None
        with suppress(ValueError):
            seal = _Seal.model_validate_json(seal_text or b"")
        if seal is None:
            damaged = seal_text is not None or bool(home.file_states({}))
        else:
            # An index of other passages, as after a reindex, is replaced without a word.
            damaged = (seal.place, seal.epoch) == (home.place, epoch)
            if damaged and self._describes_database(seal) and _opens_whole(home, seal):
                handle.write_seal(seal)  # Even opening changes Chroma's files.
                return seal
        home.destroy()
        home.open()
        seal = _Seal(place=home.place, epoch=epoch)
        handle.write_seal(seal)
        if damaged:
            self._notify(_REBUILT)
        return seal

    def _describes_database(self, seal: _Seal) -> bool:
        digest = self._passages.digest(seal.covered)
        return seal.covered <= self._passages.last_id() and (
            digest is None or digest.hex() == seal.last_digest
        )

    def _take_in(
        self, handle: _Handle, seal: _Seal, last: int, batches: int | None, progress: OnProgress
    ) -> None:
        first, waiting = seal.covered, self._passages.vectors_after(seal.covered, BATCH)
        for ids, vectors in islice(waiting, batches):
            progress("Indexing", min(ids[0] - 1, last) - first, last - first)
            handle.home.add(ids, vectors)
            seal.count, seal.covered = seal.count + len(ids), ids[-1]
        if batches and seal.covered < last and next(waiting, None):
            self._notify(_BEHIND)
        else:
            seal.covered = max(seal.covered, last)  # The last passages may have been deleted.
        seal.last_digest = (self._passages.digest(seal.covered) or b"").hex()
        handle.write_seal(seal)
        progress("Indexing", last - first, last - first)


@contextmanager
def _locked(path: str, wait: float) -> Iterator[None]:
    """Against other threads and processes. `FileLock` is too slow for every search."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
    try:
        deadline = time.monotonic() + wait
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= deadline:
                raise Timeout(path)
            time.sleep(0.02)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def _opens_whole(home: Home, seal: _Seal) -> bool:
    """Open the collection if its files are as sealed, and see that no vector is missing."""
    files = home.file_states({})
    if _contents(files) != _contents(seal.files):
        return False
    seal.files = files
    try:
        return home.open() == seal.count
    except ChromaError:
        if isinstance(home, ServerHome):
            raise  # A server that is away has not lost anything.
        return False


def _contents(files: dict[str, FileState]) -> dict[str, tuple[int, int]]:
    """Without the times, which change when a store is copied."""
    return {name: (state.size, state.checksum) for name, state in files.items()}


def _is_read_only(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
