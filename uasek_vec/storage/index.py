"""The Chroma index: ids and vectors only, used by one process at a time, and disposable.

Chroma loses writes when processes share a folder, and can crash on files that a killed writer
left. So every use is under a lock, and a *seal* beside the folder records what a finished write
left there. An index that does not match its seal is deleted unopened and built again.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import Timeout
from pydantic import BaseModel

from uasek_vec import pacing
from uasek_vec.config import Settings
from uasek_vec.files import PRIVATE_FILE, is_refusal
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.chroma import ChromaError, FileState, FolderHome, Home, ServerHome
from uasek_vec.storage.connections import BUSY_SECONDS, BusyError
from uasek_vec.storage.database import Database
from uasek_vec.storage.locks import locked
from uasek_vec.storage.meta import EPOCH
from uasek_vec.storage.passages import Ids, PassageTable, Vectors
from uasek_vec.storage.tables import Tables

Notify = Callable[[str], None]

BATCH = 5_000
"""The most passages that one search takes in, so that none waits for a long rebuild."""

# A single write to Chroma costs as much as a hundred, so new passages are let gather.
_LARGEST_GAP = 128
# Chroma keeps the interpreter lock while it adds, so every other thread stands still.
_BACKGROUND_BATCH = 100
_RETRY_SECONDS = 5.0
_QUERY_SECONDS = 1.0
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


class VectorIndex:
    """Shared by threads."""

    def __init__(self, database: Path, settings: Settings, least_passages: int = 0) -> None:
        self.least_passages = least_passages
        """A store with fewer has no index."""
        self.is_tended = False
        """Whether a background worker keeps it up to date, so that no search need."""
        # A connection of its own sees all that is committed, whenever its caller began to read.
        self._tables = Tables(Database(database))
        self._folder, self._settings = database.parent, settings
        self._seal: _Seal | None = None
        """None unless the collection is open."""
        self._turn, self._is_catching_up = threading.RLock(), False
        self._failure, self._retry_at = "", 0.0

    def nearest(
        self, vector: Vectors, count: int, notify: Notify, *, may_wait: bool = True
    ) -> Nearest | None:
        """None if the index is busy or cannot be used: the caller then compares every vector.

        If it `may_wait`, and nothing else tends the index, a batch of new passages is taken in.
        """
        if FolderHome.is_forked() or self._is_catching_up:
            return None
        if (started := time.monotonic()) >= self._retry_at:
            try:
                with self._exclusive(wait=0):
                    was_open = self._seal
                    seal = self._opened(notify)
                    gap = self._tables.passages.last_id() - seal.covered
                    is_due = not self.is_tended if gap > _LARGEST_GAP else seal is not was_open
                    if gap and is_due and may_wait and not self._take_in(seal, batches=1):
                        notify(_BEHIND)
                    found = self._home.query(vector, count)
                    return Nearest(np.array(found, dtype=np.int64), seal.covered)
            except (ChromaError, OSError) as error:
                if isinstance(error, Timeout) or is_refusal(error):
                    return None
                # A server that is slow to fail is left alone for longer.
                pause = _RETRY_SECONDS + 10 * min(time.monotonic() - started, _RETRY_SECONDS)
                self._failure, self._retry_at = str(error), time.monotonic() + pause
        notify(
            f"The Chroma index cannot be used ({self._failure}), so every vector was compared. "
            "Results are complete, but may be slower; `memory doctor` says more."
        )
        return None

    def can_wait(self, tables: Tables) -> bool:
        """Whether it seems intact, and is current or tended. If not, `nearest` sees to that."""
        if (seal := self._standing_seal(tables)) is None:
            return False
        return self.is_tended or tables.passages.last_id() - seal.covered <= _LARGEST_GAP

    def is_behind(self, tables: Tables) -> bool:
        if tables.passages.last_id() < self.least_passages:
            return False
        seal = self._standing_seal(tables)
        return tables.passages.last_id() - (seal.covered if seal else 0) > _LARGEST_GAP

    def catch_up(
        self, notify: Notify, progress: OnProgress = silent, batches: int | None = None
    ) -> int:
        """Take in every passage, after rebuilding if need be. Returns the number of vectors."""
        if not self._tables.db.path.exists() or self._is_needless():
            return 0
        if FolderHome.is_forked():
            raise ChromaError(
                "Chroma cannot run in a forked process, so another will update the index. No "
                "memory is affected. To use it here, start processes with the `spawn` method."
            )
        with self._explained(), self._exclusive(0 if batches else BUSY_SECONDS):
            if self._settings.chroma_url:
                self._shut()  # Only opening it again shows what a server still holds.
            seal = self._opened(notify)
            if seal.covered < self._tables.passages.last_id():
                self._take_in(seal, batches, progress)
        self._retry_at = 0.0
        return seal.count

    def discard(self) -> None:
        """Delete the index. Its next use builds it again from the database."""
        if self.least_passages and not any(self._folder.glob("chroma*")):
            return  # It never had one, so no server need be asked.
        with self._explained(), self._exclusive(BUSY_SECONDS):
            self._shut()
            FolderHome(self._folder).destroy()  # One may be left from before a server was set.
            self._home.destroy()

    def close(self) -> None:
        """Give its memory back. The next use opens it again."""
        with self._turn:
            self._tables.db.close()
            if self._seal:
                self._shut()

    def _is_needless(self) -> bool:
        if not self.least_passages:
            return False
        with closing(Database(self._tables.db.path)) as database:
            return PassageTable(database).last_id() < self.least_passages

    @cached_property
    def _home(self) -> Home:
        settings = self._settings
        return (
            ServerHome(self._folder, settings) if settings.chroma_url else FolderHome(self._folder)
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise BusyError("Another process is using the index. Try again later.") from error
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
    def _exclusive(self, wait: float) -> Iterator[None]:
        """Even with no `wait`, another thread's query is waited for: it takes milliseconds."""
        lock_path = self._folder / ".chroma.lock"
        if not self._turn.acquire(timeout=max(wait, _QUERY_SECONDS)):
            raise Timeout(str(lock_path))
        with ExitStack() as held:
            held.callback(self._turn.release)
            self._tables.db.follow_file()
            held.enter_context(locked(lock_path, wait))
            try:
                yield
            except BaseException:
                self._shut()
                raise

    def _shut(self) -> None:
        self._seal = None
        self._home.close()

    def _standing_seal(self, tables: Tables) -> _Seal | None:
        """The seal on file, unless anything has changed under it."""
        seal = _read_seal(self._home)
        is_ours = seal and (seal.place, seal.epoch) == (self._home.place, tables.meta.get(EPOCH))
        return seal if seal and is_ours and self._home.untouched(seal.files) else None

    def _opened(self, notify: Notify) -> _Seal:
        """Have the collection open and sound."""
        home, passages = self._home, self._tables.passages
        seal, standing = self._seal, self._standing_seal(self._tables)
        if (
            seal
            and standing
            and seal.stamp == standing.stamp
            and seal.covered <= passages.last_id()
        ):
            return seal
        self._shut()
        fresh = _Seal(place=home.place, epoch=self._tables.meta.get(EPOCH))
        if (seal := _read_seal(home)) is None:
            damaged = home.seal_path.exists() or bool(home.file_states({}))
        else:
            # An index of other passages, as after a reindex, is replaced without a word.
            damaged = (seal.place, seal.epoch) == (fresh.place, fresh.epoch)
            if damaged and _describes(seal, passages) and _opens_whole(home, seal):
                return self._write_seal(seal)  # Even opening changes Chroma's files.
        home.destroy()
        home.open()
        if damaged:
            notify(_REBUILT)
        return self._write_seal(fresh)

    def _take_in(self, seal: _Seal, batches: int | None, progress: OnProgress = silent) -> bool:
        """Returns whether that was all."""
        passages, first = self._tables.passages, seal.covered
        size = _BACKGROUND_BATCH if pacing.is_background() else BATCH
        last, waiting = passages.last_id(), passages.vectors_after(first, size)
        self._is_catching_up = last - first > _LARGEST_GAP
        try:
            for ids, vectors in islice(waiting, batches):
                progress("Indexing", min(ids[0] - 1, last) - first, last - first)
                self._home.add(ids, vectors)
                seal.count, seal.covered = seal.count + len(ids), ids[-1]
                if pacing.is_background():
                    pacing.give_way()  # No search waits for the index while it catches up.
        finally:
            self._is_catching_up = False
        if is_all := not (batches and seal.covered < last and next(waiting, None)):
            seal.covered = max(seal.covered, last)  # The last passages may have been deleted.
        seal.last_digest = (passages.digest(seal.covered) or b"").hex()
        self._write_seal(seal)
        progress("Indexing", last - first, last - first)
        return is_all

    def _write_seal(self, seal: _Seal) -> _Seal:
        """Not synced: after a power cut it cannot match files that did not reach the disk."""
        seal.stamp, seal.files = os.urandom(8).hex(), self._home.file_states(seal.files)
        self._home.seal_path.touch(PRIVATE_FILE)
        self._home.seal_path.write_text(seal.model_dump_json(), "utf-8")
        self._seal = seal
        return seal


def _read_seal(home: Home) -> _Seal | None:
    try:
        return _Seal.model_validate_json(home.seal_path.read_bytes())
    except (OSError, ValueError):
        return None


def _describes(seal: _Seal, passages: PassageTable) -> bool:
    digest = passages.digest(seal.covered)
    is_same = digest is None or digest.hex() == seal.last_digest
    return is_same and seal.covered <= passages.last_id()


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
