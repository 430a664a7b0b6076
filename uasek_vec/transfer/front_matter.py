"""The fields at the top of a Markdown file, and the form in which we write one memory."""

import json
import re
from contextlib import suppress
from typing import Any

from uasek_vec.records import Memory

MARK = "uasek-vec"
"""The key that our own files have. Its value is `memory` or `index`."""

_BLOCK = re.compile(r"\s*+---[ \t]*\n(?=[\w\"#])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_PAIR = re.compile(r"^[ \t]*+([\w-]++):[ \t]++(.+)$", re.MULTILINE)
_LONGEST_YAML = 20_000
# What editors and git change or drop, and whatever would be read back as a reference.
_FRAGILE = re.compile(r"\A\s|\s\Z|[^\S\n](?=\n)|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]|&(?=#\d)")
_REFERENCE = re.compile(r"&#([0-9]{1,5});")


def split(text: str) -> tuple[dict[str, Any], str]:
    """A file's fields, and its text with empty lines in their place."""
    block = _BLOCK.match(text)
    fields = _parse(block[1]) if block else {}
    if not block or not fields:
        return {}, text
    return fields, "\n" * block[0].count("\n") + text[block.end() :]


def _parse(block: str) -> dict[str, Any]:
    pairs = dict(_PAIR.findall(block))
    if MARK in pairs and len(pairs) == block.count("\n"):
        with suppress(ValueError, RecursionError):  # As we write it: exact, and much quicker.
            return {key: json.loads(value) for key, value in pairs.items()}
    import yaml

    if len(block) <= _LONGEST_YAML:
        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            # This loader builds only strings, lists and dicts: `no` and `007` stay as written.
            fields = yaml.load(block, yaml.BaseLoader)
            return fields if isinstance(fields, dict) else {}
    # Agents often write `description: Releases: Thursdays`, which is not YAML.
    return {key: value.strip().strip("\"'") for key, value in pairs.items()}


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


def content_of(text: str) -> str:
    """The content that `page_of` wrote as `text`."""
    return _REFERENCE.sub(lambda found: chr(int(found[1])), text.strip())
