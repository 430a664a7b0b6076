"""Whether a text names a file, whichever of the two spells more of its path."""

import re

_NAME_CHARACTER = re.compile(r"[\w.-]", re.ASCII)
_WORD = re.compile(r"[A-Za-z][a-z\d]*(?<!file)")  # But not Makefile or LICENSE.
# A slash after no folder's name: as in ./, ~/, (/ and $ROOT/.
_START = re.compile(r"(?:^|[^\w-]|\$\w+)/$")
_LONGEST_VARIABLE = 32


def segments(path: str) -> list[str]:
    return [each for each in re.split(r"[/\\]", path.strip()) if each.strip(".")]


def names_file(text: str, path: str) -> bool:
    """Or, if `path` is a folder, anything in it. `path` is its segments, joined by slashes."""
    *folders, name = path.split("/")
    if name not in text:
        return False
    text, is_ordinary_word = text.replace("\\", "/"), bool(_WORD.fullmatch(name))
    for found in re.finditer(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)(/?)", text, re.ASCII):
        before = text[max(found.start() - len(path) - _LONGEST_VARIABLE, 0) : found.start()]
        is_path = not is_ordinary_word or found[1] or before.endswith("/")
        if is_path and _ends_in(before, folders):
            return True
    return False


def _ends_in(text: str, folders: list[str]) -> bool:
    """As far as both go."""
    for folder in reversed(folders):
        if not text.endswith("/") or _START.search(text):
            return True
        if not text.endswith(f"{folder}/"):
            return False
        text = text.removesuffix(f"{folder}/")
        if _NAME_CHARACTER.match(text[-1:]):
            return False
    return True
