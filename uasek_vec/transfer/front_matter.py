"""Finding the blocks of fields in a Markdown file, and the form in which we write one memory."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from uasek_vec.records import Memory
from uasek_vec.transfer.loose_yaml import ENTRY, OnUnread, fields_in, merged, strict_yaml
from uasek_vec.transfer.outline import code_lines

MARK = "uasek-vec"
"""The key that our own files have. Its value is `memory` or `index`."""

_BLOCK = re.compile(r"\s*+---[ \t]*\n(?=[\w\"#])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_PAIR = re.compile(r"^[ \t]*+([\w-]++):[ \t]++(.+)$", re.MULTILINE)
# A word processor makes a dash of three hyphens.
_FENCE = re.compile(r" {0,3}(?:-{3,}|\+\+\+|[—–][—–-]*|---(?:ya?ml|toml|json))")
_HEADING = re.compile(r"#{1,6} ")
_USUAL_KEYS = {
    *("title", "tags", "tag", "date", "created", "updated", "modified", "created_at", "aliases"),
    *("description", "categories", "keywords", "layout", "globs", "paths", "标题", "标签"),
}
_LONGEST_BLOCK = 500
# What editors and git change or drop, and whatever would be read back as a reference.
_FRAGILE = re.compile(r"\A\s|\s\Z|[^\S\n](?=\n)|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]|&(?=#\d)")
_REFERENCE = re.compile(r"&#([0-9]{1,5});")


class Note(NamedTuple):
    fields: dict[str, Any]
    text: str
    """With empty lines in place of the fields."""
    start: int = 0
    """The file's line on which it begins, from 0."""


def notes_in(text: str, unread: OnUnread) -> Iterator[Note]:
    """A file is one note, unless several were joined, each with its front matter."""
    lines, in_code = text.split("\n"), cache(lambda: code_lines(text))
    fields: dict[str, Any] = {}
    start = at = 0
    written: list[int] = []
    """The lines of this note that have text."""
    while at < len(lines):
        is_top = not start and len(written) < 9 and all(lines[n][:4] == "<!--" for n in written)
        if (block := _block_at(lines, at, is_top, bool(fields), in_code)) is None:
            written += [at] if lines[at] else []
            at += 1
            continue
        own = written[-1:] if written and _HEADING.match(lines[written[-1]]) else []
        if not is_top and written != own:
            end = own[0] if own else at
            yield Note(fields, "\n".join(lines[start:end]), start)
            fields, start, written = {}, end, own
        inside, end = block
        found = fields_in(lines[inside.start : inside.stop], inside.start, unread)
        fields = merged([*fields.items(), *found.items()])
        lines[at:end], at = [""] * (end - at), end
    yield Note(fields, "\n".join(lines[start:]), start)


def _block_at(
    lines: list[str], at: int, is_top: bool, has_fields: bool, in_code: Callable[[], set[int]]
) -> tuple[range, int] | None:
    """The lines of its fields, and the line after it. Text between two rules is no block, so
    the less usual its place or its fences, the more it must look like one."""
    is_opened = bool(_FENCE.fullmatch(lines[at]))
    if not is_opened and not (is_top and ENTRY.match(lines[at])):
        return None
    first, is_first = at + is_opened, is_top and is_opened and not has_fields
    ahead = range(first, len(lines) if is_first else min(first + _LONGEST_BLOCK, len(lines)))
    fence = next((n for n in ahead if lines[n] == "..." or _is_closing(lines[n])), None)
    if fence is not None:
        inside = lines[first:fence]
        keys, has_prose = _keys(inside)
        is_usual, is_lower = _has_usual(keys), all(key[0] == key[0].lower() for key in keys)
        is_tight = bool(inside and inside[0]) and not _HEADING.match(inside[0])
        is_json = "".join(inside).lstrip().startswith("{")
        if is_first and is_json:
            is_block = bool(strict_yaml("\n".join(inside)))
        elif is_first and is_tight and keys and not _has_body(inside):
            is_block = is_usual or not has_prose or bool(strict_yaml("\n".join(inside)))
        elif is_top and is_opened:
            is_block = bool(keys) and not has_prose and (is_usual or is_lower or len(keys) > 1)
            is_block = is_block and not _has_body(inside)
        else:
            is_block = "tags" in map(str.lower, keys) or (is_usual and is_lower and is_tight)
            is_block = is_block and not has_prose and not _has_body(inside)
            is_block = is_block and (at not in in_code() if is_opened else "" not in inside)
        if is_block:
            return range(first, fence), fence + 1
    if is_first:  # It may never have been closed.
        ends = (n for n in ahead if not lines[n] or _HEADING.match(lines[n]))
        end = next(ends, len(lines))
        keys, has_prose = _keys(lines[first:end])
        if _has_usual(keys) and not has_prose:
            return range(first, end), end
    return None


def _is_closing(line: str) -> bool:
    return not line.startswith("  ") and bool(_FENCE.fullmatch(line))


def _keys(lines: list[str]) -> tuple[list[str], bool]:
    """Those at the margin, and whether any line there is neither a field nor a part of one."""
    keys, has_prose = list[str](), False
    for line in filter(None, lines):
        if entry := ENTRY.match(line if keys else line.lstrip()):
            keys.append(entry["key"])
        elif not line.startswith(("#", *((" ", "\t", "- ", "[", "]", "}") if keys else ()))):
            has_prose = True
    return keys, has_prose


def _has_usual(keys: list[str]) -> bool:
    return any(key.lower() in _USUAL_KEYS for key in keys)


def _has_body(lines: list[str]) -> bool:
    """Whether the closing fence is only a rule further down, under a note's own text."""
    after_gap = lines[lines.index("") :] if "" in lines else []
    text = (line for line in after_gap if line and not line.startswith(("#", " ", "\t")))
    first = next(text, None)
    return bool(first) and not ENTRY.match(first or "") and not strict_yaml("\n".join(lines))


def split(text: str) -> Note:
    """One block, at the very top: as our index has it, and as release 0.1 read any file."""
    if block := _BLOCK.match(text):
        fields = strict_yaml(block[1])
        if fields is None:
            fields = {key: value.strip().strip("\"'") for key, value in _PAIR.findall(block[1])}
        if fields:
            return Note(fields, "\n" * block[0].count("\n") + text[block.end() :])
    return Note({}, text)


def read_page(text: str, unread: OnUnread) -> dict[str, Any] | None:
    """The fields of a memory that `page_of` wrote; None for any other text."""
    block = _BLOCK.match(text)
    pairs = dict(_PAIR.findall(block[1])) if block else {}
    if not block or MARK not in pairs:
        return None
    lines, fields = block[1].split("\n")[:-1], None
    if len(pairs) == len(lines):
        with suppress(ValueError, RecursionError):  # As we write it: exact, and much quicker.
            fields = {key: json.loads(value) for key, value in pairs.items()}
    fields = fields or strict_yaml(block[1]) or fields_in(lines, 1, unread)
    if fields.pop(MARK, None) != "memory":
        return None
    content = _REFERENCE.sub(lambda found: chr(int(found[1])), text[block.end() :].strip())
    return {**fields, "content": content}


def join(fields: dict[str, Any], text: str) -> str:
    """Each value is written as JSON, which is also YAML."""
    pairs = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"---\n{''.join(pairs)}---\n\n{text}\n"


def page_of(memory: Memory) -> str:
    fields = memory.model_dump(mode="json", exclude={"kind", "content"}, exclude_none=True)
    for name in ("metadata", "private"):
        if not fields[name]:
            del fields[name]
    text = _FRAGILE.sub(lambda found: f"&#{ord(found[0])};", memory.content)
    return join({MARK: "memory", **fields}, text)
