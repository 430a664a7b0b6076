"""Where the context file is, and a forgiving look at the memories in it.

Importing the file is strict, and is done in `project/`. This only tells what would be lost if the
file were overwritten, so it also reads one that has a wrong digest or git conflict markers.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uasek_vec import limits
from uasek_vec.config import STATE_FILE
from uasek_vec.errors import InvalidInputError

CONTEXT_FILE = STATE_FILE.with_name("PROJECT_CONTEXT.json")
COMPANION_FILE = STATE_FILE.with_name("PROJECT_MEMORIES.jsonl")
ADDITIONS_FILE = STATE_FILE.with_name("PROJECT_ADDITIONS.jsonl")
ENTRY_KIND = "uasek-vec.memories"
ADDITIONS_KIND = "uasek-vec.additions"
GIT_CONFLICT = re.compile(r"^<{7}", re.MULTILINE)


def is_memories_entry(audit: Any) -> bool:
    return isinstance(audit, dict) and audit.get("kind") == ENTRY_KIND


def is_additions_entry(audit: Any) -> bool:
    return isinstance(audit, dict) and audit.get("kind") == ADDITIONS_KIND


def versions_on_file(path: Path) -> set[tuple[str, str]]:
    """The id and `updated_at` of each memory in a context file, or in a companion by itself."""
    read = _lines if path.name == COMPANION_FILE.name else _memories
    try:
        memories = read(path) if path.exists() else ()
        return {(str(memory["id"]), str(memory["updated_at"])) for memory in memories}
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InvalidInputError(f"The memories in {path} cannot be read ({cause}).") from None


def _memories(path: Path) -> Iterator[Any]:
    for side in _sides(path):
        for entry in filter(is_memories_entry, json.loads(side)["state"]["audits"]):
            if entry["version"] != 1:
                raise ValueError("they are in a version that is not known")
            yield from entry.get("memories", ())
            if companion := entry.get("companion"):
                yield from _lines(path.parent / Path(companion["file"]).name)


def _lines(path: Path) -> Iterator[Any]:
    for side in _sides(path):
        yield from map(json.loads, filter(str.strip, side.split("\n")))


def _sides(path: Path) -> list[str]:
    """The file's text; or, after a git conflict, the text with ours and the text with theirs."""
    if not path.is_file() or path.stat().st_size > limits.DOCUMENT_BYTES:
        raise ValueError(f"{path.name} is missing or too large")
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data))
    if not GIT_CONFLICT.search(text):
        return [text] if text.strip() else []
    ours, theirs, section = [], [], ">"
    for line in text.split("\n"):
        if line.startswith(("<" * 7, "|" * 7, "=" * 7, ">" * 7)):
            section = line[0]
            continue
        if section in "<>":
            ours.append(line)
        if section in "=>":
            theirs.append(line)
    return ["\n".join(ours), "\n".join(theirs)]
