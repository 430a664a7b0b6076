"""Facts about a passage that are indexed beside its terms. No word can start with their `@`."""

import re
from datetime import date, timedelta

from uasek_vec import times
from uasek_vec.records import Memory
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.time_phrases import Period, periods

ASKS = "@asks"
DATED = "@dated"
SPOKEN = "@spoken"

_SPEAKER = re.compile(r"([^\W\d_][\w .'-]{0,30}?)(?:: |：)")
_LONGEST_IN_DAYS = 14
_LONGEST_IN_MONTHS = 366
_MOST_PERIODS = 4


def speaker_mark(name_term: str) -> str:
    return f"@by:{name_term}"


def period_marks(period: Period) -> list[str]:
    """Its days if it is short, else its months."""
    length = (period.last - period.first).days + 1
    if length > _LONGEST_IN_MONTHS:
        return []
    days = [period.first + timedelta(offset) for offset in range(length)]
    if length <= _LONGEST_IN_DAYS:
        return [f"@on:{day}" for day in days]
    return list(dict.fromkeys(map(_month_mark, days)))


def passage_marks(memory: Memory, text: str) -> list[str]:
    """Whether it asks something, who is speaking, and which days it speaks of."""
    marks = [ASKS] if "?" in text or "？" in text else []
    label = _SPEAKER.match(memory.content) if memory.store == "episodic" else None
    if label and label[1].count(" ") < 3 and (name := passage_terms(label[1])):
        marks += [SPOKEN, *map(speaker_mark, name[:1])]
    for period in periods(text, times.day_of(memory.created_at))[:_MOST_PERIODS]:
        marks.append(DATED)
        if (period.last - period.first).days <= 31:
            marks += [_month_mark(period.first), *period_marks(period)]
    return list(dict.fromkeys(marks))


def _month_mark(day: date) -> str:
    return f"@in:{day:%Y-%m}"
