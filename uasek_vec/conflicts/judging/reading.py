"""Two texts as the judge reads them, in use and in training alike."""

import re
from difflib import SequenceMatcher

from uasek_vec.conflicts.judging.rivals import with_kinds
from uasek_vec.records import UNSPACED

Texts = tuple[str, str]
"""The older, then the newer."""

LONGEST_NOTE_BYTES = 500

_TERSE_BYTES = 140
_MARKUP = re.compile(r"^[-*+] |`|\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*")
# Each with the space before it.
_WORD = re.compile(rf" ?(?:[{UNSPACED}]|[^ {UNSPACED}]+)")
_LEAST_SHARED_BY_TWINS = 0.55
_LONGEST_SHARED, _WORDS_OF_CONTEXT = 130, 8


def are_notes(texts: Texts) -> bool:
    """Whether both are short enough to be read whole."""
    return all(len(text[: LONGEST_NOTE_BYTES + 1].encode()) <= LONGEST_NOTE_BYTES for text in texts)


def as_read(older: str, newer: str, *, kinds: bool = True) -> Texts:
    """Terse texts give no hint of what a product is for, so its kind is added. In two that are
    nearly the same the judge would overlook what differs, so that is put in «marks»."""
    texts = plain(older, newer)
    if kinds and len("".join(texts).encode()) <= _TERSE_BYTES:
        texts = with_kinds(*texts)
    ones, others = (_WORD.findall(f" {text}") for text in texts)
    matcher = SequenceMatcher(None, ones, others, autojunk=False)
    if matcher.ratio() < _LEAST_SHARED_BY_TWINS:
        return texts
    runs = [(tag, ones[a:b], others[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]
    return (
        "".join(_shown(tag, words) for tag, words, _ in runs).strip(),
        "".join(_shown(tag, words) for tag, _, words in runs).strip(),
    )


def plain(older: str, newer: str) -> Texts:
    """Each on one line, without markup, and without the outer headings that both are under."""
    older, newer = (_MARKUP.sub("", " ".join(text.split())) for text in (older, newer))
    while " > " in older.partition(": ")[0] and newer.startswith(older.partition(" > ")[0] + " > "):
        older, newer = older.partition(" > ")[2], newer.partition(" > ")[2]
    return older, newer


def _shown(tag: str, words: list[str]) -> str:
    if tag != "equal":
        return f" «{''.join(words).strip()}»" if words else ""
    if len("".join(words)) > _LONGEST_SHARED and len(words) > 2 * _WORDS_OF_CONTEXT:
        words = [*words[:_WORDS_OF_CONTEXT], " …", *words[-_WORDS_OF_CONTEXT:]]
    return "".join(words)
