"""What ranking needs to know about every passage, as arrays that follow the database.

A passage's id is its position in each array, so filters are masks and scoring is arithmetic.
"""

from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from uasek_vec import times
from uasek_vec.config import Store
from uasek_vec.storage.database import Database
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.passages import Ids, PassageTable, Vectors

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
_MOST_CACHED_VECTORS = 120_000
_MOST_CACHED_ENTRIES = 4_000
_MOST_CACHED_FILTERS = 16


class Episodes(NamedTuple):
    """For each passage, its episode and its neighbours there. 0 means none."""

    episode: Ids
    previous: Ids
    next: Ids


class Postings(NamedTuple):
    passages: Ids
    counts: NDArray[np.float32]


class Allowed(NamedTuple):
    mask: Mask
    ids: Ids


class Catalog:
    """Call `refresh` and use the result inside one `Database.read`."""

    _revision: int
    _slots_used: int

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

    def allowed(self, wanted: Filter) -> Allowed:
        if wanted not in self._allowed:
            if len(self._allowed) >= _MOST_CACHED_FILTERS:
                self._allowed.clear()
            mask = self._mask(wanted)
            self._allowed[wanted] = Allowed(mask, np.flatnonzero(mask))
        return self._allowed[wanted]

    def postings(self, term: str) -> Postings:
        if term not in self._postings:
            if len(self._postings) >= _MOST_CACHED_ENTRIES:
                self._postings.clear()
            passages, counts = np.unique(self._passages.occurrences(term), return_counts=True)
            self._postings[term] = Postings(passages, counts.astype(np.float32))
        return self._postings[term]

    def vectors(self, ids: Ids) -> Vectors:
        """Of at least one passage; read from the database at first use, then kept."""
        missing = np.unique(ids[self._slots[ids] == 0])
        if len(missing):
            if self._slots_used + len(missing) > _MOST_CACHED_VECTORS:
                self._slots[:], self._slots_used, missing = 0, 1, np.unique(ids)
            self._keep_vectors(missing, self._passages.vectors(missing))
        return self._vectors[self._slots[ids]]

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.rows["memory"]))

    @cached_property
    def relative_length(self) -> NDArray[np.float32]:
        """Each passage's number of terms, over the mean."""
        counts: NDArray[np.float32] = self.rows["term_count"]
        return counts / np.float32(max(counts.sum() / max(self.size, 1), 1))

    @cached_property
    def episodes(self) -> Episodes:
        rows = self.rows
        ids = np.flatnonzero(rows["active"] & (rows["store"] == STORES.index("episodic")))
        ids = ids[np.lexsort((rows["memory"][ids], rows["created"][ids], rows["source"][ids]))]
        linked = (np.diff(rows["source"][ids]) == 0) & (
            np.diff(rows["created"][ids]) <= EPISODE_GAP_SECONDS * 1_000_000
        )
        found = Episodes(*np.zeros((3, len(rows)), np.int64))
        found.episode[ids] = np.cumsum(np.r_[True, ~linked])[: len(ids)]
        found.previous[ids[1:][linked]] = ids[:-1][linked]
        found.next[ids[:-1][linked]] = ids[1:][linked]
        return found

    def _reset(self) -> None:
        self.rows: NDArray[Any] = np.zeros(1, _ROW)
        """One for each passage id. A row whose `memory` is 0 stands for no passage."""
        self._revision = 0
        self._sources: dict[str, int] = {}
        self._slots: NDArray[np.int32] = np.zeros(1, np.int32)
        self._slots_used = 1
        self._vectors: Vectors = np.zeros((1, 0), np.float32)
        self._forget_derived()

    def _forget_derived(self) -> None:
        self._allowed: dict[Filter, Allowed] = {}
        self._postings: dict[str, Postings] = {}
        for name in ("size", "relative_length", "episodes"):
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
            self._slots = np.concatenate([self._slots, np.zeros(growth, np.int32)])
        only_used = (
            changed is not None
            and len(changed) == len(np.unique(fresh["memory"]))
            and np.array_equal(self.rows[ids][_STRUCTURE], fresh[_STRUCTURE])
        )
        if not only_used:
            self.rows[np.isin(self.rows["memory"], changed or [])] = 0
            self._forget_derived()
        self.rows[ids] = fresh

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

    def _keep_vectors(self, ids: Ids, vectors: Vectors) -> None:
        start, stop = self._slots_used, self._slots_used + len(ids)
        if stop > len(self._vectors):
            grown = np.empty((stop + stop // 2, vectors.shape[1]), np.float32)
            if start > 1:
                grown[:start] = self._vectors[:start]
            self._vectors = grown
        self._vectors[start:stop] = vectors
        self._slots[ids] = np.arange(start, stop)
        self._slots_used = stop
