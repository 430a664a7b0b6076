"""Editing TOML in place, with the same three functions as `jsonc`."""

import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from uasek_vec.interfaces.connect.jsonc import Keys


def read(text: str) -> Any:
    """Raises ValueError, which says where the text is wrong."""
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: Any) -> str:
    """With the value at `keys` set. What is missing on the way to it is added."""
    document = tomlkit.parse(text)
    if not keys[1:] and keys[0] not in document:  # tomlkit would add a line that it never removes.
        directive = text.partition("\n")[0] + "\n" if text.startswith("#:schema") else ""
        return directive + tomlkit.dumps({str(keys[0]): value}) + text[len(directive) :]
    parent: Any = document
    rest = list(map(str, keys))
    while rest[1:] and rest[0] in parent:
        parent = parent[rest.pop(0)]
    if isinstance(value, dict) and rest[0] not in parent and not isinstance(parent, InlineTable):
        # A new table goes at the end, where it parts no other table from its comments.
        lines = (tomlkit.dumps({name: _inline(each)}) for name, each in value.items())
        gap = "" if not text.strip() else "\n" if text.endswith("\n") else "\n\n"
        return f"{text}{gap}[{'.'.join(map(str, keys))}]\n{''.join(lines)}"
    for name in reversed(rest[1:]):
        value = {name: value}
    parent[rest[0]] = _inline(value)
    return tomlkit.dumps(document)


def remove(text: str, keys: Keys) -> str:
    """Without the value at `keys`, which must be there."""
    # To tomlkit a comment above the next table belongs to this one, and would go with it.
    # So the table is emptied, and then its header lines are taken out.
    name = r"\s*\.\s*".join(f"[\"']?{re.escape(str(key))}[\"']?" for key in keys)
    header = re.compile(rf"(?:^\n)?^[ \t]*\[\s*{name}\s*(?:\.[^\]\n]+)?\][ \t]*\n?", re.MULTILINE)
    document = tomlkit.parse(text)
    parent: Any = document
    for key in keys[:-1]:
        parent = parent[key]
    if header.search(text):
        _empty(parent[keys[-1]])
    else:
        del parent[keys[-1]]
    return header.sub("", tomlkit.dumps(document))


def _empty(table: Any) -> None:
    for name, value in list(table.items()):
        if isinstance(value, dict) and not isinstance(value, InlineTable):
            _empty(value)
        else:
            del table[name]


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({name: _inline(each) for name, each in value.items()})
    return table
