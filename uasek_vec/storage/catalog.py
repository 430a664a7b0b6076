"""The passages as one read transaction sees them: their rows, keywords, vectors and filters."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uasek_vec.storage.array_cache import Arrays
from uasek_vec.storage.filters import COMPARISONS, SHARED, Filter
from uasek_vec.storage.passages import Ids, Vectors
from uasek_vec.storage.snapshot import Snapshot
from uasek_vec.storage.tables import Tables
from uasek_vec.storage.vector_cache import MOST_KEPT

Mask = NDArray[np.bool_]

# A process that keeps searching does better to read all the vectors, once.
_FETCHES_BEFORE_ALL = 12
_CHUNK = 400  # Vectors that fit in a processor's cache while they are picked out and compared.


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
    """What it reads from the database is kept in the snapshot, for other calls to use."""

    def __init__(self, snapshot: Snapshot, tables: Tables) -> None:
        self.snapshot, self.rows, self.size = snapshot, snapshot.rows, len(snapshot.ids)
        self.tables = tables

    def derived(self, key: Hashable, derive: Callable[[], Arrays]) -> Arrays:
        """The arrays that `derive` makes, kept under `key` until a memory changes."""
        return self.snapshot.derived.get(key, derive)

    def allowed(self, wanted: Filter) -> Allowed:
        wanted += (SHARED,) * self.tables.db.hides_private

        def derive() -> Allowed:
            mask: Mask = self.rows["memory"] != 0
            for each in wanted:
                if each.column in (self.rows.dtype.names or ()):
                    codes = self.snapshot.codes
                    value = codes.get(each.value, -1) if isinstance(each.value, str) else each.value
                    mask &= COMPARISONS[each.comparison](self.rows[each.column], value)
                else:
                    sql = f"SELECT seq FROM memories WHERE {each.sql}"
                    mask &= np.isin(self.rows["memory"], self.tables.db.column(sql, [each.value]))
            return Allowed(mask, np.flatnonzero(mask))

        # A second file can bring a memory without changing it.
        by_file = any(each.column == "file" for each in wanted)
        return self.derived((wanted, by_file and self.tables.origins.version()), derive)

    def postings(self, term: str) -> Postings:
        return self.derived(term, lambda: self.read_postings(term))

    def read_postings(self, term: str) -> Postings:
        """For a caller that keeps them in a form of its own."""
        occurrences = self.tables.passages.occurrences(term)
        if not len(occurrences):
            return _NOWHERE
        edges = np.flatnonzero(occurrences[1:] != occurrences[:-1]) + 1
        edges = np.concatenate([[0], edges, [len(occurrences)]])
        return Postings(occurrences[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32))

    def having(self, term: str) -> Mask:
        def derive() -> tuple[Mask]:
            mask = np.zeros(len(self.rows), bool)
            mask[self.tables.passages.occurrences(term)] = True
            return (mask,)

        return self.derived(("having", term), derive)[0]

    @property
    def is_warm(self) -> bool:
        """Whether this process keeps asking for vectors, and has room for them all."""
        return self.snapshot.vectors.fetches >= _FETCHES_BEFORE_ALL and self.size < MOST_KEPT

    def vectors(self, ids: Ids) -> Vectors:
        """Of at least one passage."""
        matrix, rows = self.snapshot.vectors.holding(ids, self.tables.passages)
        found: Vectors = np.take(matrix, rows, axis=0)
        return found

    def cosines(self, ids: Ids, vector: Vectors) -> Vectors:
        """Of each passage with `vector`. BLAS is avoided: waking its threads takes longer."""
        found: Vectors
        if self.size / 4 < len(ids) < MOST_KEPT:
            matrix, rows = self.snapshot.vectors.holding(ids, self.tables.passages)
            found = np.vecdot(matrix, vector)[rows]  # Quicker than picking out this many.
        else:
            chunks = (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))
            found = np.concatenate([np.vecdot(self.vectors(chunk), vector) for chunk in chunks])
        return found
