"""From a query to ranked passages."""

from typing import NamedTuple

import numpy as np

from uasek_vec import times
from uasek_vec.inference.runtime import Embedder
from uasek_vec.search import weighting
from uasek_vec.search.keywords import query_terms
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.nearest import nearest


class Ranked(NamedTuple):
    memory_seq: int
    start: int
    stop: int
    score: float
    relevance: float
    decay: float
    weak: bool
    factors: dict[str, float]


def retrieve(
    query: str,
    limit: int,
    wanted: Filter,
    embedder: Embedder,
    catalog: Catalog,
    index: VectorIndex | None,
) -> list[Ranked]:
    vector, allowed = embedder.embed_query(query), catalog.allowed(wanted)
    if not len(allowed.ids):
        return []
    keywords = np.zeros(len(catalog.rows), np.float32)
    for term in query_terms(query):
        for spelling in term.spellings:
            ids, counts = catalog.postings(spelling)
            rarity = np.log(1 + (catalog.size - len(ids) + 0.5) / (len(ids) + 0.5))
            length = 0.25 + 0.75 * catalog.relative_length[ids]
            keywords[ids] += term.weight * rarity * counts * 2.2 / (counts + 1.2 * length)
    count = max(50, 2 * limit)
    matched = allowed.ids[np.argsort(-keywords[allowed.ids])[:count]]
    ids = np.union1d(nearest(vector, count, allowed, catalog, index), matched)
    meaning = embedder.similarity(catalog.vectors(ids) @ vector)
    relevance = 1 / (1 + np.exp(-3 * (meaning + keywords[ids] / 35 - 0.6)))
    rows = catalog.rows[ids]
    idle = (times.to_microseconds(times.now()) - rows["last_used"]) / 1e6
    decay = weighting.decay(rows["store"], idle, rows["uses"])
    scores = relevance * weighting.weight(rows["store"], rows["importance"], decay)
    best: dict[int, Ranked] = {}
    for at in np.argsort(-scores):
        row = rows[at]
        best.setdefault(
            int(row["memory"]),
            Ranked(
                int(row["memory"]),
                int(row["start"]),
                int(row["stop"]),
                float(scores[at]),
                float(relevance[at]),
                float(decay[at]),
                bool(relevance[at] < 0.5),
                {"meaning": float(meaning[at]), "keywords": float(keywords[ids[at]])},
            ),
        )
    return list(best.values())[:limit]
