"""The journal: an entry for each finished turn that changed files."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from uasek_vec import times
from uasek_vec.capture.turns import Turn
from uasek_vec.capture.words import opening
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import archive
from uasek_vec.git import changed_between
from uasek_vec.records import CONVERSATION, Memory, count_words, derive_title, new_memory
from uasek_vec.storage.filters import ACTIVE, JOURNAL, PRIVATE, Condition
from uasek_vec.text.redaction import redact

TAG = "journal"
KEPT_DAYS, MOST_ENTRIES = 90, 1_000

_ASKED_CHARACTERS, _MOST_FILES, _MOST_AT_ONCE = 300, 12, 500
_FEWEST_WORDS = 3  # Fewer only acknowledge.
_IMPORTANCE = 0.3


def entry_for(turn: Turn) -> Memory | None:
    found = changed_between(Path(turn.checkout), turn.started, turn.ended) if turn.checkout else []
    if not (files := list(dict.fromkeys([*turn.files, *found]))):
        return None
    more = f", and {len(files) - _MOST_FILES:,} more" if len(files) > _MOST_FILES else ""
    asked = opening(turn.words, _ASKED_CHARACTERS)
    parts = {
        "Asked": asked if count_words(asked) >= _FEWEST_WORDS else "",
        "Done": turn.gist,
        "Files": redact(", ".join(files[:_MOST_FILES]))[0] + more,
    }
    lines = {label: text for label, text in parts.items() if text}
    at = datetime.fromtimestamp(turn.ended, UTC)
    return new_memory(
        {
            "content": "\n".join(f"{label}: {text}" for label, text in lines.items()),
            "title": derive_title(max(list(lines.values())[:2], key=_says_enough)),
            "store": "episodic",
            "tags": [TAG],
            "importance": _IMPORTANCE,
            "expires_at": at + timedelta(days=KEPT_DAYS),
            **captured_from(turn, at),
        }
    )


def captured_from(turn: Turn, at: datetime) -> dict[str, object]:
    """The fields that all captured memories have."""
    metadata = {CONVERSATION: turn.conversation}
    return {"private": True, "source": turn.host, "created_at": at, "metadata": metadata}


def archive_the_old(call: Call) -> int:
    """Returns how many entries were past their age, or beyond the count."""
    current = (PRIVATE, JOURNAL, ACTIVE)
    due = Condition("expires_at", "<=", times.to_microseconds(times.now()))
    old = call.memories.latest((*current, due), _MOST_AT_ONCE)
    old += call.memories.latest(current, _MOST_AT_ONCE, offset=MOST_ENTRIES)
    if ids := {each.id for each in old}:
        reason = f"The journal keeps {KEPT_DAYS} days, and {MOST_ENTRIES:,} entries."
        with call.db.write():
            for each in ids - call.memories.absent(ids):
                archive(call, each, reason)
    return len(ids)


def _says_enough(text: str) -> bool:
    return count_words(text) > _FEWEST_WORDS
