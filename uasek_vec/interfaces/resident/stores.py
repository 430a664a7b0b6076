"""The stores that the resident process has open: answering for them, and tending them."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any

from dateutil import tz

from uasek_vec import errors, residence, times
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, Role, Settings
from uasek_vec.conflicts import backlog
from uasek_vec.engine.call import Call
from uasek_vec.engine.operations import Request, perform
from uasek_vec.files import file_id
from uasek_vec.inference.download_policy import MissingModelError, downloading
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.models import unload_idle
from uasek_vec.pacing import give_way, paced
from uasek_vec.storage.connections import BusyError
from uasek_vec.storage.nearest import SMALL_STORE
from uasek_vec.store import MemoryStore

MOST_STORES = 32

_MODEL_IDLE_SECONDS = _FILES_IDLE_SECONDS = 60
_POLL_SECONDS = 0.5
_INDEX_BATCHES = 10
_RETRY_SECONDS, _BUSY_RETRY_SECONDS = 60.0, 2.0


_Chore = Callable[[Call], bool]
"""Takes one short step, and returns False if there was nothing to do."""


@dataclass
class _Open:
    store: MemoryStore
    used_at: float = 0.0
    due: dict[_Chore, float] = field(default_factory=dict)
    """The chores that may have something to do, each with the time before which it is to rest."""


class Stores:
    def __init__(self) -> None:
        self._open: dict[tuple[Path, Role, Settings], _Open] = {}
        self._dropped: list[_Open] = []
        """For the worker to close, since that may wait for its step."""
        self._changing, self._closing = threading.Lock(), threading.Event()
        self._active_at, self._has_had_any = time.monotonic(), False
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def answer(self, message: dict[str, Any], before_commit: Callable[[], object]) -> str | None:
        """It declines what the client may do better, as from another sandbox; or gives it up."""
        root = Path(message["root"])
        settings, name = Settings(*message["settings"]), message["operation"]
        is_same_file = list(file_id(root / MEMORY_FOLDER / DATABASE_FILE) or ()) == message["file"]
        if not (is_same_file and _has_models_for(name, Path(settings.models))):
            return '{"declined": true}'
        opened = self._opened(root, message["role"], settings)
        times.users_zone.set(_zone(*message["zone"]))  # For this thread, which ends with it.
        request, arguments = Request(message["request"], before_commit), message["arguments"]
        try:
            with downloading("never"):
                result = perform(opened.store, name, arguments, request) if name else "{}"
        except errors.UasekError as error:
            if isinstance(error, errors.StorageError) and not isinstance(error, BusyError):
                return None
            kind = next(k for k in type(error).__mro__ if k.__module__ == errors.__name__)
            return json.dumps({"error": kind.__name__, "message": str(error)})
        finally:
            self._active_at = time.monotonic()
            for chore in (_index, backlog.take_step):
                opened.due.setdefault(chore, 0)
        return f'{{"result": {result}}}'

    def reason_to_end(self, idle_seconds: float) -> str | None:
        with self._changing:
            for key, opened in list(self._open.items()):
                if not opened.store._caller.engine.path.exists():
                    self._dropped.append(self._open.pop(key))
            if self._has_had_any and not self._open:
                return "its stores have gone"
        return "it was idle" if time.monotonic() > self._active_at + idle_seconds else None

    def close(self) -> None:
        self._closing.set()
        self._worker.join()
        for opened in (*self._open.values(), *self._dropped):
            opened.store.close()

    def _opened(self, root: Path, role: Role, settings: Settings) -> _Open:
        with self._changing:
            if (opened := self._open.get((root, role, settings))) is None:
                if len(self._open) >= MOST_STORES:
                    least_used = min(self._open, key=lambda key: self._open[key].used_at)
                    self._dropped.append(self._open.pop(least_used))
                opened = _Open(MemoryStore(root, role=role, settings=settings))
                opened.store._caller.engine.index.is_tended = True
                self._open[root, role, settings], self._has_had_any = opened, True
            opened.used_at = time.monotonic()
            return opened

    def _work(self) -> None:
        """Each chore of each store in turn gets one short step."""
        worked = False
        while not self._closing.wait(0 if worked else _POLL_SECONDS):
            chores = [(each, chore) for each in list(self._open.values()) for chore in [*each.due]]
            if worked := bool(sum(_take_step(*each) for each in chores)):
                self._active_at = time.monotonic()
            while self._dropped:
                self._dropped.pop().store.close()
            unload_idle(_MODEL_IDLE_SECONDS)
            if residence.uses_port():
                self._let_go_of_files()

    def _let_go_of_files(self) -> None:
        """Windows cannot move or delete a project while a file in it is open."""
        for opened in list(self._open.values()):
            if not opened.due and 0 < opened.used_at < time.monotonic() - _FILES_IDLE_SECONDS:
                opened.used_at = 0
                opened.store.close()  # Its next use opens it again.


def _has_models_for(operation: str | None, models: Path) -> bool:
    """Downloading is the client's, which has the user's terminal and network settings."""
    needed = [manifest()["embedder"]] if operation in ("recall", None) else manifest().values()
    return all(spec.is_in(models) for spec in needed)


def _take_step(opened: _Open, chore: _Chore) -> bool:
    if time.monotonic() < opened.due[chore]:
        return False
    del opened.due[chore]
    rest, work = _RETRY_SECONDS, f"background work in {opened.store.root}"
    try:
        with paced(background=True), downloading("never"):
            give_way()
            with opened.store._caller.call() as call:
                if worked := chore(call):
                    opened.due[chore] = 0
                return worked
    except errors.NotFoundError:  # The project has gone, and is about to be dropped.
        pass
    except (BusyError, MissingModelError):
        rest = _BUSY_RETRY_SECONDS
    except Exception as error:  # noqa: BLE001 - the other stores are still to be tended.
        residence.note_failure(work, error)
    opened.due[chore] = time.monotonic() + rest
    return False


def _index(call: Call) -> bool:
    index = call.engine.index
    if is_behind := call.db.is_writable and index.is_behind(call):
        index.catch_up(call.notify, batches=_INDEX_BATCHES)
    elif call.passages.last_id() <= SMALL_STORE:
        index.close()  # Searches of so few do without it, and its memory is better spent.
    return is_behind


def _zone(name: str | None, offset_seconds: int) -> tzinfo:
    """The client's. One that is not known by that name here is taken as a fixed offset."""
    offset = timedelta(seconds=offset_seconds)
    zone = tz.gettz(name) if name else tz.tzlocal()
    return zone if zone and times.now().astimezone(zone).utcoffset() == offset else timezone(offset)
