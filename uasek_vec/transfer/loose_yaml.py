"""Front matter as people and templates write it, which is often not quite YAML.

Each field is read by itself, so that a slip in one costs no other.
"""

import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from textwrap import dedent
from typing import Any

from uasek_vec.records import split_tags

OnUnread = Callable[[int], None]
"""Is told of a line, from 0, that could not be read."""

ENTRY = re.compile(
    r"""["']?(?P<key>[\w$@][\w./-]{0,60}+(?: [\w./-]{1,30}+){0,2}?)["']?"""
    r"[ \t]{0,20}(?P<sign>::?(?!//)|：|=)\s*(?P<value>.*)"
)
_ITEM = re.compile(r"\s*[-*]\s*(.*)")
_LISTED = ("tags", "tag", "keywords", "categories", "labels", "etiquetas", "标签")
_LONGEST_YAML = 20_000
_DEEPEST = 3


def strict_yaml(text: str) -> dict[str, Any] | None:
    """None if it is not YAML; empty if it is, but has no fields."""
    import yaml

    if len(text) <= _LONGEST_YAML:
        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            # This loader builds only strings, lists and dicts: `no` and `007` stay as written.
            fields = yaml.load(text, yaml.BaseLoader)
            return fields if isinstance(fields, dict) else {}
    return None


def fields_in(lines: list[str], start: int, unread: OnUnread, depth: int = 0) -> dict[str, Any]:
    """`start` is the number of the first line. TOML and JSON are read too."""
    text = dedent("\n".join(line.replace("\xa0", " ").expandtabs(2) for line in lines))
    if text.lstrip().startswith("{") and (whole := strict_yaml(text)):
        return whole
    with suppress(ValueError, RecursionError):
        return {key: _as_written(value) for key, value in tomllib.loads(text).items()}
    lines = text.split("\n")
    entries = {at: entry for at, line in enumerate(lines) if (entry := ENTRY.match(line))}
    for at in range(min(entries, default=len(lines))):
        if lines[at].strip()[:1] not in ("", "#"):
            unread(start + at)
    return merged(
        (entries[n]["key"], _value(entries[n], lines[n + 1 : end], start + n + 1, unread, depth))
        for n, end in pairwise([*entries, len(lines)])
    )


def merged(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Tags add up. Of any other field that is given twice, the later value counts."""
    names, fields = dict[str, str](), dict[str, Any]()
    for given, value in pairs:
        key = names.setdefault(given.lower(), given)
        if key in fields and key.lower() in _LISTED:
            lists = (split_tags(each) for each in (fields[key], value))
            value = [tag for each in lists for tag in (each if isinstance(each, list) else [each])]
        fields[key] = value or fields.get(key, value)
    return fields


def _value(entry: re.Match[str], below: list[str], start: int, unread: OnUnread, depth: int) -> Any:
    first = entry["value"].strip()
    is_tags = entry["key"].lower() in _LISTED
    # To YAML, `#ops` is a comment.
    has_hashtags = is_tags and re.search(r"(?<![\w\"'])#\w", "\n".join([first, *below]))
    if not has_hashtags and (read := strict_yaml("\n".join([f"value: {first}", *below]))):
        return read["value"]
    parts = {at: line for at, line in enumerate(below) if line.strip()[:2] not in ("", "#", "# ")}
    if not first and parts and ENTRY.match(below[min(parts)].strip()) and depth < _DEEPEST:
        return fields_in(below, start, unread, depth + 1)
    items, words = list[str](), [first]
    for at, line in parts.items():
        if item := _ITEM.match(line):
            items.append(_unquoted(item[1]))
        elif line.startswith((" ", "]")) and not items:
            words.append(line.strip())
        else:
            unread(start + at)
    text = _unquoted(" ".join(words))
    if is_tags:
        listed = split_tags(text)
        return [*(listed if isinstance(listed, list) else [text]), *items]
    return items if items and not text else " ".join([text, *items])


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[1:] and text[0] == text[-1] and text[0] in "\"'" else text


def _as_written(value: Any) -> Any:
    return value if isinstance(value, str | list | dict) else str(value)
