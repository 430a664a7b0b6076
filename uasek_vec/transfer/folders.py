"""Which files of a folder are read."""

import os
from collections.abc import Iterator
from pathlib import Path

from uasek_vec.files import explained
from uasek_vec.transfer.formats import SUFFIXES
from uasek_vec.transfer.report import Report
from uasek_vec.transfer.source import printable

NOT_MEMORIES = "file that holds no memories in a known format"

_AGENTS_FOLDERS = {".claude", ".cursor"}
_OPENCLAW_OWN = {"AGENTS.md", "SOUL.md", "TOOLS.md", "DREAMS.md"}


def files_in(folder: Path, report: Report) -> list[Path]:
    """By name before folder, which is the order of daily notes and of our own export."""
    with explained(f"read {folder}"):
        return sorted(_walk(folder, report), key=lambda path: (path.name, path))


def _walk(folder: Path, report: Report) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        with explained(f"read {error.filename}"):
            raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = filter(_is_wanted, sorted(folders))
        is_openclaw = "SOUL.md" in names and "memory" in folders
        for name in filter(_is_wanted, sorted(names)):
            path = Path(parent, name)
            if path.suffix.lower() not in SUFFIXES or not path.is_file():
                reason = NOT_MEMORIES
            elif path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                reason = "link to a file outside the folder"
            elif is_openclaw and name in _OPENCLAW_OWN:
                reason = "OpenClaw's instructions or diary"
            else:
                yield path
                continue
            report.skip(reason, printable(str(path)))


def _is_wanted(name: str) -> bool:
    return name in _AGENTS_FOLDERS or not (name.startswith(".") or name == "node_modules")
