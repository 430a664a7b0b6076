"""The stores that a long-lived process has open, and the thread that does their chores."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from uasek_vec import errors
from uasek_vec.capture import intake
from uasek_vec.conflicts import backlog
from uasek_vec.engine.call import Call
from uasek_vec.engine.caller import Caller
from uasek_vec.inference.download_policy import MissingModelError, downloading
from uasek_vec.pacing import give_way, paced
from uasek_vec.storage.connections import BusyError
from uasek_vec.storage.nearest import SMALL_STORE

MOST_STORES = 32
_POLL_SECONDS = 0.5
_INDEX_BATCHES = 10
_RETRY_SECONDS, _BUSY_RETRY_SECONDS = 60.0, 2.0

_Chore = Callable[[Call], bool]
"""Takes one short step, and returns False if there was nothing to do."""


@dataclass
class OpenStore:
    caller: Caller
    used_at: float = 0.0
    may_hold_files: bool = False
    due: dict[_Chore, float] = field(default_factory=dict)
    """The chores that may have something to do, each with the time before which it is to rest."""


class TendedStores:
    def __init__(self, note_failure: Callable[[str, BaseException], None]) -> None:
        self._note_failure = note_failure
        self._open: dict[Hashable, OpenStore] = {}
        self._dropped: list[OpenStore] = []
        """For the worker to close, since that may wait for its step."""
        self._changing, self._closing = threading.Lock(), threading.Event()
        self._active_at = time.monotonic()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    @contextmanager
    def using(self, wanted: Caller) -> Iterator[Caller]:
        """An open one like it, whose chores are looked at when the block ends."""
        key = wanted.place, wanted.role, wanted.settings
        with self._changing:
            if key not in self._open and len(self._open) >= MOST_STORES:
                least_used = min(self._open, key=lambda each: self._open[each].used_at)
                self._dropped.append(self._open.pop(least_used))
            opened = self._open.setdefault(key, OpenStore(wanted))
            opened.used_at, opened.may_hold_files = time.monotonic(), True
            opened.caller.engine.index.is_tended = True
        try:
            yield opened.caller
        finally:
            self._active_at = time.monotonic()
            for chore in (intake.take_step, _index, backlog.take_step, _back_up):
                opened.due.setdefault(chore, 0)

    def close(self) -> None:
        self._closing.set()
        self._worker.join()
        for opened in (*self._open.values(), *self._dropped):
            opened.caller.close()

    def _after_a_round(self) -> None:
        """For a subclass."""

    def _work(self) -> None:
        """Each chore of each store in turn gets one short step."""
        worked = False
        while not self._closing.wait(0 if worked else _POLL_SECONDS):
            worked = False
            for opened in list(self._open.values()):
                if self._closing.is_set():
                    break
                for chore in list(opened.due):
                    worked |= self._take_step(opened, chore)
            self._active_at = time.monotonic() if worked else self._active_at
            while self._dropped:
                self._dropped.pop().caller.close()
            self._after_a_round()

    def _take_step(self, opened: OpenStore, chore: _Chore) -> bool:
        if time.monotonic() < opened.due[chore]:
            return False
        del opened.due[chore]
        rest, work = _RETRY_SECONDS, f"background work in {opened.caller.place.folder}"
        try:
            with paced(background=True), downloading("never"):
                give_way()
                with opened.caller.call() as call:
                    if worked := chore(call):
                        opened.due[chore] = 0
                    return worked
        except errors.NotFoundError:  # The project has gone, and is about to be dropped.
            pass
        except (BusyError, MissingModelError):
            rest = _BUSY_RETRY_SECONDS
        except Exception as error:  # noqa: BLE001 - the other stores are still to be tended.
            self._note_failure(work, error)
        opened.due[chore] = time.monotonic() + rest
        return False


def _index(call: Call) -> bool:
    index = call.engine.index
    if is_behind := call.db.is_writable and index.is_behind(call):
        index.catch_up(call.notify, batches=_INDEX_BATCHES)
    elif call.passages.last_id() <= SMALL_STORE:
        index.close()  # Searches of so few do without it, and its memory is better spent.
    return is_behind


def _back_up(call: Call) -> bool:
    if call.engine.safe.is_due(call):
        call.engine.safe.keep(call, None)
    return False
