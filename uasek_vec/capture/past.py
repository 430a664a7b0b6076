"""Where the hosts keep a project's past conversations."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from uasek_vec import limits
from uasek_vec.config import hosts_path
from uasek_vec.worktrees import counterpart, in_linked_worktrees


def checkouts_of(root: Path) -> list[Path]:
    """The innermost first, since a worktree may be inside the main checkout."""
    return sorted({root, counterpart(root), *in_linked_worktrees(root)}, reverse=True)


def transcripts_of(root: Path) -> dict[Path, str]:
    """Each with the folder that its agent was started in."""
    checkouts = checkouts_of(root)
    found = [*_claude_code(checkouts), *_codex(), *_gemini(), *_cursor(checkouts)]
    return {
        file: folder for file, folder in found if any(map(Path(folder).is_relative_to, checkouts))
    }


def _claude_code(checkouts: list[Path]) -> Iterator[tuple[Path, str]]:
    projects = hosts_path(".claude/projects")
    for checkout in checkouts:
        # A subfolder's name starts with it; and so may another project's.
        start = re.sub("[^A-Za-z0-9]", "-", str(checkout))[:200]
        yield from ((file, _folder_in(file)) for file in projects.glob(f"{start}*/*.jsonl"))


def _codex() -> Iterator[tuple[Path, str]]:
    files = hosts_path(".codex").glob("*sessions/**/rollout-*.jsonl")
    return ((file, _folder_in(file)) for file in files)


def _gemini() -> Iterator[tuple[Path, str]]:
    home = hosts_path(".gemini")
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        for folder, name in json.loads((home / "projects.json").read_bytes())["projects"].items():
            yield from ((file, folder) for file in (home / "tmp" / name).glob("chats/session-*"))


def _cursor(checkouts: list[Path]) -> Iterator[tuple[Path, str]]:
    for checkout in checkouts:
        name = re.sub("[^A-Za-z0-9]+", "-", str(checkout)).strip("-")
        folder = hosts_path(".cursor/projects") / name / "agent-transcripts"
        files = [*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl")]
        yield from ((file, str(checkout)) for file in files)


def _folder_in(transcript: Path) -> str:
    with suppress(OSError), transcript.open("rb") as file:
        for line in iter(lambda: file.readline(limits.LINE_BYTES), b""):
            with suppress(ValueError, RecursionError):
                match json.loads(line) if b'"cwd"' in line else None:
                    case {"cwd": str(folder)} | {"payload": {"cwd": str(folder)}}:
                        return folder
    return ""
