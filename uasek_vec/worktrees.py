"""Which checkout of a repository has the store that all its worktrees share.

Every hook asks, so git's own small files are read, and git is not run.
"""

import os
import re
from contextlib import suppress
from pathlib import Path


def counterpart(folder: Path) -> Path:
    """The same folder in the main checkout; or in the repository itself, if that is bare."""
    if (top := _top_of(folder)) is None or (top / ".git").is_dir():
        return folder
    if (common := _common_folder(top)) is None or common == _target_of(top / ".git"):
        return folder
    return _main_checkout(common) / folder.relative_to(top)


def in_linked_worktrees(folder: Path) -> list[Path]:
    """The same folder in each, whether or not it is there."""
    top = _top_of(folder) or folder
    common, found = _common_folder(top) or top, []
    for pointer in sorted(common.glob("worktrees/*/gitdir")):
        with suppress(OSError):
            found.append(_target_of(pointer).parent / folder.relative_to(top))
    return found


def _top_of(folder: Path) -> Path | None:
    return next(
        (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None
    )


def _common_folder(top: Path) -> Path | None:
    """None if it cannot be reached, as from a container that has only the worktree."""
    own = top / ".git"
    try:
        own = own if own.is_dir() else _target_of(own)
        common = _target_of(own / "commondir") if (own / "commondir").is_file() else own
        return common if (common / "HEAD").is_file() else None
    except (OSError, ValueError):
        return None


def _main_checkout(common: Path) -> Path:
    if _common_folder(common.parent) == common:
        return common.parent
    with suppress(OSError):  # A submodule's settings name it.
        settings = os.fsdecode((common / "config").read_bytes())
        if named := re.search(r'^\s*worktree = "?(.+?)"?\s*$', settings, re.MULTILINE):
            return (common / named[1]).resolve()
    return common


def _target_of(pointer: Path) -> Path:
    written = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
    return (pointer.parent / written).resolve()
