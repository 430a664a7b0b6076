"""Two texts as the judge reads them, in use and in training alike."""

import re
from difflib import SequenceMatcher

from uasek_vec.conflicts.judging.cues import without_now
from uasek_vec.conflicts.judging.rivals import with_kinds
from uasek_vec.records import UNSPACED
from uasek_vec.text.language import fold

Texts = tuple[str, str]
"""The older, then the newer."""
_Runs = list[tuple[str, list[str], list[str]]]

LONGEST_NOTE_BYTES = 500

_TERSE_BYTES = 140
_MARKUP = re.compile(r"^[-*+] |`|\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*")
# Each with the space before it.
_WORD = re.compile(rf" ?(?:[{UNSPACED}]|[^ {UNSPACED}]+)")
_LEAST_SHARED_BY_TWINS = 0.55
_LONGEST_SHARED, _WORDS_OF_CONTEXT = 130, 8


def are_notes(texts: Texts) -> bool:
    """Whether both are short enough to be read whole."""
    return all(map(is_note, texts))


def is_note(text: str) -> bool:
    return len(text[: LONGEST_NOTE_BYTES + 1].encode()) <= LONGEST_NOTE_BYTES


def are_terse(texts: Texts) -> bool:
    return len("".join(texts).encode()) <= _TERSE_BYTES


def as_read(older: str, newer: str, *, kinds: bool = True) -> Texts:
    """Terse texts give no hint of what a product is for, so its kind is added. In two that are
    nearly the same the judge would overlook what differs, so that is put in «marks»."""
    texts = plain(older, newer)
    if kinds and are_terse(texts):
        texts = with_kinds(*texts)
    if (runs := _aligned(texts)) is None:
        return texts
    runs = _aligned_without_now(*texts) or runs
    return (
        "".join(_shown(tag, words) for tag, words, _ in runs).strip(),
        "".join(_shown(tag, words) for tag, _, words in runs).strip(),
    )


def differences(older: str, newer: str) -> list[Texts] | None:
    """The words that each has in the other's place; or None unless they are nearly the same."""
    if (runs := _aligned(plain(older, newer))) is None:
        return None
    return [("".join(old), "".join(new)) for tag, old, new in runs if tag != "equal"]


def plain(older: str, newer: str) -> Texts:
    """Each on one line, without markup, and without the outer headings that both are under."""
    older, newer = (_MARKUP.sub("", " ".join(text.split())) for text in (older, newer))
    while " > " in older.partition(": ")[0] and newer.startswith(older.partition(" > ")[0] + " > "):
        older, newer = older.partition(" > ")[2], newer.partition(" > ")[2]
    return older, newer


def _aligned(texts: Texts) -> _Runs | None:
    ones, others = (_WORD.findall(f" {text}") for text in texts)
    matcher = SequenceMatcher(None, _bare(ones), _bare(others), autojunk=False)
    if matcher.ratio() < _LEAST_SHARED_BY_TWINS:
        return None
    return [(tag, ones[a:b], others[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]


def _aligned_without_now(older: str, newer: str) -> _Runs | None:
    """Beside a changed value, a marked «now» makes the judge take the update for an addition."""
    if without_now(older) != older or (timeless := without_now(newer)) == newer:
        return None
    runs = _aligned((older, timeless))
    return runs if runs and any(tag == "replace" for tag, _, _ in runs) else None


def _bare(words: list[str]) -> list[str]:
    """A change of accents, emphasis or punctuation is no difference."""
    return [fold(word).strip(" *_,.:;") for word in words]


def _shown(tag: str, words: list[str]) -> str:
    if tag != "equal":
        return f" «{''.join(words).strip()}»" if words else ""
    if len("".join(words)) > _LONGEST_SHARED and len(words) > 2 * _WORDS_OF_CONTEXT:
        words = [*words[:_WORDS_OF_CONTEXT], " …", *words[-_WORDS_OF_CONTEXT:]]
    return "".join(words)
