"""The nearest passages that a filter allows: through the index, or by comparing them all."""

import numpy as np

from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.passages import Ids, Vectors

# What a query to Chroma costs, and each further result, in vectors compared in memory.
_QUERY_COST = 25_000
_RESULT_COST = 30
_MOST_RESULTS = 5_000


def nearest(
    vector: Vectors, count: int, allowed: Allowed, catalog: Catalog, index: VectorIndex | None
) -> Ids:
    """Up to `count` passage ids, in no order. Fewer only if the filter allows fewer."""
    ids = allowed.ids
    if index and len(ids) and not _is_quicker_without(index, len(ids), catalog):
        ids = _shortlist(vector, min(count, len(ids)), allowed, catalog, index)
    if len(ids) <= count:
        return ids
    return ids[np.argpartition(-catalog.vectors.cosines(ids, vector), count)[:count]]


def _is_quicker_without(index: VectorIndex, allowed: int, catalog: Catalog) -> bool:
    """An index that needs repair or catching up is still asked, so that it gets them."""
    is_cheap = catalog.size <= _QUERY_COST or allowed <= _QUERY_COST / 4
    return catalog.vectors.holds_all and is_cheap and index.is_in_order()


def _shortlist(
    vector: Vectors, count: int, allowed: Allowed, catalog: Catalog, index: VectorIndex
) -> Ids:
    """Chroma's own filters slow down as a collection grows. Instead it is asked for as many more
    results as the filter should remove; if too few are left, all the allowed ones are returned."""
    share = len(allowed.ids) / catalog.size
    asked = int(count / share * (1.1 if share > 0.9 else 1.5)) + 1
    worthwhile = asked <= _MOST_RESULTS and (share > 0.5 or asked * _RESULT_COST < len(allowed.ids))
    if not worthwhile or not (found := index.nearest(vector, asked)):
        return allowed.ids
    known = found.ids[found.ids < len(allowed.mask)]
    kept = known[allowed.mask[known]]
    unindexed = allowed.ids[np.searchsorted(allowed.ids, found.covered, side="right") :]
    if len(kept) < min(count, len(allowed.ids) - len(unindexed)):
        return allowed.ids
    return np.concatenate([kept, unindexed])
