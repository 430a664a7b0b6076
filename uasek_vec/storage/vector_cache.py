"""Passages' vectors in memory: each is read from the database at its first use, then kept."""

import threading

import numpy as np

from uasek_vec.storage.passages import Ids, PassageTable, Vectors

MOST_KEPT = 200_000

_FETCH_BATCH = 2_000


class VectorCache:
    """Shared by threads. A row is never written twice, so a matrix is read without the lock."""

    def __init__(self) -> None:
        self.fetches = 0
        self._slots = np.zeros(1, np.int32)
        """By passage id, its row in `_matrix`. Row 0 is never used, and means not yet read."""
        self._matrix: Vectors = np.zeros((1, 0), np.float32)
        self._used = 1
        self._lock = threading.Lock()

    def holding(self, ids: Ids, table: PassageTable) -> tuple[Vectors, Ids]:
        """A matrix that has the vectors of these passages, and the row of each."""
        with self._lock:
            if (growth := ids.max(initial=0) + 1 - len(self._slots)) > 0:
                self._slots = np.concatenate([self._slots, np.zeros(growth, np.int32)])
            if not self._slots[ids].all():
                self.fetches += 1
                self._fetch(np.unique(ids), table)
            return self._matrix[: self._used], self._slots[ids].astype(np.int64)

    def _fetch(self, ids: Ids, table: PassageTable) -> None:
        missing = ids[self._slots[ids] == 0]
        if self._used + len(missing) > MOST_KEPT:
            self._slots[:], self._used, missing = 0, 1, ids
            self._matrix = self._matrix[:1].copy()
        start, stop = self._used, self._used + len(missing)
        for offset in range(0, len(missing), _FETCH_BATCH):
            vectors = table.vectors(missing[offset : offset + _FETCH_BATCH])
            if stop > len(self._matrix):
                kept = self._matrix[:start]
                self._matrix = np.zeros((stop + stop // 4, vectors.shape[1]), np.float32)
                self._matrix[: len(kept), : kept.shape[1]] = kept
            self._matrix[start + offset :][: len(vectors)] = vectors
        self._slots[missing] = np.arange(start, stop)
        self._used = stop
