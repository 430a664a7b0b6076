"""Instants are UTC. A date or time written without a zone is the user's own."""

import re
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from uasek_vec.errors import InvalidInputError

DAY = 86_400.0

users_zone: ContextVar[tzinfo | None] = ContextVar("users_zone", default=None)
"""Set by a process that answers for others. By default it is the process's own."""

_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> datetime:
    return datetime.now(UTC)


def today() -> date:
    return day_of(now())


def day_of(moment: datetime) -> date:
    """The user's own day."""
    try:
        return moment.astimezone(users_zone.get()).date()
    except (OverflowError, OSError, ValueError):  # At the calendar's very ends.
        return moment.date()


def to_utc(moment: datetime) -> datetime:
    try:
        return moment.replace(tzinfo=moment.tzinfo or users_zone.get()).astimezone(UTC)
    except (OverflowError, OSError) as error:
        raise ValueError(f"{moment} is out of range") from error


def to_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime:
    return _EPOCH + timedelta(microseconds=count)


def period_edge(value: str | date | None, name: str, *, end: bool) -> datetime | None:
    """An instant as it is; a bare date's first moment, or its last if `end`."""
    if value is None:
        return None
    try:
        if isinstance(value, str):
            text = value.strip()
            value = (date if _BARE_DATE.fullmatch(text) else datetime).fromisoformat(text)
        if not isinstance(value, datetime):
            value = datetime.combine(value, time.max if end else time.min)
        return to_utc(value)
    except (TypeError, ValueError):
        raise InvalidInputError(
            f"`{name}` is {value!r:.60}, which is not a date. "
            "Write it as 2026-03-10 or 2026-03-10T09:30:00+01:00."
        ) from None
