"""What a query asks for: its terms, the days that it names, and whose words it is after."""

import math
import re
from datetime import date
from typing import NamedTuple

from uasek_vec.search import marks
from uasek_vec.storage.catalog import Catalog
from uasek_vec.text.keywords import QueryTerm, query_terms
from uasek_vec.text.passages import sentence_spans
from uasek_vec.text.subjectless import is_only_about_days
from uasek_vec.text.time_phrases import Period, asked_periods

_ASKS_WHEN = re.compile(
    r"^\W*(?:when|cu[aá]ndo)\b|how long|(?:what|which|qu[eé]) (?:day|date|week|month|year|d[ií]a"
    r"|fecha|mes|año)\b|什么时候|何时|哪一?[天年]|多久",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"\?(?:\s|$)|？|^¿|^(?:wh(?:at|ich|o[ms]?e?|en|ere|y)|how|qué|quién|cuál|cuándo|dónde|cómo)\b"
    r"|什么|哪|谁|怎么|如何|多少|吗$",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b([A-Z][a-z]+)\b(['’]s\b)?")
_MOST_PERIODS = 4
_BRIEF_BYTES, _MOST_TIMES_BRIEF = 100, 7
# A name that opens this share of all passages says next to nothing about which one is meant.
_EVER_PRESENT = 0.2


class ParsedQuery(NamedTuple):
    to_embed: str
    terms: list[QueryTerm]
    lengthiness: float
    """0 for a question of one line; towards 2 for a report, or something pasted."""
    opening_terms: list[QueryTerm]
    """Of a lengthy query's first sentence, which usually names its subject."""
    periods: list[Period]
    is_only_period: bool
    """Like "what did we work on yesterday?", it names days and no subject."""
    asks_when: bool
    speaker: str | None
    """The mark of the one speaker that it names, if it names just one."""


def parse_query(text: str, catalog: Catalog, today: date) -> ParsedQuery:
    terms, speakers, to_embed = query_terms(text), set(), text
    if catalog.having(marks.SPOKEN).any():
        names = {name: query_terms(name) for name, _ in _NAME.findall(text)}
        # Where nothing is capitalised, any word may be a name.
        suspects = [term for found in names.values() for term in found] or terms
        speakers = {mark for term in suspects if (mark := _as_speaker(term, catalog))}
        least = _EVER_PRESENT * catalog.size
        ever_present = {
            name for name, found in names.items() if found and _as_speaker(found[0], catalog, least)
        }
        to_embed = _in_first_person(text, ever_present)
    named = asked_periods(text, today)[:_MOST_PERIODS]
    lengthiness = math.log(min(max(len(text.encode()) / _BRIEF_BYTES, 1), _MOST_TIMES_BRIEF))
    opening = sentence_spans(text)[:1] if lengthiness else []
    return ParsedQuery(
        to_embed=to_embed,
        terms=terms,
        lengthiness=lengthiness,
        opening_terms=[term for span in opening for term in query_terms(text[slice(*span)])],
        periods=named,
        is_only_period=bool(named) and is_only_about_days(text, today),
        asks_when=bool(_ASKS_WHEN.search(text)),
        speaker=speakers.pop() if len(speakers) == 1 else None,
    )


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text.strip()))


def _as_speaker(term: QueryTerm, catalog: Catalog, least: float = 1) -> str | None:
    """A label such as "Staging: " has the mark too, but opens no turns of a conversation."""
    for mark in map(marks.speaker_mark, term.spellings):
        opened = catalog.postings(mark).passages
        if len(opened) >= least and catalog.snapshot.runs.is_talk[opened].mean() > 0.5:
            return mark
    return None


def _in_first_person(text: str, names: set[str]) -> str:
    """What Ada said is nearer to "What is my job?" than to "What is Ada's job?"."""
    return _NAME.sub(lambda n: n[0] if n[1] not in names else "my" if n[2] else "I", text)
