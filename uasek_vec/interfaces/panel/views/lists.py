"""Pages of memories, each with what may no longer hold about it."""

from collections.abc import Sequence
from typing import Literal, Unpack

from pydantic import BaseModel

from uasek_vec.conflicts.findings import known
from uasek_vec.engine.call import Call
from uasek_vec.memories.citations import missing_from
from uasek_vec.memories.currency import Updates, mark
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.records import Limit, Memory, Offset
from uasek_vec.results import MemoryList
from uasek_vec.search.retrieval import unranked
from uasek_vec.storage.filters import (
    ACTIVE,
    ARCHIVED,
    JOURNAL,
    NO_JOURNAL,
    PRIVATE,
    Filter,
    Filters,
    where,
)

Shelf = Literal["notes", "archive", "outdated", "missing"]

_MOST_CHECKED = 5_000
_SHELVES: dict[str, Filter] = {
    "notes": (ACTIVE, NO_JOURNAL),
    "archive": (ARCHIVED,),
    "captured": (ACTIVE, PRIVATE, NO_JOURNAL),
    "journal": (ACTIVE, JOURNAL),
}


class Overview(BaseModel):
    kind: str
    """Of the store: `project`, `scope` or `personal`."""
    captured: int
    journal: int


class Row(BaseModel):
    """Its marks are named as a hit's are."""

    memory: Memory
    outdated_by: str | None
    missing_files: list[str]
    renamed_files: dict[str, str]
    left_file: str | None


class Rows(BaseModel):
    rows: list[Row]
    total: int
    notices: list[str]


class Statements(BaseModel):
    statements: list[Memory]
    waiting: list[str]
    """The ids of them all."""


def overview(call: Call) -> Overview:
    captured, journal = (call.memories.count(_SHELVES[each]) for each in ("captured", "journal"))
    return Overview(kind=call.place.kind, captured=captured, journal=journal)


def rows(
    call: Call,
    limit: Limit,
    offset: Offset = 0,
    shelf: Shelf | None = None,
    **filters: Unpack[Filters],
) -> Rows:
    """A page of a `shelf`, or else of what the filters allow. The latest come first."""
    table, notices = call.memories, vanished_notices(call)
    with call.db.read():
        if shelf in ("outdated", "missing"):
            found = _outdated(call) if shelf == "outdated" else _citing_what_has_gone(call, notices)
            page, total = found[offset : offset + limit], len(found)
        else:
            wanted = _SHELVES[shelf] if shelf else where(**filters)
            order = "archived_at" if shelf == "archive" else "created_at"
            page, total = table.latest(wanted, limit, offset, by=order), table.count(wanted)
        return Rows(rows=marked(call, page), total=total, notices=notices)


def archived(call: Call, limit: Limit, offset: Offset = 0) -> MemoryList:
    """The latest to be archived come first. The page uses `rows`, but this route is public."""
    page = rows(call, limit, offset, "archive")
    return MemoryList(memories=[each.memory for each in page.rows], total=page.total)


def statements(call: Call, limit: Limit) -> Statements:
    """Those that were captured and have not been kept, the latest first."""
    with call.db.read():
        wanted = _SHELVES["captured"]
        return Statements(
            statements=call.memories.latest(wanted, limit),
            waiting=call.memories.column("id", wanted),
        )


def journal(call: Call, limit: Limit, offset: Offset = 0) -> MemoryList:
    with call.db.read():
        page = call.memories.latest(_SHELVES["journal"], limit, offset)
        return MemoryList(memories=page, total=call.memories.count(_SHELVES["journal"]))


def marked(call: Call, memories: Sequence[Memory]) -> list[Row]:
    hits = list(map(unranked, memories))
    mark(call, hits, Updates(call, memories))
    return [Row(**dict(hit)) for hit in hits]


def _outdated(call: Call) -> list[Memory]:
    older = (conflict.memories[0] for conflict in known(call).conflicts)
    return list({each.id: each for each in older}.values())


def _citing_what_has_gone(call: Call, notices: list[str]) -> list[Memory]:
    notes = call.memories.latest(_SHELVES["notes"], _MOST_CHECKED + 1)
    if len(notes) > _MOST_CHECKED:
        notices.append(f"Only the latest {_MOST_CHECKED:,} memories were checked.")
    return [each for each in notes[:_MOST_CHECKED] if missing_from(call, each.content)]
