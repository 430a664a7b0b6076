"""Editing JSON in place, so that comments, trailing commas and layout all survive."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Keys = tuple[str | int, ...]
"""The way to a value: names in objects, and positions in arrays."""

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}
_decoder = json.JSONDecoder()


@dataclass
class _Node:
    value: Any
    start: int
    end: int = 0
    members: list["_Member"] = field(default_factory=list)


@dataclass
class _Member:
    key: str | int
    start: int
    node: _Node
    comma: int | None


def read(text: str) -> Any:
    """Raises ValueError, which says where the text is wrong."""
    return _parse(text).value


def put(text: str, keys: Keys, value: Any) -> str:
    """With the value at `keys` set. What is missing on the way to it is added."""
    if _skip(text, 0) == len(text):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    node, rest, spacious = _parse(text), list(keys), False
    while rest and (member := _member(node, rest[0])):
        node, rest, spacious = member.node, rest[1:], _is_spacious(text, node)
    if rest and node.value is not None:
        return _append(text, node, rest[0], _nested(rest[1:], value), spacious)
    written = _written(text, _nested(rest, value), _indent_at(text, node.start), spacious)
    return text[: node.start] + written + text[node.end :]


def remove(text: str, keys: Keys) -> str:
    """Without the value at `keys`, which must be there."""
    parent = node = _parse(text)
    for key in keys:
        member = _member(node, key)
        assert member is not None
        parent, node = node, member.node
    assert member is not None
    comma, after = member.comma, text[node.end :]
    before = text[: member.start]
    if comma is not None:
        after = text[node.end : comma] + text[comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    # A line break stays if something follows on this line, since it may be ending a comment.
    if after.startswith(("\n", "\r")) or "\n" not in before[len(before.rstrip()) :]:
        before = before.rstrip()
    if len(parent.members) == 1 and len(before.rstrip()) == parent.start + 1:
        after = after.lstrip() if after.lstrip()[0] in "}]" else after
    return before + after


def _parse(text: str) -> _Node:
    start = _skip(text, 0)
    if start == len(text):
        return _Node({}, start, start)
    node = _parse_value(text, start)
    if (end := _skip(text, node.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return node


def _parse_value(text: str, start: int) -> _Node:
    closer = _CLOSERS.get(text[start : start + 1])
    if closer is None:
        value, end = _decoder.raw_decode(text, start)
        return _Node(value, start, end)
    members: list[_Member] = []
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        key, value_start = _parse_name(text, at) if closer == "}" else (len(members), at)
        node = _parse_value(text, value_start)
        end = _skip(text, node.end)
        comma = end if text.startswith(",", end) else None
        members.append(_Member(key, at, node, comma))
        at = end if comma is None else _skip(text, comma + 1)
    values = {member.key: member.node.value for member in members}
    return _Node(values if closer == "}" else list(values.values()), start, at + 1, members)


def _parse_name(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, start)
    name, end = _decoder.raw_decode(text, start)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return name, _skip(text, colon + 1)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _member(node: _Node, key: str | int) -> _Member | None:
    """Of two with one name, the last is the one that counts."""
    return next((member for member in reversed(node.members) if member.key == key), None)


def _nested(keys: list[str | int], value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value} if isinstance(key, str) else [value]
    return value


def _append(text: str, parent: _Node, key: str | int, value: Any, spacious: bool) -> str:
    last = parent.members[-1] if parent.members else None
    spacious = _is_spacious(text, parent) if last else spacious or _is_top(text, parent)
    outer = _indent_at(text, parent.start)
    indent = outer + _indent_step(text)
    if last and "\n" in text[parent.start : last.start]:
        indent = _indent_at(text, last.start)
    name = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    member = name + _written(text, value, indent, spacious)

    end = len(text[: parent.end - 1].rstrip())  # After any comment on the last member.
    before, after = text[:end], text[end:]
    if last and last.comma is None:
        before = f"{before[: last.node.end]},{before[last.node.end :]}"
    elif last:
        member += ","
    ends_its_line = "\n" in text[end : parent.end]
    if not spacious and not ends_its_line:
        return before + (" " if last else "") + member + after
    return f"{before}\n{indent}{member}" + (after if last or ends_its_line else f"\n{outer}{after}")


def _is_top(text: str, node: _Node) -> bool:
    return node.start == _skip(text, 0)


def _is_spacious(text: str, node: _Node) -> bool:
    return "\n" in text[node.start : node.end]


def _written(text: str, value: Any, indent: str, spacious: bool) -> str:
    step = _indent_step(text) if spacious else None
    return json.dumps(value, ensure_ascii=False, indent=step).replace("\n", f"\n{indent}")


def _indent_step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
