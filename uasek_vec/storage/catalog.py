"""What ranking needs to know about every passage, as arrays that follow the database.

A passage's id is its position in each array, so filters are masks and scoring is arithmetic.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from uasek_vec import times
from uasek_vec.config import Store
from uasek_vec.storage.database import Database
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.passages import Ids, PassageTable
from uasek_vec.storage.vector_cache import VectorCache

STORES: tuple[Store, ...] = get_args(Store)
EPISODE_GAP_SECONDS = 30 * 60
"""Episodic memories from one source belong to one episode until a pause longer than this."""

Mask = NDArray[np.bool_]

_ROW = np.dtype(
    [
        ("id", "i8"),
        ("memory", "i8"),
        ("start", "i4"),
        ("stop", "i4"),
        ("term_count", "f4"),
        ("store", "i1"),
        ("source", "i4"),
        ("active", "?"),
        ("is_memory", "?"),
        ("created", "i8"),
        ("last_used", "i8"),
        ("uses", "f4"),
        ("importance", "f4"),
    ]
)
_SELECT = """
    SELECT passages.id, seq, start, stop, term_count, store, source, archived_at IS NULL,
           kind = 'memory', created_at, last_accessed_at, access_count, importance
    FROM passages JOIN memories ON seq = passages.memory"""
# Use and importance aside, a change to a row outdates what was derived from the rows.
_STRUCTURE = ["memory", "store", "source", "active", "created"]
_MOST_DERIVED_BYTES = 64_000_000
_ENTRY_BYTES = 500

_Arrays = TypeVar("_Arrays", bound=tuple[NDArray[Any], ...])


class Runs(NamedTuple):
    """By passage id. A run is an episode, or else the passages of one memory."""

    run: Ids
    previous: Ids
    """Its neighbour in the run; 0 if there is none."""
    next: Ids
    lateness: NDArray[np.float32]
    """From 0 at the start of an episode of several memories, towards 1. Elsewhere 0."""


class Postings(NamedTuple):
    passages: Ids
    counts: NDArray[np.float32]


class Allowed(NamedTuple):
    mask: Mask
    ids: Ids

    def among(self, ids: Ids) -> "Allowed":
        """Those of `ids`, which are sorted, that are allowed."""
        mask = np.zeros_like(self.mask)
        mask[ids] = self.mask[ids]
        return Allowed(mask, ids[mask[ids]])


_NOWHERE = Postings(np.zeros(0, np.int64), np.zeros(0, np.float32))


class Catalog:
    """Call `refresh` and use the result inside one `Database.read`."""

    _revision: int
    _derived: dict[Hashable, Any]
    _derived_bytes: int

    def __init__(self, database: Database) -> None:
        self._db = database
        self._passages = PassageTable(database)
        self._origin: tuple[str, int] | None = None
        self._reset()

    def refresh(self) -> None:
        epoch, revision = self._db.execute(
            """SELECT (SELECT value FROM meta WHERE key = 'epoch'),
                      (SELECT coalesce(max(revision), 0) FROM changes)"""
        ).fetchone()
        origin = (epoch, self._db.generation)
        if origin != self._origin or revision < self._revision:
            self._reset()
            self._apply(self._read("", []), changed=None)
        elif revision > self._revision:
            since = "SELECT memory FROM changes WHERE revision > ?"
            changed = [seq for (seq,) in self._db.execute(since, [self._revision])]
            self._apply(self._read(f"WHERE seq IN ({since})", [self._revision]), changed)
        self._origin, self._revision = origin, revision

    def derived(self, key: Hashable, derive: Callable[[], _Arrays]) -> _Arrays:
        """The arrays that `derive` makes, kept under `key` until a passage comes or goes."""
        if key not in self._derived:
            arrays = derive()
            if self._derived_bytes > _MOST_DERIVED_BYTES:
                self._derived, self._derived_bytes = {}, 0
            self._derived[key] = arrays
            self._derived_bytes += _ENTRY_BYTES + sum(array.nbytes for array in arrays)
        found: _Arrays = self._derived[key]
        return found

    def allowed(self, wanted: Filter) -> Allowed:
        def derive() -> Allowed:
            mask = self._mask(wanted)
            return Allowed(mask, np.flatnonzero(mask))

        return self.derived(wanted, derive)

    def postings(self, term: str) -> Postings:
        def derive() -> Postings:
            occurrences = self._passages.occurrences(term)
            if not len(occurrences):
                return _NOWHERE
            edges = np.flatnonzero(occurrences[1:] != occurrences[:-1]) + 1
            edges = np.concatenate([[0], edges, [len(occurrences)]])
            return Postings(occurrences[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32))

        return self.derived(term, derive)

    def having(self, term: str) -> Mask:
        def derive() -> tuple[Mask]:
            mask = np.zeros(len(self.rows), bool)
            mask[self.postings(term).passages] = True
            return (mask,)

        return self.derived(("having", term), derive)[0]

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.rows["memory"]))

    @cached_property
    def relative_length(self) -> NDArray[np.float32]:
        """Each passage's number of terms, over the mean."""
        counts: NDArray[np.float32] = self.rows["term_count"]
        return counts / np.float32(max(counts.sum() / max(self.size, 1), 1))

    @cached_property
    def by_time(self) -> tuple[Ids, Ids]:
        """Passage ids in order of creation, and their times."""
        ids = np.flatnonzero(self.rows["memory"])
        ids = ids[np.argsort(self.rows["created"][ids], kind="stable")]
        return ids, self.rows["created"][ids]

    @cached_property
    def runs(self) -> Runs:
        ids = np.flatnonzero(self.rows["memory"])
        memory, created = self.rows["memory"][ids], self.rows["created"][ids]
        is_event = (self.rows["active"] & (self.rows["store"] == STORES.index("episodic")))[ids]
        source = np.where(is_event, self.rows["source"][ids], -1)
        order = np.lexsort((memory, created, source))
        ids, memory, created, source = ids[order], memory[order], created[order], source[order]

        is_soon = np.diff(created) <= EPISODE_GAP_SECONDS * 1_000_000
        next_event = (source[1:] >= 0) & (np.diff(source) == 0) & is_soon & (np.diff(memory) != 0)
        linked = next_event | (np.diff(memory) == 0)
        starts = np.concatenate([[True], ~linked])[: len(ids)]
        run = np.cumsum(starts)
        position = np.arange(len(ids)) - np.flatnonzero(starts)[run - 1]

        links = np.zeros((3, len(self.rows)), np.int64)
        runs = Runs(links[0], links[1], links[2], np.zeros(len(self.rows), np.float32))
        runs.run[ids] = run
        runs.previous[ids[1:][linked]] = ids[:-1][linked]
        runs.next[ids[:-1][linked]] = ids[1:][linked]
        runs.lateness[ids] = np.isin(run, run[1:][next_event]) * position / (3 + position)
        return runs

    def _reset(self) -> None:
        self.rows: NDArray[Any] = np.zeros(1, _ROW)
        """One for each passage id. A row whose `memory` is 0 stands for no passage."""
        self._revision = 0
        self._sources: dict[str, int] = {}
        self.vectors = VectorCache(self._passages)
        self._forget_derived()

    def _forget_derived(self) -> None:
        self._derived, self._derived_bytes = {}, 0
        for name in ("size", "relative_length", "by_time", "runs"):
            self.__dict__.pop(name, None)

    def _read(self, where: str, values: list[int]) -> NDArray[Any]:
        stores, sources = {store: code for code, store in enumerate(STORES)}, self._sources
        return np.fromiter(
            (
                (*row[:5], stores[row[5]], sources.setdefault(row[6], len(sources)), *row[7:])
                for row in self._db.execute(f"{_SELECT} {where}", values)
            ),
            _ROW,
        )

    def _apply(self, fresh: NDArray[Any], changed: list[int] | None) -> None:
        ids = fresh["id"]
        if (growth := ids.max(initial=0) + 1 - len(self.rows)) > 0:
            self.rows = np.concatenate([self.rows, np.zeros(growth, _ROW)])
        only_used = (
            changed is not None
            and len(changed) == len(np.unique(fresh["memory"]))
            and np.array_equal(self.rows[ids][_STRUCTURE], fresh[_STRUCTURE])
        )
        if only_used:
            self.rows[ids] = fresh
            return
        self.rows[np.isin(self.rows["memory"], changed or [])] = 0
        self.rows[ids] = fresh
        self._forget_derived()
        self.vectors.follow(np.flatnonzero(self.rows["memory"]))

    def _mask(self, wanted: Filter) -> Mask:
        rows = self.rows
        mask: Mask = rows["memory"] != 0 if wanted.include_archived else rows["active"].copy()
        if wanted.store:
            mask &= (rows["store"] == STORES.index(wanted.store)) & rows["is_memory"]
        if wanted.since:
            mask &= rows["created"] >= times.to_microseconds(wanted.since)
        if wanted.until:
            mask &= rows["created"] <= times.to_microseconds(wanted.until)
        for tag in wanted.tags:
            tagged = self._db.execute("SELECT memory FROM tags WHERE tag = ?", [tag.casefold()])
            mask &= np.isin(rows["memory"], [seq for (seq,) in tagged])
        return mask
