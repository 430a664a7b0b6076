"""The nearest passages that a filter allows: through the index, or by comparing them all."""

import numpy as np

from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.passages import Ids, Vectors

# What one more result from Chroma costs, in vectors compared directly.
_RESULT_COST = 20
_MOST_RESULTS = 5_000
_CHUNK = 2_000


def nearest(
    vector: Vectors, count: int, allowed: Allowed, catalog: Catalog, index: VectorIndex | None
) -> Ids:
    """Up to `count` passage ids, in no order. Fewer only if the filter allows fewer.

    Chroma's own filters slow down as a collection grows. Instead it is asked for as many more
    results as the filter should remove, and if too few are left the allowed ones are compared.
    """
    if not len(allowed.ids):
        return allowed.ids
    count = min(count, len(allowed.ids))
    share = len(allowed.ids) / catalog.size
    asked = int(count / share * (1.1 if share > 0.9 else 1.5)) + 1
    worthwhile = share > 0.5 or asked * _RESULT_COST < len(allowed.ids)
    candidates = allowed.ids
    if index and worthwhile and asked <= _MOST_RESULTS and (found := index.nearest(vector, asked)):
        known = found.ids[found.ids < len(allowed.mask)]
        unindexed = allowed.ids[np.searchsorted(allowed.ids, found.covered, side="right") :]
        if len(kept := known[allowed.mask[known]]) >= min(count, len(allowed.ids) - len(unindexed)):
            candidates = np.concatenate([kept, unindexed])
    return _closest(vector, count, candidates, catalog)


def _closest(vector: Vectors, count: int, ids: Ids, catalog: Catalog) -> Ids:
    if len(ids) <= count:
        return ids
    chunks = (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))
    cosines = np.concatenate([catalog.vectors(chunk) @ vector for chunk in chunks])
    return ids[np.argpartition(-cosines, count)[:count]]
