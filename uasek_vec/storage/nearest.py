"""The nearest passages that a filter allows: through the index, or by comparing them all."""

from dataclasses import dataclass

import numpy as np

from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.index import Notify, VectorIndex
from uasek_vec.storage.passages import Ids, Vectors

SMALL_STORE = 25_000
"""A query to Chroma costs as much as comparing this many vectors in memory."""

_RESULT_COST = 30  # Of each further result, in vectors compared.
_MOST_RESULTS = 5_000


@dataclass(frozen=True)
class Finder:
    catalog: Catalog
    index: VectorIndex | None
    notify: Notify
    may_wait: bool = True

    def nearest(self, vector: Vectors, count: int, allowed: Allowed) -> Ids:
        """Up to `count` passage ids, in no order. Fewer only if the filter allows fewer."""
        ids, catalog = allowed.ids, self.catalog
        if self.index and len(ids) and not self._is_quicker_without(self.index, len(ids)):
            ids = self._shortlist(self.index, vector, min(count, len(ids)), allowed)
        if len(ids) <= count:
            return ids
        return ids[np.argpartition(-catalog.cosines(ids, vector), count)[:count]]

    def _is_quicker_without(self, index: VectorIndex, allowed: int) -> bool:
        """An index that needs repair or catching up is still asked, so that it gets them."""
        catalog, tables = self.catalog, self.catalog.tables
        if catalog.size > SMALL_STORE and allowed > SMALL_STORE / 4:
            return False
        return (index.is_tended or catalog.is_warm) and index.can_wait(tables)

    def _shortlist(self, index: VectorIndex, vector: Vectors, count: int, allowed: Allowed) -> Ids:
        """Chroma's own filters slow down as a collection grows. Instead it is asked for as many
        more results as the filter should remove; if too few are left, all the allowed are given."""
        share = len(allowed.ids) / self.catalog.size
        asked = int(count / share * (1.1 if share > 0.9 else 1.5)) + 1
        worthwhile = asked <= _MOST_RESULTS and (
            share > 0.5 or asked * _RESULT_COST < len(allowed.ids)
        )
        if not worthwhile or not (
            found := index.nearest(vector, asked, self.notify, may_wait=self.may_wait)
        ):
            return allowed.ids
        known = found.ids[found.ids < len(allowed.mask)]
        kept = known[allowed.mask[known]]
        unindexed = allowed.ids[np.searchsorted(allowed.ids, found.covered, side="right") :]
        if len(kept) < min(count, len(allowed.ids) - len(unindexed)):
            return allowed.ids
        return np.concatenate([kept, unindexed])
