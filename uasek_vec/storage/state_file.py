"""`project-memory/state.json`: read as people leave it, and changed together with the database."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Any

from uasek_vec import limits, times
from uasek_vec.config import STATE_FILE
from uasek_vec.errors import InvalidInputError
from uasek_vec.files import file_signature, replacing, write_text
from uasek_vec.places import Place
from uasek_vec.records import Memory, derive_title
from uasek_vec.storage.database import Database
from uasek_vec.storage.meta import STAGED_OVER, STAGED_STATE, MetaTable

_TEXT_KINDS = {
    "decisions": "decision",
    "known_issues": "issue",
    "technical_debt": "debt",
    "next_actions": "next_action",
}


class StateFile:
    def __init__(self, place: Place, database: Database) -> None:
        self.path = place.root / STATE_FILE
        self._staged, self._over = STAGED_STATE + place.worktree, STAGED_OVER + place.worktree
        self._db, self._meta = database, MetaTable(database)

    def stage(self, text: str) -> None:
        """Inside a write transaction: the file is to hold `text` if that commits."""
        self._meta.set(self._staged, text)
        self._meta.set(self._over, self._digest())

    def staged(self) -> str | None:
        return self._meta.get(self._staged)

    def finish(self) -> None:
        """Write what was staged. Call it after the commit, and before reading in case of a kill."""
        if self.staged() is None:
            return
        with self._db.write(at_once=True):
            if (text := self.staged()) is not None:
                expected = (None, self._meta.get(self._over), _short_hash(text.encode()))
                if (found := self._digest()) not in expected:
                    # It was edited or pulled between the kill and now.
                    with replacing(self.path.with_name(f"state.displaced-{found}.json")) as copy:
                        copy.write(self.path.read_bytes())
                write_text(self.path, text)
                self._meta.set(self._staged, None)
                self._meta.set(self._over, None)

    def displaced(self) -> list[Path]:
        """Edits that `finish` set aside."""
        return sorted(self.path.parent.glob("state.displaced-*.json"))

    def signature(self) -> str | None:
        return file_signature(self.path)

    def searchable_items(self) -> list[Memory]:
        """Its decisions, tasks, issues, debt and next actions, in the shape of memories."""
        if not self.path.exists():
            return []
        try:
            if self.path.stat().st_size > limits.DOCUMENT_BYTES:
                raise ValueError("it is too large")
            state = json.loads(self.path.read_bytes())
            changed = _updated_at(state, self.path)
            items = [
                _item(kind, _short_hash(text.encode()), text, changed)
                for key, kind in _TEXT_KINDS.items()
                for text in _listed(state, key)
                if text.strip()
            ]
            items += [
                _item("task", t["id"], _task_text(t), changed) for t in _listed(state, "tasks")
            ]
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InvalidInputError(
                f"{self.path} cannot be read ({error}). Fix it; `uasek-vec doctor` says where."
            ) from error
        return list({item.id: item for item in items}.values())

    def _digest(self) -> str | None:
        return _short_hash(self.path.read_bytes()) if self.path.exists() else None


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def _listed(state: Any, key: str) -> list[Any]:
    items = state.get(key, [])
    if not isinstance(items, list):
        raise TypeError(f"`{key}` is not a list")
    return items


def _updated_at(state: Any, path: Path) -> datetime:
    """The file says it in whole seconds, and a memory may have been saved within that second."""
    written = times.from_microseconds(path.stat().st_mtime_ns // 1000)
    try:
        said = times.to_utc(datetime.fromisoformat(state["updated_at"]))
    except (KeyError, TypeError, ValueError):
        return times.now()
    return written if 0 < (written - said).total_seconds() < 2 else said


def _task_text(task: Any) -> str:
    return f"{task['title']}\n{task['acceptance']}\n{task['id']}, {task['status']}, {task['agent']}"


def _item(kind: str, key: str, text: str, changed: datetime) -> Memory:
    return Memory(
        id=f"{kind}:{key}",
        kind=kind,
        title=derive_title(text),
        content=text,
        tags=["project", kind],
        source=STATE_FILE.as_posix(),
        created_at=changed,
        updated_at=changed,
        last_accessed_at=changed,
    )
