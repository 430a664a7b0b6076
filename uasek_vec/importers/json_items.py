"""The items of a JSON file: a line each, in an array, or in an array inside an object."""

import json
import re
from collections.abc import Iterator
from typing import Any

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.importers.reading import Reading
from uasek_vec.importers.source import Source

Item = tuple[str, Any]
"""Where it is, and its value."""

_LISTS = ("memories", "results", "records", "items", "entities", "relations", "data")
_KEYS_OF_AN_ITEM = {"content", "memory", "text", "type"}
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False)  # Lets a tab be typed inside a string.


def items(reading: Reading, *, lenient: bool = False) -> Iterator[Item]:
    """If `lenient`, a damaged line gives what it can, and is counted instead of refused."""
    source = reading.source
    values = _lines(reading, lenient) if _is_one_a_line(source) else _document(source)
    for where, value in values:
        listed = _listed(value)
        if listed is None:
            yield where, value
            continue
        total = value.get("count", value.get("total")) if isinstance(value, dict) else None
        if isinstance(total, int) and total > len(listed):
            reading.report.warn(
                f"{where} holds {len(listed):,} of {total:,} memories. Import the other pages too."
            )
        for number, item in enumerate(listed, start=1):
            yield f"{where.removesuffix(', line 1')}, item {number}", item


def _listed(value: Any) -> list[Any] | None:
    """The items in an array or an envelope; None for anything else."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if not _KEYS_OF_AN_ITEM.isdisjoint(value):
        return None
    if isinstance(value.get("data"), dict):
        value = value["data"]
    lists = [each for key, each in value.items() if key.lower() in _LISTS and type(each) is list]
    return [item for each in lists for item in each] if lists else None


def _is_one_a_line(source: Source) -> bool:
    first, *others = source.head.strip().split("\n")
    if not others:  # One line of any length, or a very long first one.
        lines = source.lines(checked=False, longest=limits.DOCUMENT_BYTES)
        return first.startswith("{") and sum(1 for line in lines if line.strip()) > 1
    if first.startswith("["):
        return False
    second = next(line for line in others if line.strip())
    return first.rstrip().endswith("}") or (
        second.startswith("{") and not first.rstrip().endswith("[")
    )


def _lines(reading: Reading, lenient: bool) -> Iterator[Item]:
    source = reading.source
    # A transcript has whole images and files in its lines.
    longest = limits.DOCUMENT_BYTES if lenient else limits.LINE_BYTES
    for number, line in enumerate(source.lines(checked=False, longest=longest), start=1):
        try:
            source.check(line, number)
            yield from _values(source, line.rstrip().removesuffix(","), number)
        except InvalidInputError:
            if not lenient:
                raise
            reading.report.skip("damaged line", source.place(number))


def _document(source: Source) -> Iterator[Item]:
    text = source.text(limits.DOCUMENT_BYTES, "Write it as JSON Lines, which has no limit.")
    return _values(source, text, 1)


def _values(source: Source, text: str, line: int) -> Iterator[Item]:
    """Every value in `text`, which starts at `line`."""
    start = end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = source.place(line + text.count("\n", start, error.pos))
            raise InvalidInputError(
                f"{where} is not valid JSON: {error.msg.removesuffix(' at')} "
                f"at column {error.colno}. Correct the line, or remove it."
            ) from None
        except (RecursionError, ValueError):
            raise InvalidInputError(
                f"{source.place(line)} is nested too deeply, or has too long a number. Remove it."
            ) from None
        yield source.place(line), value
