"""Which memories a search or a list may return. Each filter is written here, and only here."""

import operator
from collections.abc import Callable, Iterator
from datetime import date
from typing import Annotated, Any, NamedTuple, Unpack

from pydantic import ConfigDict, Field, SkipValidation, with_config
from typing_extensions import TypedDict

from uasek_vec import limits, times
from uasek_vec.errors import InvalidInputError
from uasek_vec.records import Label, StoreName, TagInput, split_tags
from uasek_vec.text.paths import segments

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    ">=": operator.ge,
    "<=": operator.le,
}
JUDGED_KINDS = ("memory", "decision")
DERIVED = {
    "active": "archived_at IS NULL",
    "findable": "archived_at IS NULL OR replaced_by IS NOT NULL",
    "judged": f"kind IN {JUDGED_KINDS}",
}
"""Columns that follow from others."""
_LOOKED_UP = {
    "tag": "seq IN (SELECT memory FROM tags WHERE tag = ?)",
    "file": """names_file(
        title || ' ' || tags || ' ' || content || ' ' || coalesce(
            (SELECT group_concat(file, ' ') FROM origins WHERE memory = memories.id), ''
        ), ?)""",
}


@with_config(ConfigDict(extra="forbid"))
class Filters(TypedDict, total=False):
    """As an operation takes them."""

    store: StoreName | None
    tag: TagInput
    since: SkipValidation[str | date | None]
    until: SkipValidation[str | date | None]
    include_archived: bool
    source: Label | None
    file: Annotated[str, Field(max_length=limits.PATH_CHARACTERS)] | None


class Condition(NamedTuple):
    """SQL takes it as it reads, and so does the catalog if it has that column."""

    column: str
    comparison: str
    value: object

    @property
    def sql(self) -> str:
        compared = f"({DERIVED.get(self.column, self.column)}) {self.comparison} ?"
        return _LOOKED_UP.get(self.column, compared)


Filter = tuple[Condition, ...]

ACTIVE = Condition("active", "=", True)
ARCHIVED = Condition("active", "=", False)
FINDABLE = Condition("findable", "=", True)
"""Active, or replaced: a query that matches it then finds what replaced it."""
NO_PROJECT_ITEMS = Condition("kind", "=", "memory")
OF_CONTENT = Condition("stop", ">=", 1)
"""For the catalog alone: leaves out the passages of a memory's `when`."""
JUDGED = Condition("judged", "=", True)
"""Memories and the project's decisions."""


def where(**given: Unpack[Filters]) -> Filter:
    return tuple(_conditions(given))


def _conditions(given: Filters) -> Iterator[Condition]:
    if not given.get("include_archived"):
        yield ACTIVE
    if store := given.get("store"):
        yield from (Condition("store", "=", store), NO_PROJECT_ITEMS)
    yield from (Condition("tag", "=", tag.casefold()) for tag in split_tags(given.get("tag")))
    if source := given.get("source"):
        yield Condition("source", "=", source)
    if (file := given.get("file")) is not None:
        if not (path := "/".join(segments(file))):
            raise InvalidInputError(f"`file` is {file!r}. Name a file or a folder, as in src/db.")
        yield Condition("file", "=", path)
    first = times.period_edge(given.get("since"), "since", end=False)
    last = times.period_edge(given.get("until"), "until", end=True)
    if first and last and first > last:
        raise InvalidInputError("`since` is after `until`, so nothing could match. Swap them.")
    for comparison, edge in ((">=", first), ("<=", last)):
        if edge:
            yield Condition("created_at", comparison, times.to_microseconds(edge))
