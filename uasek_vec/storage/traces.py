"""Enough of a purged text to know it again, and too little to stand for it: many share a trace."""

import re
from collections.abc import Iterable

from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.meta import ERASED, MetaTable
from uasek_vec.text.passages import sentence_spans

_HEADING_END = re.compile(r":\s")
_LONGEST_HEADINGS, _LONGEST_READ, _SHORTEST_SENTENCE = 1_000, 20_000, 20


def heading_ends(content: str) -> list[int]:
    """Where the headings that an import put before a line could end."""
    return [found.end() for found in _HEADING_END.finditer(content[:_LONGEST_HEADINGS])]


def note_erased(meta: MetaTable, version: Memory, *, was_imported: bool) -> None:
    """An imported line is known under any other heading too, and by each of its sentences."""
    text, parts = version.content, [version.content]
    if was_imported or version.source.lower().endswith(".md"):
        parts += [text[end:] for end in heading_ends(text)]
    sentences = [sentence for part in parts[:4] for sentence in sentences_of(part)]
    for part in {*parts, *sentences}:
        meta.set(ERASED + _trace(part), "")


def was_erased(meta: MetaTable, texts: Iterable[str]) -> bool:
    return any(meta.get(ERASED + _trace(text)) is not None for text in texts)


def sentences_of(text: str) -> list[str]:
    sentences = (text[slice(*span)] for span in sentence_spans(text[:_LONGEST_READ]))
    return [each for each in sentences if len(each.encode()) >= _SHORTEST_SENTENCE]


def _trace(text: str) -> str:
    return content_hash(" ".join(text.split()))[:4].hex()
