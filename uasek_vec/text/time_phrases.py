"""The days that a text speaks of: "last week", "in May", "上周", "el 3 de junio de 2024"."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from uasek_vec.text.language import fold


class Period(NamedTuple):
    first: date
    last: date
    any_year: bool = False
    """No year was named. The dates are then those of the latest year that fits."""


def _numbered(*languages: str, start: int) -> dict[str, int]:
    return {
        name: number
        for language in languages
        for number, names in enumerate(language.split(), start)
        for name in names.split("/")
    }


MONTHS = _numbered(
    "january/jan february/feb march april/apr may june/jun july/jul august/aug "
    "september/sept/sep october/oct november/nov december/dec",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    start=1,
)
_WEEKDAYS = _numbered(
    "monday/mon tuesday/tues wednesday/wed thursday/thurs friday/fri saturday/sat sunday",
    "lunes martes miercoles jueves viernes sabado domingo",
    "一 二 三 四 五 六 日/天",
    start=0,
)
_COUNTS = _numbered(
    "a/an/one two/couple three/few four five six seven eight nine ten eleven twelve",
    "un/una dos/par tres/unos/unas cuatro cinco seis siete ocho nueve diez once doce",
    "一 两/二 三/几 四 五 六 七 八 九 十 十一 十二",
    start=1,
)
_UNITS = {
    name: names.split()[0]
    for names in (
        "day dia 天",
        "weekend 周末",
        "week semana 周 星期 礼拜",
        "month mes 月",
        "year ano 年",
    )
    for name in names.split()
} | {"fin de semana": "weekend"}
_DAYS_BACK = {
    **dict.fromkeys(["the day before yesterday", "anteayer", "前天"], 2),
    **dict.fromkeys(["yesterday", "last night", "ayer", "anoche", "昨天", "昨晚", "昨日"], 1),
    **dict.fromkeys(["today", "tonight", "this morning", "hoy", "今天", "今晚", "今早"], 0),
    **dict.fromkeys(["tomorrow", "明天"], -1),
}
_STEPS_BACK = {
    **dict.fromkeys(["last", "past", "previous", "pasado", "pasada", "上", "去"], 1),
    **dict.fromkeys(["this", "este", "esta", "这", "本", "今"], 0),
    **dict.fromkeys(["next", "proximo", "proxima", "que viene", "下", "明"], -1),
}
# "May" and "march" are ordinary words too, so a month needs one of these or a number beside it.
_PREPOSITION = r"(?:in|of|during|since|until|from|last|this|early|late|mid|en|de|desde|hasta)"


def _any(names: dict[str, int] | dict[str, str]) -> str:
    return "|".join(sorted(names, key=len, reverse=True))


_MONTH = rf"(?P<month>{_any(MONTHS)})\.?"
_CHINESE_MONTH = r"(?P<month>\d\d?|十[一二]?|[一二三四五六七八九]) ?月"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = rf"(?:(?:, ?| of | del? | ){_YEAR})"
_COUNT = rf"(?P<count>\d{{1,3}}|{_any(_COUNTS)})(?: of| de)? ?个? ?"
_UNIT = rf"(?P<unit>{_any(_UNITS)})(?:e?s)?"
_STEP = rf"(?P<step>{_any(_STEPS_BACK)})"
_WEEKDAY = rf"(?P<weekday>{_any(_WEEKDAYS)})"

_SINCE, _ON = re.compile(r"\b(?:since|desde)\b|自从"), re.compile(r" ?(?:以来|至今)")
_UP_TO = re.compile(r" ?(?:to|until|till|through|al?|hasta(?: el)?|到|至|[-–~]) ?")
_BETWEEN = re.compile(r"\b(?:between|entre)\b")

_Parts = dict[str, str]


def _calendar_date(parts: _Parts, today: date) -> Period:
    year = int(parts.get("year", today.year))
    if "month" not in parts:
        return Period(date(year, 1, 1), date(year, 12, 31))
    month, any_year = _number(parts["month"], MONTHS | _COUNTS), "year" not in parts
    if any_year and (month, int(parts.get("day", 1))) > (today.month, today.day):
        year -= 1
    if "day" in parts:
        day = date(year, month, int(parts["day"]))
        return Period(day, day, any_year)
    return _month(year, month)._replace(any_year=any_year)


def _named_day(parts: _Parts, today: date) -> Period:
    return _units_back("day", _DAYS_BACK[parts["name"]], today)


def _ago(parts: _Parts, today: date) -> Period:
    return _units_back(_UNITS[parts["unit"]], _number(parts["count"], _COUNTS), today)


def _up_to_today(parts: _Parts, today: date) -> Period:
    return Period(_ago(parts, today).first, today)


def _stepped(parts: _Parts, today: date) -> Period:
    return _units_back(_UNITS[parts["unit"]], _STEPS_BACK[parts["step"]], today)


def _latest_weekday(parts: _Parts, today: date) -> Period:
    back = (today.weekday() - _WEEKDAYS[parts["weekday"]]) % 7
    step = _STEPS_BACK[parts.get("step", "this")]
    return _units_back("day", back - 7 if step < 0 else back or 7 * step, today)


def _weekday_of_week(parts: _Parts, today: date) -> Period:
    monday = _units_back("week", _STEPS_BACK[parts["step"]], today).first
    return _units_back("day", -_WEEKDAYS[parts["weekday"]], monday)


# Where two could start at the same place, the earlier in this list wins.
_PHRASES: list[tuple[str, Callable[[_Parts, date], Period]]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?", _calendar_date),
    (
        rf"(?:{_YEAR} ?年 ?)?{_CHINESE_MONTH}(?: ?{_DAY} ?[日号])?",
        _calendar_date,
    ),
    (rf"(?:{_PREPOSITION} )?{_DAY}(?: of| de)? {_MONTH}{_OF_YEAR}?", _calendar_date),
    (rf"(?:{_PREPOSITION} )?{_MONTH} {_DAY}{_OF_YEAR}?", _calendar_date),
    (rf"(?:{_PREPOSITION} )?{_MONTH}{_OF_YEAR}", _calendar_date),
    (rf"{_PREPOSITION} {_MONTH}", _calendar_date),
    (rf"{_PREPOSITION} {_YEAR}(?![-/])", _calendar_date),
    (rf"{_YEAR} ?年", _calendar_date),
    (rf"(?P<name>{_any(_DAYS_BACK)})", _named_day),
    (rf"(?:last|past|ultim[oa]s|最近|过去) ?{_COUNT}{_UNIT}", _up_to_today),
    (rf"{_COUNT}{_UNIT}(?: ago|以?前)", _ago),
    (rf"hace (?:un )??{_COUNT}{_UNIT}", _ago),
    (rf"{_STEP}个?(?:周|星期|礼拜){_WEEKDAY}", _weekday_of_week),
    (rf"{_STEP}[ 个]?{_UNIT}", _stepped),
    (rf"{_UNIT} (?P<step>pasad[oa]|proxim[oa]|que viene)", _stepped),
    (rf"(?:{_STEP}|on|since) {_WEEKDAY}", _latest_weekday),
    (rf"el {_WEEKDAY}(?: {_STEP})?", _latest_weekday),
]
_PATTERNS = [
    (re.compile(rf"(?<![a-z\d])(?:{pattern})(?![a-z\d])"), read) for pattern, read in _PHRASES
]
# Every phrase has one of these in it, and most texts have none.
_CLUES = frozenset([*MONTHS, *_WEEKDAYS, *_UNITS, *(name.split()[-1] for name in _DAYS_BACK)])
_CLUE_SHAPES = re.compile(
    r"\d{4}|[天周期拜月年晚日早]|(?:day|week|month|year|dia|semana|mese|ano)s"
)
_WORD = re.compile("[a-z]+")


def periods(text: str, today: date) -> list[Period]:
    """Each period that `text` names, in order, as meant by someone speaking on `today`."""
    return list(dict.fromkeys(period for _, period in _read(fold(text).lower(), today)))


def asked_periods(text: str, today: date) -> list[Period]:
    """Likewise, but "since May" runs until today, and "from May to July" is one period."""
    text, found, reached = fold(text).lower(), list[Period](), 0
    for match, period in _read(text, today):
        before, after = text[reached : match.start()], text[match.end() :]
        is_range = found and (_UP_TO.fullmatch(before) or _is_between(text, reached, before))
        if is_range and found[-1].first <= period.last:
            found[-1] = Period(found[-1].first, period.last)
        elif _SINCE.search(f"{before}{match[0]}"[-len(match[0]) - 12 :]) or _ON.match(after):
            found.append(Period(period.first, max(period.last, today)))
        else:
            found.append(period)
        reached = match.end()
    return list(dict.fromkeys(found))


def _is_between(text: str, reached: int, joining: str) -> bool:
    return joining.strip() in ("and", "y", "y el") and bool(_BETWEEN.search(text, 0, reached))


def without_periods(text: str, today: date) -> str:
    """The rest of `text`, folded and in lower case."""
    text = fold(text).lower()
    for match, _ in reversed(list(_read(text, today))):
        text = f"{text[: match.start()]} {text[match.end() :]}"
    return text


def _read(text: str, today: date) -> Iterator[tuple[re.Match[str], Period]]:
    if _CLUES.isdisjoint(_WORD.findall(text)) and not _CLUE_SHAPES.search(text):
        return
    found = [(match, read) for pattern, read in _PATTERNS for match in pattern.finditer(text)]
    reached = 0
    for match, read in sorted(found, key=lambda each: each[0].start()):
        if match.start() >= reached:
            reached = match.end()
            with suppress(ValueError, OverflowError):  # Such as the 31st of June.
                yield match, read({k: v for k, v in match.groupdict().items() if v}, today)


def _number(text: str, names: dict[str, int]) -> int:
    return int(text) if text.isdigit() else names[text]


def _month(year: int, month: int) -> Period:
    return Period(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def _units_back(unit: str, count: int, today: date) -> Period:
    """The whole day, weekend, week, month or year that lies `count` of them before this one."""
    if unit == "year":
        return Period(date(today.year - count, 1, 1), date(today.year - count, 12, 31))
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - count, 12)
        return _month(year, month + 1)
    if unit == "day":
        return Period(today - timedelta(count), today - timedelta(count))
    monday = today - timedelta(today.weekday() + 7 * count)
    return Period(monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6))
