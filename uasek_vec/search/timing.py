"""Which passages belong to the days that a query names."""

from contextlib import suppress
from datetime import datetime, time
from typing import NamedTuple

import numpy as np

from uasek_vec import times
from uasek_vec.inference.runtime import Floats
from uasek_vec.search.marks import period_marks
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.passages import Ids
from uasek_vec.text.time_phrases import Period

_DAY = times.DAY * 1e6
# People tell of things some days after they happen.
_DAYS_TO_TELL = 7
_LONG_PERIOD_DAYS = 100
_LONG_PERIOD_WEIGHT = 0.4
_MOST_YEARS = 10


class Timing(NamedTuple):
    """The scores are by passage id, from 0 to 1."""

    passages: Ids
    """Those that match well enough to be worth a search of their own."""
    within: Ids
    """Those that were saved on those very days, or speak of them."""
    saved_then: Floats
    about_then: Floats
    """Saved then or soon after, or speaking of those days."""


def match_periods(named: list[Period], catalog: Catalog) -> Timing:
    by_time, instants = catalog.snapshot.by_time
    saved, about = np.zeros((2, len(catalog.rows)), np.float32)
    within = np.zeros(len(catalog.rows), bool)
    for period in (dated for each in named for dated in _in_each_year(each, instants)):
        is_long = (period.last - period.first).days > _LONG_PERIOD_DAYS
        weight = _LONG_PERIOD_WEIGHT if is_long else 1.0
        with suppress(ValueError):  # Beyond what the platform can date.
            start = times.to_microseconds(times.to_utc(datetime.combine(period.first, time.min)))
            stop = times.to_microseconds(times.to_utc(datetime.combine(period.last, time.max)))
            edges = np.array([start, stop, stop + 3 * _DAYS_TO_TELL * _DAY], np.int64)
            first, last, latest = np.searchsorted(instants, edges)
            saved[by_time[first:last]], within[by_time[first:last]] = weight, True
            delay = np.maximum(instants[first:latest] - stop, 0) / _DAY
            ids = by_time[first:latest]
            about[ids] = np.maximum(about[ids], weight * np.exp(-delay / _DAYS_TO_TELL))
        for mark in period_marks(period):
            ids = catalog.postings(mark).passages
            about[ids], within[ids] = weight, True
    close = np.flatnonzero(about > _LONG_PERIOD_WEIGHT / 2)
    return Timing(close, np.flatnonzero(within), saved, about)


def _in_each_year(period: Period, instants: Ids) -> list[Period]:
    """ "In May" may be any May since the first memory."""
    if not period.any_year:
        return [period]
    oldest = max(times.from_microseconds(int(instants[0])).year, period.first.year - _MOST_YEARS)
    found = [period]
    for year in range(oldest, period.first.year):
        with suppress(ValueError):  # The 29th of February.
            found.append(Period(period.first.replace(year=year), period.last.replace(year=year)))
    return found
