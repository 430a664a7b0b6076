"""Cutting a memory into spans short enough for one vector to stand for each."""

import re

from uasek_vec.pacing import giving_way
from uasek_vec.records import derive_title
from uasek_vec.text.glossary import glossed

Span = tuple[int, int]

NO_SPAN = (0, 0)
"""That of a passage made from a memory's `when`, which is no part of its content."""

# In UTF-8 bytes, which makes a Chinese character weigh about what it says.
PASSAGE_BYTES = 320
_FRAGMENT_BYTES = 32  # Shorter than this, a heading or a sentence joins the next.
_LONGEST_TITLE = 120
MOST_SITUATIONS = 12

_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])[.!?]["'”’)\]]{0,3}\s(?![a-z])|[。！？；][”’）」]{0,3}|\n"""
)
_PAUSES = " ，,、/"


def sentence_spans(text: str) -> list[Span]:
    """Sentences and lines, without the space around them. A very long one comes in pieces."""
    spans: list[Span] = []
    start = 0
    for stop in giving_way([*(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]):
        while start < stop:
            cut = _cut(text, start, stop)
            if piece := text[start:cut].strip():
                first = text.index(piece[0], start)
                spans.append((first, first + len(piece)))
            start = cut
    return spans


def passage_spans(text: str) -> list[Span]:
    """Runs of whole sentences that together cover the text.

    A long text is taken a sentence at a time: one fact among others would vanish in their vector.
    """
    if (size := _size(text)) <= PASSAGE_BYTES:
        return [(0, len(text))]
    enough = _FRAGMENT_BYTES if size > 2 * PASSAGE_BYTES else PASSAGE_BYTES
    spans: list[Span] = []
    for start, stop in sentence_spans(text):
        first, last = spans[-1] if spans else (0, 0)
        if spans and _size(text[first:last]) < enough and _size(text[first:stop]) <= PASSAGE_BYTES:
            spans[-1] = (first, stop)
        else:
            spans.append((start if spans else 0, stop))
    return spans


def first_passage(text: str) -> str:
    start = text.lstrip()[: 2 * PASSAGE_BYTES]
    return start[slice(*passage_spans(start)[0])]


def passage_text(title: str, content: str, span: Span) -> str:
    """What models read of a passage. The first is headed by the title, if that adds anything."""
    text = content[slice(*span)]
    if span[0] or content.startswith(title) or title == derive_title(content):
        return glossed(text)
    return glossed(f"{title[:_LONGEST_TITLE]}\n{text}")


def situations(when: str | None) -> list[str]:
    """Each gets a passage of its own, so that a task need only be like one of them."""
    return list(map(glossed, split_situations(when)[:MOST_SITUATIONS]))


def split_situations(when: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split("[;；\n]", when or "")))))


def _cut(text: str, start: int, stop: int) -> int:
    """Where the piece that begins at `start` ends: at a pause if it must end early."""
    fitting = text[start : min(stop, start + PASSAGE_BYTES)].encode()[:PASSAGE_BYTES]
    limit = start + len(fitting.decode(errors="ignore"))
    if limit == stop:
        return stop
    pauses = (text.rfind(pause, (start + limit) // 2, limit) for pause in _PAUSES)
    return next((pause + 1 for pause in pauses if pause >= 0), limit)


def _size(text: str) -> int:
    return len(text.encode())
