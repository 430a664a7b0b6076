"""Dates as people and programs write them. One that could be two days is never guessed."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from uasek_vec.errors import InvalidInputError
from uasek_vec.text.time_phrases import MONTHS

DateOrder = Literal["dmy", "mdy"]

_LONGEST = 100
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_SPREADSHEET_DAYS = range(20_000, 80_000)  # 1954 to 2119.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# In a column of dates these can only be months. In running text, "ago" is not.
_MONTHS = MONTHS | {"ene": 1, "abr": 4, "ago": 8, "setiembre": 9, "dic": 12}
_RESPELLINGS = {
    r"\([^()]*\)$|\[[^][]*\]$": "",  # A zone's name, after its offset.
    r"(?:gmt|utc) ?(?=[-+]\d)": " ",  # dateutil would turn the sign around.
    r"(?:星期|周)[一二三四五六日天]": " ",
    r"(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?[日号]?": r"\1-\2-\3 ",
    r"(\d+)[时点](\d+)分?(?:(\d+)秒)?": r"\1h\2m0\3s",
    r"上午 ?([\d:hms]+)": r"\1 am",
    r"(?:下午|晚上) ?([\d:hms]+)": r"\1 pm",
    r"\b([ap])\. ?m\.": r"\1m",
    r"\b(?:del?|a las?|lunes|martes|mi[eé]rcoles|jueves|viernes|s[aá]bado|domingo)\b": " ",
}
# Only names that mean one offset: CST, IST and BST each mean several.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "JST": 9}


class Dates:
    """Reads the dates of one file. `others` gives them all, if one has to be settled by them."""

    def __init__(self, order: DateOrder | None, others: Callable[[], Iterable[object]]) -> None:
        self._order, self._others = order, others

    def read(self, value: object) -> datetime:
        """Without a zone, it is the user's own time."""
        if isinstance(value, datetime):
            return value
        text = str(value).strip() if isinstance(value, str | int | float) else ""
        if not 0 < len(text) <= _LONGEST:
            raise InvalidInputError("is not a date. Write it as 2026-03-10T09:30:00+01:00.")
        try:
            if _NUMBER.fullmatch(text):
                return _from_number(text)
            with suppress(ValueError):
                return datetime.fromisoformat(text)
            text = unicodedata.normalize("NFKC", text)
            return _from_words(_YEAR_LAST.sub(self._year_first, text, count=1))
        except InvalidInputError:
            raise
        except (ValueError, ArithmeticError, OSError):
            raise InvalidInputError(
                f"is {value!r}, which is not a whole date, or has an unknown zone. "
                "Write it as 2026-03-10 or 2026-03-10T09:30:00+01:00."
            ) from None

    def _year_first(self, date: re.Match[str]) -> str:
        first, _, second, year = date.groups()
        order = self._order or _evident_order(date)
        if order is None and int(first) != int(second):
            order = self._order = self._order_of_others(date[0])
        day, month = (first, second) if order == "dmy" else (second, first)
        if int(month) > 12 >= int(day):
            raise InvalidInputError(f"is {date[0]!r}, which does not fit --date-order {order}.")
        century = "" if len(year) == 4 else "20" if int(year) < 70 else "19"
        return f"{century}{year}-{month}-{day}"

    def _order_of_others(self, doubtful: str) -> DateOrder:
        texts = (text[:_LONGEST] for text in self._others() if isinstance(text, str))
        orders = {_evident_order(date) for text in texts if (date := _YEAR_LAST.search(text))}
        settled = [order for order in orders if order]
        if len(settled) != 1:
            raise InvalidInputError(
                f"is {doubtful!r}, which is ambiguous: the day or the month could come first. "
                "Say which, with --date-order dmy or --date-order mdy."
            )
        return settled[0]


def _evident_order(date: re.Match[str]) -> DateOrder | None:
    first, separator, second, _ = date.groups()
    if int(second) > 12:
        return "mdy"
    # No country that writes dots puts the month first.
    return "dmy" if int(first) > 12 or separator == "." else None


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in (8, 14):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    number = float(text.replace(",", "."))
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if number < 1e8:
        raise ValueError("too small to be Unix time")
    while number > 1e11:  # Milliseconds, or finer.
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _from_words(text: str) -> datetime:
    from dateutil import parser  # Slow to import, and ISO dates do without it.

    for pattern, replacement in _RESPELLINGS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    english = {name: parser.parserinfo.MONTHS[number - 1][0] for name, number in _MONTHS.items()}
    text = re.sub(r"\w+", lambda word: english.get(word[0].lower(), word[0]), text)
    # A missing year, month or day is taken from the default, so two defaults give it away.
    one, other = (
        parser.parse(text, default=default, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise ValueError("a part is missing")
    return one


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone is None or seconds is not None:
        return seconds
    if zone not in _ZONE_HOURS:
        raise ValueError("unknown zone")
    return _ZONE_HOURS[zone] * 3600
