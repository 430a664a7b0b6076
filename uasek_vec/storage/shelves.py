"""The folder of a project's automatic backups: making it, and what becomes of it afterwards."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from uasek_vec import times
from uasek_vec.config import Settings
from uasek_vec.files import PRIVATE_FILE, PRIVATE_FOLDER, files_under, replacing, write_text
from uasek_vec.places import SCOPE_NAME_FILE, Place, shared_folder

_ORIGIN_FILE, _GONE_FILE, _OF_A_WORKTREE = "origin.txt", "gone.txt", ".worktree"
_KEPT_SECONDS = 30 * times.DAY


def make(place: Place, settings: Settings) -> None:
    project = place.unscoped
    shelf = project.backups(settings)
    if not (shelf / _ORIGIN_FILE).exists():
        shelf.parent.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        shelf.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
        _remove_those_long_gone(shelf.parent)
        with replacing(shelf / _ORIGIN_FILE, private=True) as file:
            file.write(os.fsencode(project.folder))
        if project.kind == "project" and (shared := shared_folder(place.root)) != project.folder:
            heir = Place(place.root, shared).backups(settings)
            write_text(heir / (shelf.name + _OF_A_WORKTREE), "", private=True)
    if place.scope:
        write_text(place.backups(settings) / SCOPE_NAME_FILE, place.scope, private=True)


def identities_in(shelf: Path) -> set[str]:
    """Of the stores that it has backups of. It runs with every search."""
    try:
        names = os.listdir(shelf)  # noqa: PTH208
        if sum(_inherit(shelf / name) for name in names if name.endswith(_OF_A_WORKTREE)):
            return identities_in(shelf)
    except OSError:
        return set()
    return set(filter(str.isalnum, names))


def _inherit(note: Path) -> bool:
    """When a worktree's own store has gone, its backups become the shared store's."""
    shelf = note.parent.with_name(note.stem)
    with suppress(FileNotFoundError):
        if _origin_of(shelf).exists():
            return False
        for file in [each for each in files_under(shelf) if each.parent != shelf]:
            target = note.parent / file.relative_to(shelf)
            target.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            file.replace(target)
        shutil.rmtree(shelf)
    note.unlink(missing_ok=True)
    return True


def _remove_those_long_gone(shelves: Path) -> None:
    """Of projects whose whole folder has gone. The days count from when that is first seen."""
    for shelf in shelves.iterdir():
        with suppress(OSError):
            if _origin_of(shelf).parent.parent.exists():
                (shelf / _GONE_FILE).unlink(missing_ok=True)
            elif not (shelf / _GONE_FILE).exists():
                (shelf / _GONE_FILE).touch(PRIVATE_FILE)
            elif time.time() - (shelf / _GONE_FILE).stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(shelf)


def _origin_of(shelf: Path) -> Path:
    return Path(os.fsdecode((shelf / _ORIGIN_FILE).read_bytes()))
