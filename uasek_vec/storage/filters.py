"""Which memories a search or a list may return. Each filter is written here, and only here."""

import json
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, NamedTuple, Unpack

from pydantic import BeforeValidator, ConfigDict, Field, SkipValidation, with_config
from typing_extensions import TypedDict

from uasek_vec import limits, times
from uasek_vec.errors import InvalidInputError
from uasek_vec.records import (
    FlatObject,
    Label,
    StoreName,
    TagInput,
    flat_object,
    is_flat,
    split_tags,
)
from uasek_vec.text.paths import segments

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    ">=": operator.ge,
    "<=": operator.le,
}
JUDGED_KINDS = ("memory", "decision")
_IN_JOURNAL = "(private AND expires_at IS NOT NULL)"
DERIVED = {
    "active": "archived_at IS NULL",
    "findable": "archived_at IS NULL OR replaced_by IS NOT NULL",
    "judged": f"kind IN {JUDGED_KINDS} AND NOT {_IN_JOURNAL}",
    "journal": _IN_JOURNAL,
    "shared": "NOT private",
}
"""Columns that follow from others."""
_LOOKED_UP = {
    # A typed `#ops` is `ops`, but a list or an earlier release may have stored it with its sign.
    "tag": """seq IN (SELECT memory FROM tags
                      WHERE tag IN (SELECT column1 || ? FROM (VALUES (''), ('#'))))""",
    "metadata": """seq IN (SELECT memory FROM metadata_entries
                           WHERE entry IN (SELECT value FROM json_each(?)))""",
    "other_id": "id NOT IN (SELECT value FROM json_each(?))",
    "file": """names_file(
        title || ' ' || tags || ' ' || content || ' ' || coalesce(
            (SELECT group_concat(file, ' ') FROM origins WHERE memory = memories.id), ''
        ), ?)""",
}


def _object_or_pairs(value: Any) -> Any:
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        return flat_object(value)
    if len(value) > limits.METADATA_KEYS:
        raise ValueError(f"has over {limits.METADATA_KEYS} conditions; give fewer")
    for each in value:
        if each.find("=") < 1:
            raise ValueError(f"cannot have {each!r:.60}; write KEY=VALUE")
        flat_object(dict([each.split("=", 1)]))
    return value


@with_config(ConfigDict(extra="forbid"))
class Filters(TypedDict, total=False):
    """As an operation takes them."""

    store: StoreName | None
    tag: TagInput
    since: SkipValidation[str | date | None]
    until: SkipValidation[str | date | None]
    include_archived: bool
    private: bool | None
    source: Label | None
    file: Annotated[str, Field(max_length=limits.PATH_CHARACTERS)] | None
    where: Annotated[FlatObject | list[str], BeforeValidator(_object_or_pairs)] | None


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
"""Memories and the project's decisions, less the journal."""
SHARED = Condition("shared", "=", True)
PRIVATE = Condition("private", "=", True)
JOURNAL, NO_JOURNAL = (Condition("journal", "=", each) for each in (True, False))


def none_of(ids: list[str]) -> Filter:
    return (Condition("other_id", "=", json.dumps(ids)),) if ids else ()


def metadata_entry(key: str, value: object) -> str:
    """As in JSON, 3.0 is 3, and neither is true or "3"."""
    return json.dumps([key, int(value) if isinstance(value, float) and value % 1 == 0 else value])


def where(**given: Unpack[Filters]) -> Filter:
    return tuple(_conditions(given))


def _conditions(given: Filters) -> Iterator[Condition]:
    if not given.get("include_archived"):
        yield ACTIVE
    if store := given.get("store"):
        yield from (Condition("store", "=", store), NO_PROJECT_ITEMS)
    yield from (Condition("tag", "=", tag.casefold()) for tag in split_tags(given.get("tag")))
    if (private := given.get("private")) is not None:
        yield PRIVATE if private else SHARED
    if source := given.get("source"):
        yield Condition("source", "=", source)
    if (file := given.get("file")) is not None:
        if not (path := "/".join(segments(file))):
            raise InvalidInputError(f"`file` is {file!r}. Name a file or a folder, as in src/db.")
        yield Condition("file", "=", path)
    for key, values in _metadata_wanted(given.get("where") or {}):
        entries = [metadata_entry(key, value) for value in values]
        yield Condition("metadata", "=", json.dumps(entries))
    first = times.period_edge(given.get("since"), "since", end=False)
    last = times.period_edge(given.get("until"), "until", end=True)
    if first and last and first > last:
        raise InvalidInputError("`since` is after `until`, so nothing could match. Swap them.")
    for comparison, edge in ((">=", first), ("<=", last)):
        if edge:
            yield Condition("created_at", comparison, times.to_microseconds(edge))


def _metadata_wanted(given: FlatObject | list[str]) -> Iterator[tuple[str, list[Any]]]:
    """A typed KEY=VALUE cannot tell 3 from "3", and so matches both."""
    if isinstance(given, dict):
        yield from ((key, [value]) for key, value in given.items())
        return
    for key, _, text in (each.partition("=") for each in given):
        values: list[object] = [text]
        with suppress(ValueError, RecursionError):
            values += filter(is_flat, [json.loads(text)])
        yield key, values
