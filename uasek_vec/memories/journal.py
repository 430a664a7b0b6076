"""Putting hits from the journal among the notes."""

from uasek_vec import times
from uasek_vec.results import Hit
from uasek_vec.text.subjectless import is_only_about_days
from uasek_vec.text.time_phrases import asked_periods

_PLACES_FOR_EACH_ENTRY = 3
# An entry has the words of a past task, and so resembles the next more than a note does.
_WORTH = 0.7


def with_journal(query: str, notes: list[Hit], entries: list[Hit], limit: int) -> list[Hit]:
    """A note that answers comes first, unless the question is only about some days."""
    if not entries:
        return notes
    good = [hit for hit in entries if not hit.weak]
    if asks_what_happened(query):
        return _each_once([*good, *notes, *entries])[:limit]
    answers, others = [hit for hit in notes if not hit.weak], [hit for hit in notes if hit.weak]
    rivals = [*answers[1:], *good[: max(limit // _PLACES_FOR_EACH_ENTRY, 1)]]
    rivals.sort(key=lambda hit: -hit.score * (_WORTH if hit.memory.is_journal else 1))
    return _each_once([*answers[:1], *rivals, *good, *others, *entries])[:limit]


def asks_what_happened(query: str) -> bool:
    return bool(asked_periods(query, today := times.today())) and is_only_about_days(query, today)


def _each_once(hits: list[Hit]) -> list[Hit]:
    return list({hit.memory.id: hit for hit in hits}.values())
