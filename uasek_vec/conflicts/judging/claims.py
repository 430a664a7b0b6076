"""A text as the statements that it makes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from uasek_vec import pacing
from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.rivals import products_in
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import Span, sentence_spans
from uasek_vec.text.speech import without_speaker

_HEADING = re.compile(r"#{1,6}\s+(.+)|(.{1,60})[:：]")
_BULLET = re.compile(r"(?:[-*+>•]|\d{1,3}[.)])(?:\s+|$)")
_LABEL = re.compile(r"[^\W\d][\w ]{0,23}(?:: |：)")
# A line break inside a sentence: after a word or a comma, and before no capital or list marker.
_WRAP = re.compile(r"(?<=[\w,，、`)])[ \t]*\r?\n[ \t]*(?=[a-záéíóúñ`(\u4e00-\u9fff])")
_LEAST_WRAPPED_BYTES = 30
_ABBREVIATION = re.compile(
    r"\b(?:Dra?|Mrs?|Ms|Prof|Sra?|St|vs|e\.g|i\.e|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.$"
)
_LONG_TEXT = 20_000


@dataclass(frozen=True)
class Claim:
    sentence: str
    span: Span
    context: str = ""
    """Its heading, its speaker, or the sentence that its pronoun refers to."""

    @property
    def in_context(self) -> str:
        return self.context + self.sentence

    @cached_property
    def terms(self) -> frozenset[str]:
        """What it is about. A speaker's name or a single Chinese character says too little."""
        terms = passage_terms(without_speaker(self.sentence))
        return frozenset(term for term in terms if len(term) > 1 or term.isascii())

    @cached_property
    def kinds(self) -> frozenset[str]:
        """Of the products that it names."""
        return frozenset().union(*products_in(self.sentence).values())

    @cached_property
    def is_change(self) -> bool:
        return cues.tells_of_change(self.sentence)


def claims_in(text: str) -> tuple[Claim, ...]:
    """Each sentence, apart from headings and questions."""
    return _of_long_text(text) if len(text) > _LONG_TEXT else _of_short_text(text)


def _claims(text: str) -> tuple[Claim, ...]:
    claims: list[Claim] = []
    heading = label = antecedent = ""
    for start, stop, opens_line in pacing.giving_way(_sentences(text)):
        sentence = text[start:stop]
        if opens_line:
            if found := _HEADING.fullmatch(sentence):
                heading, antecedent = f"{found[1] or found[2]}: ", ""
                continue
            label = found[0] if (found := _LABEL.match(sentence)) else ""
        if antecedent and cues.opens_with_pronoun(sentence):
            claim = Claim(sentence, (start, stop), antecedent)
        else:
            claim = Claim(sentence, (start, stop), heading + ("" if opens_line else label))
            antecedent = f"{claim.in_context} "
        if not sentence.endswith(("?", "？")):
            claims.append(claim)
    return tuple(claims)


# Claims take many times the room of their text, so few long ones are kept.
_of_short_text, _of_long_text = lru_cache(128)(_claims), lru_cache(2)(_claims)


def _sentences(text: str) -> Iterator[tuple[int, int, bool]]:
    """The span of each without its bullet, and whether it is the first of its line."""
    spans: list[Span] = []
    text = _WRAP.sub(_unwrapped, text)
    for start, stop in sentence_spans(text):
        if spans and text[spans[-1][1] : start] == " " and _is_cut_short(text, spans[-1]):
            start = spans.pop()[0]
        spans.append((start, stop))
    previous_stop = 0
    for start, stop in spans:
        opens_line = not previous_stop or "\n" in text[previous_stop:start]
        if bullet := _BULLET.match(text, start, stop):
            start = bullet.end()
        if start < stop:
            previous_stop = stop
            yield start, stop, opens_line


def _unwrapped(wrap: re.Match[str]) -> str:
    """Spaces of the same length, so that spans stay true. A short line was ended on purpose."""
    line = wrap.string[max(wrap.start() - _LEAST_WRAPPED_BYTES, 0) : wrap.start()]
    is_full = len(line.rpartition("\n")[2].encode()) >= _LEAST_WRAPPED_BYTES
    return " " * len(wrap[0]) if is_full else wrap[0]


def _is_cut_short(text: str, span: Span) -> bool:
    return bool(_ABBREVIATION.search(text, max(span[0], span[1] - 6), span[1]))
