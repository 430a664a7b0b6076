"""What a query asks for: its terms, the days that it names, and whose words it is after."""

import re
from datetime import date
from typing import NamedTuple

from uasek_vec.search import marks
from uasek_vec.search.keywords import QueryTerm, query_terms
from uasek_vec.search.time_phrases import Period, periods
from uasek_vec.storage.catalog import Catalog

_ASKS_WHEN = re.compile(
    r"^\W*(?:when|cu[aá]ndo)\b|how long|(?:what|which|qu[eé]) (?:day|date|week|month|year|d[ií]a"
    r"|fecha|mes|año)\b|什么时候|何时|哪一?[天年]|多久",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b([A-Z][a-z]+)\b(['’]s\b)?")
_MOST_PERIODS = 4
# A name that opens this share of all passages says next to nothing about which one is meant.
_EVER_PRESENT = 0.2


class ParsedQuery(NamedTuple):
    text: str
    to_embed: str
    terms: list[QueryTerm]
    periods: list[Period]
    asks_when: bool
    speaker: str | None
    """The mark of the one speaker that it names, if it names just one."""


def parse_query(text: str, catalog: Catalog, today: date) -> ParsedQuery:
    terms = query_terms(text)
    is_chat = len(catalog.postings(marks.SPOKEN).passages) > 0
    speakers = set(filter(None, (_as_speaker(term, catalog) for term in terms if is_chat)))
    return ParsedQuery(
        text=text,
        to_embed=_in_first_person(text, catalog) if speakers else text,
        terms=terms,
        periods=periods(text, today)[:_MOST_PERIODS],
        asks_when=bool(_ASKS_WHEN.search(text)),
        speaker=speakers.pop() if len(speakers) == 1 else None,
    )


def _as_speaker(term: QueryTerm, catalog: Catalog, least: float = 1) -> str | None:
    spelt = map(marks.speaker_mark, term.spellings)
    return next((mark for mark in spelt if len(catalog.postings(mark).passages) >= least), None)


def _in_first_person(text: str, catalog: Catalog) -> str:
    """ "Where does Ada live?" is nearer to what Ada said as "Where does I live?"."""

    def replace(name: re.Match[str]) -> str:
        least = _EVER_PRESENT * catalog.size
        if any(_as_speaker(term, catalog, least) for term in query_terms(name[1])):
            return "my" if name[2] else "I"
        return name[0]

    return _NAME.sub(replace, text)
