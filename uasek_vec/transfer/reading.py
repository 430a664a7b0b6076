"""What every reader is given, and what an import says about itself."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from uasek_vec.memories.bulk import Located
from uasek_vec.text.decoding import printable
from uasek_vec.transfer.fields import Names
from uasek_vec.transfer.source import Source

_NAMED = 20


class Skipped(BaseModel):
    reason: str
    count: int
    first: str
    """Where the first of them is."""


class Changes(BaseModel):
    edited: int = 0
    moved: int = 0
    """Their words are the same, under other headings."""
    archived: int = 0
    restored: int = 0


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
    synced: Changes | None = Field(default=None, exclude_if=lambda changes: changes is None)
    """What a sync did beside adding."""
    scopes: int = Field(default=0, exclude_if=lambda count: not count)
    """How many the memories were put into."""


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

    def result(self, *, warnings: Iterable[str] = (), **counts: Any) -> ImportResult:
        return ImportResult(
            formats=self.formats,
            skipped=sum(each.count for each in self.skipped.values()),
            skipped_reasons=list(self.skipped.values()),
            ignored_fields=self.ignored,
            warnings=[*self.warnings, *warnings],
            **counts,
        )


def _add(known: list[str], text: str) -> None:
    if len(known) < _NAMED and text not in known:
        known.append(text)


class Reading(NamedTuple):
    source: Source
    names: Names
    report: Report
    delimiter: str | None = None
    as_scopes: bool = False

    def unreported(self) -> "Reading":
        """For a look ahead, so that nothing is counted twice."""
        return self._replace(report=Report())

    def fields_of(self, item: Mapping[str, Any], where: str) -> Located:
        """The memory's fields in `item`. Whatever else has a value is reported as ignored."""
        keys = tuple(item)
        used = {field: keys[at] for field, at in self.names.positions(keys, where).items()}
        filled = (k for k in keys if k not in used.values() and item[k] not in (None, "", [], {}))
        self.report.ignore(key for key in filled if (key, item[key]) != ("kind", "memory"))
        return Located(where, {field: item[key] for field, key in used.items()})
