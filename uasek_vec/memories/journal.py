"""Putting hits from the journal among the notes."""

from uasek_vec import times
from uasek_vec.results import Hit
from uasek_vec.text.subjectless import is_only_about_days
from uasek_vec.text.time_phrases import asked_periods

_PLACES_FOR_EACH_ENTRY = 4
# An entry has the words of a past task, and so resembles the next more than a note does.
_WORTH = 0.7
_MAY_ANSWER = 0.3  # In relevance. A task's right note is often a weak hit.


def with_journal(query: str, notes: list[Hit], entries: list[Hit], limit: int) -> list[Hit]:
    """The best note leads, unless it is far off or the question is only about some days."""
    if not entries:
        return notes
    good = [hit for hit in entries if not hit.weak]
    if asks_what_happened(query):
        return _each_once([*good, *notes, *entries])[:limit]
    near = [hit for hit in notes if not hit.weak or hit.relevance >= _MAY_ANSWER]
    few = good[: max(limit // _PLACES_FOR_EACH_ENTRY, 1)]
    rivals = [*(hit for hit in notes if not hit.weak), *few]
    rivals.sort(key=lambda hit: -hit.score * (_WORTH if hit.memory.is_journal else 1))
    return _each_once([*near[:1], *rivals, *near, *good, *notes, *entries])[:limit]


def asks_what_happened(query: str) -> bool:
    return bool(asked_periods(query, today := times.today())) and is_only_about_days(query, today)


def _each_once(hits: list[Hit]) -> list[Hit]:
    return list({hit.memory.id: hit for hit in hits}.values())
