"""What hooks must know from one event to the next: a small file for each conversation.

It has the ids of what was offered, and none of that text. Only while capture is on does it have
the user's words, as `words` leaves them, and only until their turn ends.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypedDict

from uasek_vec import residence
from uasek_vec.config import Settings
from uasek_vec.errors import StorageError
from uasek_vec.files import PRIVATE_FOLDER, explained, write_text
from uasek_vec.places import Place, digest

KEPT_DAYS = 30
_WAIT_SECONDS = 15


class Conversation(TypedDict, total=False):
    id: str
    host: str
    since: float
    """When the model's context began, or was last compacted."""
    known: dict[str, list[str]]
    """By agent: the keys of what it has been offered since."""
    opened: dict[str, list[str]]
    """By agent: the files whose notes have been looked up since."""
    offers: list[dict[str, Any]]
    """The latest, each with its reason."""
    is_start_due: bool
    """What is offered at a start has yet to be."""
    needed: list[str]
    """The ids that the latest prompt called for."""
    last_event: tuple[str, float]
    """A digest of it, and its time."""
    turn: dict[str, Any]
    """The one that is under way."""
    hidden: list[int]
    """Traces of its secrets and private parts, by which to know a reply that repeats one."""
    last_stop: str
    """A digest of the turn that ended last."""


class Conversations:
    def __init__(self, place: Place, settings: Settings) -> None:
        self._folder = place.agents_folder(settings) / "conversations"

    @contextmanager
    def changing(self, conversation_id: str) -> Iterator[Conversation]:
        """One process at a time: a host runs its hooks side by side."""
        path, deadline = self._file(conversation_id), time.monotonic() + _WAIT_SECONDS
        with explained(f"write in {self._folder}"):
            self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            lock = path.with_suffix(".lock").open("a")
        with lock:
            while not residence.try_to_lock(lock):
                if time.monotonic() > deadline:
                    raise StorageError("Another hook of this conversation has not finished.")
                time.sleep(0.005)
            conversation = _read(path)
            conversation["id"] = conversation_id
            try:
                yield conversation
            finally:
                with suppress(StorageError):  # At worst, something is offered again.
                    write_text(path, json.dumps(conversation), private=True, durable=False)

    def has(self, conversation_id: str) -> bool:
        return bool(_read(self._file(conversation_id)))

    def all(self) -> list[Conversation]:
        return list(filter(None, map(_read, self._folder.glob("*.json"))))

    def take_turns(
        self, idle_seconds: float = 0, but: str = ""
    ) -> Iterator[tuple[Conversation, dict[str, Any]]]:
        """Those that have had no event for so long. Each is taken out once it has been yielded."""
        for each in self.all():
            is_idle = "turn" in each and each["last_event"][1] < time.time() - idle_seconds
            if is_idle and each["id"] != but:
                with self.changing(each["id"]) as conversation:
                    yield conversation, conversation.get("turn", {})
                    conversation.pop("turn", None)

    def remove(self, conversation_id: str) -> None:
        for file in self._folder.glob(f"*{self._file(conversation_id).stem}*"):
            file.unlink(missing_ok=True)

    def remove_old(self) -> None:
        for file in self._folder.glob("*.json"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                    file.unlink()
                    file.with_suffix(".lock").unlink()

    def _file(self, conversation_id: str) -> Path:
        return self._folder / f"{digest(conversation_id)}.json"


def _read(path: Path) -> Conversation:
    with suppress(OSError, ValueError):
        found: Conversation = json.loads(path.read_bytes())
        return found
    return Conversation()
