"""The project's files that a memory names, and which of them have gone."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from uasek_vec.engine.call import Call
from uasek_vec.git import history_of
from uasek_vec.records import content_hash
from uasek_vec.storage.meta import CITED

_LONGEST_READ = 20_000
_MOST_CITED, _MOST_MISSING = 100, 10
# Chinese has no spaces around a path, and a path may be in Chinese: so both ways are tried.
_WORDS = [re.compile(r"[\w.@+/~-]++", flags) for flags in (re.ASCII, re.UNICODE)]
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_PATH_LIKE = re.compile(r"\w/|\.[^\W\d]")


def paths_in(text: str, root: Path) -> list[str]:
    """What could be a path from the root, or the end of one."""
    text = text[:_LONGEST_READ].replace(f"{root}{os.sep}", "").replace("\\", "/")
    if not _PATH_LIKE.search(text) and "`" not in text:
        return []
    words = (word.rstrip(".") for pattern in _WORDS for word in pattern.findall(text))
    quoted = (each for each in _QUOTED.findall(text) if not each.isalpha() or not each.islower())
    named = (each.removeprefix("./") for each in [*filter(_PATH_LIKE.search, words), *quoted])
    inside = (each.rstrip("/") for each in named if each[:1] not in "/~" and ".." not in each)
    return [each for each in dict.fromkeys(inside) if each.isprintable()][:_MOST_CITED]


def note_cited_files(call: Call, texts: Iterable[str]) -> None:
    """Inside a write. Without git, nothing else would tell that the project ever had them."""
    for text in texts if call.sees_files else ():
        for path in paths_in(text, call.root):
            if os.path.lexists(call.root / path):
                call.meta.set(_key(path), "")


def missing_from(call: Call, text: str) -> dict[str, str | None]:
    """The files and folders that `text` names and that have gone, each with any new path."""
    history, missing = history_of(call.root), dict[str, str | None]()
    for named in paths_in(text, call.root) if call.sees_files else ():
        if len(missing) == _MOST_MISSING:
            break
        if os.path.lexists(call.root / named):
            continue
        paths = history.paths_ending_in(named)
        if named in paths or call.meta.get(_key(named)) is not None:
            paths = [named]
        elif any(os.path.lexists(call.root / path) for path in paths):
            continue
        is_whole = paths == [named] and "/" in named
        if not paths or any(map(history.is_elsewhere, paths)):
            continue
        # A bare name still holds if its file has only moved.
        if is_whole or not history.has_uncommitted(named):
            missing[named] = history.new_path(paths[0]) if len(paths) == 1 else None
    folders = {folder.as_posix() for path in missing for folder in Path(path).parents}
    return {path: new for path, new in missing.items() if path not in folders}


def _key(path: str) -> str:
    """A digest, so that no part of a purged text stays."""
    return CITED + content_hash(path)[:8].hex()
