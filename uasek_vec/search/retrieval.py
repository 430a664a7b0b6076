"""From a query to ranked memories."""

from dataclasses import dataclass

import numpy as np

from uasek_vec import times
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Embedder, Floats
from uasek_vec.results import Hit
from uasek_vec.search import ranking, reranking, weighting
from uasek_vec.search.evidence import Evidence, gather_evidence
from uasek_vec.search.query import parse_query
from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.filters import Filter
from uasek_vec.storage.nearest import Finder

_LEAST_CANDIDATES = 32


@dataclass(frozen=True)
class Retriever:
    """Use it inside the read transaction that its finder is of."""

    embedder: Embedder
    models: Models
    finder: Finder

    @property
    def catalog(self) -> Catalog:
        return self.finder.catalog

    def hits(
        self, query: str, limit: int, wanted: Filter, *, fast: bool, explain: bool
    ) -> list[Hit]:
        """The best memories, each with its best passage."""
        allowed = self.catalog.allowed(wanted)
        if not len(allowed.ids):
            return []
        evidence = self.evidence(query, limit, allowed)
        if not fast:
            evidence.signs.update(self.second_opinion(query, evidence))

        rows = self.catalog.rows[evidence.passages]
        relevance = ranking.relevance(ranking.points(evidence))
        decay = weighting.decay_of_rows(rows)
        weight = weighting.weight(rows["store"], rows["importance"], decay)
        scores, weak = relevance * weight, ranking.is_weak(evidence)

        best: dict[int, int] = {}
        order = np.argsort(-scores, kind="stable")
        for position, seq in zip(order.tolist(), rows["memory"][order].tolist(), strict=True):
            best.setdefault(seq, position)
            if len(best) == limit:
                break
        memories = self.catalog.tables.memories.by_seq(list(best))
        return [
            Hit(
                memory=memories[seq],
                score=scores[at],
                relevance=relevance[at],
                decay=decay[at],
                weak=bool(weak[at]),
                passage=memories[seq].content[rows["start"][at] : rows["stop"][at]],
                factors=ranking.explain(evidence, at, relevance[at], memories[seq], decay[at])
                if explain
                else None,
            )
            for seq, at in best.items()
        ]

    def evidence(self, query: str, limit: int, allowed: Allowed) -> Evidence:
        """Of enough passages to make `limit` memories, though one long note may hold the best."""
        parsed = parse_query(query, self.catalog, times.today())
        count = max(_LEAST_CANDIDATES, limit * 3 // 2)
        while True:
            found = gather_evidence(parsed, count, allowed, self.embedder, self.finder)
            memories = np.unique(self.catalog.rows["memory"][found.passages])
            if len(memories) >= limit or count >= len(allowed.ids):
                return found
            count *= 8

    def second_opinion(self, query: str, evidence: Evidence) -> dict[str, Floats]:
        """The cross-encoder's sign, or nothing if the first stage is sure."""
        positions = reranking.contenders(ranking.points(evidence))
        if len(positions) < 2:
            return {}
        texts = reranking.texts_in_context(evidence.passages[positions], self.catalog)
        name, scores = reranking.cross_encode(query, texts, self.models)
        sign = np.zeros(len(evidence.passages), np.float32)
        sign[positions] = scores
        return {name: sign}
