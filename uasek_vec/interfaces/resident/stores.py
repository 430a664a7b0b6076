"""The stores that the resident process has open: answering for them, and knowing when to end."""

import json
import time
from collections.abc import Callable
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any

from dateutil import tz

from uasek_vec import errors, residence, times
from uasek_vec.config import Settings
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.operations import Request, perform
from uasek_vec.files import file_id
from uasek_vec.inference.download_policy import downloading
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.models import unload_idle
from uasek_vec.interfaces.tending import TendedStores
from uasek_vec.places import Place
from uasek_vec.storage.connections import BusyError
from uasek_vec.store import MemoryStore

_MODEL_IDLE_SECONDS = _FILES_IDLE_SECONDS = 60


class Stores(TendedStores):
    def __init__(self) -> None:
        self._has_had_any = False
        super().__init__(residence.note_failure)

    def answer(self, message: dict[str, Any], before_commit: Callable[[], object]) -> str | None:
        """None to hang up. That, or declining, leaves to the client what it may do better, as
        from another sandbox."""
        root, folder, kind, scope = message["place"]
        settings, name = Settings(*message["settings"]), message["operation"]
        database, seen_as = message["file"]
        is_same_file = list(file_id(Path(database)) or ()) == seen_as
        if not (is_same_file and _has_models_for(name, Path(settings.models))):
            return '{"declined": true}'
        place = Place(Path(root), Path(folder), kind, scope)
        wanted = Caller(place, message["role"], settings, reads_personal=True)
        times.users_zone.set(_zone(*message["zone"]))  # For this thread, which ends with it.
        request, arguments = Request(message["request"], before_commit), message["arguments"]
        try:
            with self.using(wanted) as caller, downloading("never"):
                self._has_had_any = True
                result = (
                    perform(MemoryStore._of(caller), name, arguments, request) if name else "{}"
                )
        except errors.UasekError as error:
            if isinstance(error, errors.StorageError) and not isinstance(error, BusyError):
                return None
            kind = next(k for k in type(error).__mro__ if k.__module__ == errors.__name__)
            return json.dumps({"error": kind.__name__, "message": str(error)})
        return f'{{"result": {result}}}'

    def reason_to_end(self, idle_seconds: float) -> str | None:
        with self._changing:
            for key, opened in list(self._open.items()):
                if not (opened.caller.engine.path.exists() or opened.caller.sees_personal):
                    self._dropped.append(self._open.pop(key))
            if self._has_had_any and not self._open:
                return "its stores have gone"
        return "it was idle" if time.monotonic() > self._active_at + idle_seconds else None

    def _after_a_round(self) -> None:
        unload_idle(_MODEL_IDLE_SECONDS)
        if residence.uses_port():
            self._let_go_of_files()

    def _let_go_of_files(self) -> None:
        """Windows cannot move or delete a project while a file in it is open."""
        for opened in list(self._open.values()):
            is_idle = not opened.due and time.monotonic() > opened.used_at + _FILES_IDLE_SECONDS
            if opened.may_hold_files and is_idle:
                opened.may_hold_files = False
                opened.caller.close()  # Its next use opens it again.


def _has_models_for(operation: str | None, models: Path) -> bool:
    """Downloading is the client's, which has the user's terminal and network settings."""
    only_embeds = operation in ("recall", "capture.status", None)
    needed = [manifest()["embedder"]] if only_embeds else manifest().values()
    return all(spec.is_in(models) for spec in needed)


def _zone(name: str | None, offset_seconds: int) -> tzinfo:
    """The client's. One that is not known by that name here is taken as a fixed offset."""
    offset = timedelta(seconds=offset_seconds)
    zone = tz.gettz(name) if name else tz.tzlocal()
    return zone if zone and times.now().astimezone(zone).utcoffset() == offset else timezone(offset)
