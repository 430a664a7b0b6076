"""The items of a JSON file: a line each, in an array, or in an array inside an object."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.bulk import Located
from uasek_vec.text.decoding import printable
from uasek_vec.transfer.reading import Reading
from uasek_vec.transfer.source import Source

Item = tuple[str, Any]
"""Where it is, and its value."""

_LISTS = ("memories", "results", "records", "entities", "relations")
_OF_AN_EXPORT = {"kind", "access_count", "metadata"}
_MAYBE_LISTS = ("items", "data", "notes", "conversations")  # Or fields of a memory.
# With comments, and the fence of a block that was copied from a chat.
_SPACE = re.compile(r"(?:\s++|(?://|```)[^\n]*+)*+")
_DECODER = json.JSONDecoder(strict=False)  # Lets a tab be typed inside a string.


def read_json(reading: Reading) -> Iterator[Located]:
    """Our own export, and lists that people or scripts have written."""
    for where, item in items(reading):
        if not isinstance(item, dict):
            raise InvalidInputError(f'{where} should be an object, such as {{"content": "..."}}.')
        if not reading.as_scopes and item.get("scope") and item.keys() >= _OF_AN_EXPORT:
            raise InvalidInputError(
                f"{where} belongs to a scope, and would lose it. Import it with --as-scopes."
            )
        scope = item.pop("scope", None) if reading.as_scopes else None
        record = reading.fields_of(item, where)
        record.scope = scope
        if "content" not in record:
            raise InvalidInputError(
                f"{where} has no `content`. Add it, or name the field that holds the text with "
                "--column content=NAME."
            )
        yield record


def items(reading: Reading, *, lenient: bool = False) -> Iterator[Item]:
    """If `lenient`, a damaged line gives what it can, and is counted instead of refused."""
    source = reading.source
    by_line = _is_one_a_line(source)
    if by_line:
        values = _lines(reading, lenient)
    else:
        text = source.text(limits.DOCUMENT_BYTES, "Write it as JSON Lines, which has no limit.")
        values = _values(source, text, 1)
    for where, value in values:
        listed = value if isinstance(value, list) and not by_line else _enclosed(value, reading)
        if listed is None:
            yield where, value
            continue
        total = value.get("count", value.get("total")) if isinstance(value, dict) else None
        if isinstance(total, int) and total > len(listed):
            reading.report.warn(
                f"{where} holds {len(listed):,} of {total:,} memories. Import the other pages too."
            )
        for number, item in enumerate(listed, start=1):
            place = f"{where.removesuffix(', line 1')}, item {number}"
            yield place, {"content": item} if isinstance(item, str) else item


def as_object(value: object) -> dict[str, Any]:
    """Empty if it is anything else."""
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    """Empty if it is anything else."""
    return printable(value) if isinstance(value, str) else ""


def _enclosed(value: Any, reading: Reading) -> list[Any] | None:
    """The items in an envelope, such as `{"results": [...]}`; None for anything else."""
    if not isinstance(value, dict) or "content" in value:
        return None
    has_text = "content" in reading.names.known(k for k in value if isinstance(value[k], str))
    if not has_text and isinstance(value.get("data"), dict):
        value = value["data"]
    keys = _LISTS if has_text else _LISTS + _MAYBE_LISTS
    lists = [each for key, each in value.items() if key.lower() in keys and type(each) is list]
    return [item for each in lists for item in each] if lists else None


def _is_one_a_line(source: Source) -> bool:
    first, *others = source.head[_skip_space(source.head, 0) :].rstrip().split("\n")
    if first.startswith("["):
        return False
    if not others:  # There is one line, or the first is long.
        lines = filter(str.strip, source.lines(checked=False, longest=limits.DOCUMENT_BYTES))
        return source.size <= limits.LINE_BYTES or len(list(islice(lines, 2))) > 1
    first, second = first.rstrip(), next(filter(str.strip, others))
    return first.endswith("}") or (second.startswith("{") and not first.endswith("["))


def _skip_space(text: str, start: int) -> int:
    return space.end() if (space := _SPACE.match(text, start)) else start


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


def _values(source: Source, text: str, line: int) -> Iterator[Item]:
    """Every value in `text`, which starts at `line`."""
    start = end = 0
    while (following := _skip_space(text, end)) < len(text):
        line += text.count("\n", start, following)
        start = following
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = source.place(line + text.count("\n", start, error.pos))
            problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            if text[: error.pos].rstrip().endswith(",") and text.startswith(("]", "}"), error.pos):
                problem = f"there is a comma before the closing {text[error.pos]}"
            raise InvalidInputError(f"{where} is not valid JSON: {problem}. Correct it.") from None
        except (RecursionError, ValueError):
            raise InvalidInputError(
                f"{source.place(line)} is nested too deeply, or has too long a number. Remove it."
            ) from None
        yield source.place(line), value
