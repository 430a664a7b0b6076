"""The instruction files that a host loads by itself, whose lines are not worth offering again."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from uasek_vec.config import hosts_path
from uasek_vec.interfaces.hooks.events import Event

# In the folder where it started and in each above it, up to the root; then the user's own.
_FILES = {
    "claude-code": (
        ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md"),
        ".claude/CLAUDE.md",
    ),
    "codex": (("AGENTS.override.md", "AGENTS.md"), ".codex/AGENTS.md"),
    "gemini": (("GEMINI.md",), ".gemini/GEMINI.md"),
    "cursor": (("AGENTS.md", ".cursorrules"), ""),
}
_FOLLOW_IMPORTS = ("claude-code", "gemini")
_IMPORT = re.compile(rb"(?<!\S)@([\w./~-]+\.\w+)")
_MOST_FILES, _MOST_BYTES = 50, 100_000


def loaded_files(event: Event, root: Path) -> list[str]:
    """As an import names them: from the root if they are inside it."""
    waiting, found = list(_candidates(event, root)), list[Path]()
    while waiting and len(found) < _MOST_FILES:
        with suppress(OSError, RuntimeError):
            if (file := waiting.pop()).is_file() and (file := file.resolve()) not in found:
                found.append(file)
                waiting += _imported_by(file) if event.host in _FOLLOW_IMPORTS else ()
    return [(f.relative_to(root) if root in f.parents else f).as_posix() for f in found]


def _candidates(event: Event, root: Path) -> Iterator[Path]:
    patterns, users = _FILES.get(event.host, ((), ""))
    start = Path(os.path.realpath(event.project or root))
    for folder in [root, *(each for each in (start, *start.parents) if root in each.parents)]:
        for pattern in patterns:
            yield from folder.glob(pattern) if "*" in pattern else [folder / pattern]
    if users:
        with suppress(RuntimeError):  # The user has no home.
            yield hosts_path(users)
    if event.host == "claude-code" and (transcript := event.text("transcript_path")):
        yield Path(transcript).parent / "memory" / "MEMORY.md"


def _imported_by(file: Path) -> list[Path]:
    with file.open("rb") as opened:
        names = _IMPORT.findall(opened.read(_MOST_BYTES))
    return [file.parent / Path(name.decode()).expanduser() for name in names]
