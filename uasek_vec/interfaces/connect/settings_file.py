"""A host's settings file: read however it was saved, and written back the same way."""

import difflib
from pathlib import Path
from typing import Any, Literal

from uasek_vec.errors import InvalidInputError
from uasek_vec.files import explained, replacing
from uasek_vec.interfaces.connect import jsonc, toml
from uasek_vec.interfaces.connect.jsonc import Keys
from uasek_vec.text.decoding import MARK, decode, marked_encoding, unicode_encoding

MOST_BYTES = 1_000_000
_LARGER = {".claude.json": 30_000_000}  # Claude Code keeps its history there too.
_KINDS = {dict: "a table of names and values", list: "a list"}


class SettingsFile:
    """Changes are made to a copy of its text, until `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._syntax = toml if path.suffix == ".toml" else jsonc
        most = _LARGER.get(path.name, MOST_BYTES)
        with explained(f"read {path}"):
            self._existed = path.exists()
            if self._existed and (not path.is_file() or path.stat().st_size > most):
                raise self._unusable(f"it is not a file of at most {most:,} bytes")
            data = path.read_bytes() if self._existed else b""
        text, self._encoding = decode(data, path), unicode_encoding(data)
        self._mark = MARK if marked_encoding(data) else ""
        self._newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        self._original = text.replace(self._newline, "\n")
        self._change_to(self._original)

    def get(self, keys: Keys, kind: type[dict[str, Any]] | type[list[Any]] = dict) -> Any:
        """The table or list at `keys`; an empty one if it is missing."""
        value = self.get(keys[:-1]).get(keys[-1]) if keys else self._data
        if value is not None and not isinstance(value, kind):
            place = f"`{'.'.join(map(str, keys))}`" if keys else "it"
            raise self._unusable(f"{place} should be {_KINDS[kind]}")
        return value or kind()

    def put(self, keys: Keys, value: Any) -> None:
        self._change_to(self._syntax.put(self._text, keys, value))

    def merge(self, keys: Keys, values: dict[str, Any]) -> None:
        """Set these in the table at `keys`, and keep whatever else it has."""
        if not (present := self.get(keys)):
            self.put(keys, values)
            return
        for name, value in values.items():
            if isinstance(value, dict):
                self.merge((*keys, name), value)
            elif present.get(name) != value:
                self.put((*keys, name), value)

    def remove(self, keys: Keys) -> None:
        """Take it out, and then each table or list that this leaves empty."""
        self._change_to(self._syntax.remove(self._text, keys))
        parent = self._data
        for key in keys[:-1]:
            if isinstance(parent, dict) and key not in parent:
                return  # A TOML table that only its contents implied.
            parent = parent[key]
        if keys[1:] and not parent and not self._would_lose_comment(keys[:-1]):
            self.remove(keys[:-1])

    @property
    def action(self) -> Literal["created", "updated", "deleted", "unchanged"]:
        if self._text == self._original:
            return "unchanged"
        if self._text.strip() in ("", "{}") and not self.path.is_symlink():
            return "deleted"
        return "updated" if self._existed else "created"

    def diff(self) -> str:
        """With no lines of context, which might hold other servers' secrets."""
        after = "" if self.action == "deleted" else self._text
        lines = difflib.unified_diff(self._original.splitlines(), after.splitlines(), n=0)
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))

    def save(self) -> None:
        if self.action == "deleted":
            with explained(f"delete {self.path}"):
                self.path.unlink()
        elif self.action != "unchanged":
            text = self._text.replace("\n", self._newline)
            with replacing(self.path) as file:
                file.write((self._mark + text).encode(self._encoding))

    def _would_lose_comment(self, keys: Keys) -> bool:
        without = self._syntax.remove(self._text, keys)
        return any(without.count(mark) < self._text.count(mark) for mark in ("//", "/*", "#"))

    def _change_to(self, text: str) -> None:
        try:
            self._data, self._text = self._syntax.read(text), text
        except RecursionError:
            raise self._unusable("it is nested too deeply") from None
        except ValueError as error:
            raise self._unusable(str(error)) from None

    def _unusable(self, cause: str) -> InvalidInputError:
        return InvalidInputError(
            f"Cannot use {self.path}: {cause}. Nothing was changed. Fix the file, or move it away."
        )
