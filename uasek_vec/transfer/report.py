"""What an import says about itself."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from uasek_vec.transfer.source import printable

_NAMED = 20


class Skipped(BaseModel):
    reason: str
    count: int
    first: str
    """Where the first of them is."""


class ImportResult(BaseModel):
    formats: list[str]
    added: int
    already_there: int
    skipped: int
    skipped_reasons: list[Skipped]
    ignored_fields: list[str]
    """Fields or columns that have no place in a memory."""
    dry_run: bool
    preview: list[dict[str, Any]]
    """In a dry run, the first memories that were read."""
    warnings: list[str]


class Report:
    """Readers tell it what they leave out. It stays small however much that is."""

    def __init__(self) -> None:
        self.formats: list[str] = []
        self.skipped: dict[str, Skipped] = {}
        self.ignored: list[str] = []
        self.warnings: list[str] = []

    def found(self, format_name: str) -> None:
        _add(self.formats, format_name)

    def skip(self, reason: str, where: str) -> None:
        if reason not in self.skipped:
            self.skipped[reason] = Skipped(reason=reason, count=0, first=where)
        self.skipped[reason].count += 1

    def ignore(self, names: Iterable[str]) -> None:
        for name in names:
            _add(self.ignored, printable(name[:60]))

    def warn(self, warning: str) -> None:
        _add(self.warnings, warning)


def _add(known: list[str], text: str) -> None:
    if len(known) < _NAMED and text not in known:
        known.append(text)
