"""Passages' vectors in memory: each is read from the database at its first use, then kept."""

import numpy as np

from uasek_vec.storage.passages import Ids, PassageTable, Vectors

_MOST_KEPT = 200_000
# A process that keeps searching does better to read them all, once.
_FETCHES_BEFORE_ALL = 12
_FETCH_BATCH = 2_000
_CHUNK = 400  # Vectors that fit in a processor's cache while they are picked out and compared.


class VectorCache:
    def __init__(self, passages: PassageTable) -> None:
        self._passages = passages
        self._existing: Ids = np.zeros(0, np.int64)
        self._slots = np.zeros(1, np.int32)
        """By passage id, its row in `_matrix`. Row 0 is never used, and means not yet read."""
        self._matrix: Vectors = np.zeros((1, 0), np.float32)
        self._used = 1
        self._fetches = 0

    def follow(self, existing: Ids) -> None:
        """Take note of which passages there are now, in order."""
        self._existing = existing
        if (growth := existing.max(initial=0) + 1 - len(self._slots)) > 0:
            self._slots = np.concatenate([self._slots, np.zeros(growth, np.int32)])

    @property
    def holds_all(self) -> bool:
        """But for any that were added since they were read."""
        return self._fetches >= _FETCHES_BEFORE_ALL and len(self._existing) < _MOST_KEPT

    def of(self, ids: Ids) -> Vectors:
        """Of at least one passage."""
        slots = self._slots_of(ids)
        found: Vectors = np.take(self._matrix, slots, axis=0)
        return found

    def cosines(self, ids: Ids, vector: Vectors) -> Vectors:
        """Of each passage with `vector`. BLAS is avoided: waking its threads takes longer."""
        found: Vectors
        if self.holds_all and len(ids) > self._used / 4:
            slots = self._slots_of(ids)
            # Reading straight through is quicker than picking out this many.
            found = np.vecdot(self._matrix[1 : self._used], vector)[slots - 1]
        else:
            chunks = (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))
            found = np.concatenate([np.vecdot(self.of(chunk), vector) for chunk in chunks])
        return found

    def _slots_of(self, ids: Ids) -> Ids:
        if not self._slots[ids].all():
            self._fetches += 1
            read_all = self._fetches == _FETCHES_BEFORE_ALL and self.holds_all
            self._fetch(self._existing if read_all else np.unique(ids))
        return self._slots[ids].astype(np.int64)

    def _fetch(self, ids: Ids) -> None:
        missing = ids[self._slots[ids] == 0]
        if self._used + len(missing) > _MOST_KEPT:
            self._slots[:], self._used, missing = 0, 1, ids
        start, stop = self._used, self._used + len(missing)
        for offset in range(0, len(missing), _FETCH_BATCH):
            vectors = self._passages.vectors(missing[offset : offset + _FETCH_BATCH])
            if stop > len(self._matrix):
                kept = self._matrix[:start]
                self._matrix = np.empty((stop + stop // 4, vectors.shape[1]), np.float32)
                self._matrix[: len(kept), : kept.shape[1]] = kept
            self._matrix[start + offset :][: len(vectors)] = vectors
        self._slots[missing] = np.arange(start, stop)
        self._used = stop
