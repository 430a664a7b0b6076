"""From a query to ranked memories."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from uasek_vec import times
from uasek_vec.errors import ModelError
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Embedder, Floats
from uasek_vec.records import Memory
from uasek_vec.results import Hit
from uasek_vec.search import offering, ranking, reranking, weighting
from uasek_vec.search.evidence import IN_THE_PERIOD, Evidence, gather_evidence
from uasek_vec.search.query import parse_query
from uasek_vec.search.tasks import SUITS, task_signs
from uasek_vec.storage.catalog import Allowed, Catalog, Mask
from uasek_vec.storage.filters import ACTIVE, FINDABLE, Filter
from uasek_vec.storage.nearest import Finder
from uasek_vec.text.passages import first_passage

Mode = Literal["default", "fast", "unasked"]
"""`fast` leaves out the cross-encoder. So does `unasked`, whose relevance is a chance of need."""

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

    @cached_property
    def _embed(self) -> Callable[[str], Floats]:
        """One query is asked of the notes, of the journal, and again for more candidates."""
        return cache(self.embedder.embed_query)

    def hits(
        self, query: str, limit: int, wanted: Filter, mode: Mode, *, explain: bool, follow: bool
    ) -> list[Hit]:
        """The best memories, each with its best passage.

        With `follow`, a match with a replaced memory counts for what replaced it.
        """
        allowed = self.catalog.allowed(wanted)
        if not len(allowed.ids):
            return []
        heirs = _Heirs(self.catalog, wanted) if follow and ACTIVE in wanted else None
        if heirs:
            allowed = self.catalog.allowed(tuple(FINDABLE if c == ACTIVE else c for c in wanted))
        evidence = self.evidence(query, limit, allowed, heirs)
        rows = self.catalog.rows[evidence.passages]
        relevance, weak = self._relevance(query, evidence, mode)
        decay = weighting.decay_of_rows(rows)
        weight = weighting.weight(rows["store"], rows["importance"], decay)
        scores = relevance * weight

        order = np.argsort(-scores, kind="stable")
        seqs = rows["memory"][order].tolist()
        owners = heirs.of(rows[order]) if heirs else seqs
        best: dict[int, int] = {}
        for position, owner in zip(order.tolist(), owners, strict=True):
            if owner:
                best.setdefault(owner, position)
            if len(best) == limit:
                break
        matched = rows["memory"][list(best.values())].tolist()
        memories = self.catalog.tables.memories.by_seq([*best, *matched])

        def hit(at: int) -> Hit:
            memory = memories[rows["memory"][at]]
            return Hit(
                memory=memory,
                score=scores[at],
                relevance=relevance[at],
                decay=decay[at],
                weak=bool(weak[at]),
                passage=memory.content[rows["start"][at] : rows["stop"][at]]
                or first_passage(memory.content),
                factors=ranking.explain(evidence, at, relevance[at], memory, decay[at])
                if explain
                else None,
            )

        def inherited(seq: int, at: int) -> Hit:
            own = hit(order[seqs.index(seq)]) if seq in seqs else None
            return standing_in(memories[seq], hit(at), own)

        return [hit(at) if rows["memory"][at] == n else inherited(n, at) for n, at in best.items()]

    def evidence(
        self, query: str, limit: int, allowed: Allowed, heirs: "_Heirs | None" = None
    ) -> Evidence:
        """Of enough passages to make `limit` memories, though one long note may hold the best."""
        parsed = parse_query(query, self.catalog, times.today())
        count = max(_LEAST_CANDIDATES, limit * 3 // 2)
        while True:
            found = gather_evidence(parsed, count, allowed, self.embedder, self._embed, self.finder)
            rows = self.catalog.rows[found.passages]
            owners = {*(heirs.of(rows) if heirs else rows["memory"].tolist())} - {0}
            if len(owners) >= limit or count >= len(allowed.ids):
                return found
            count *= 8

    def _relevance(self, query: str, evidence: Evidence, mode: Mode) -> tuple[Floats, Mask]:
        """Of each passage, and whether it is weak. The evidence gains the signs that were used."""
        mapped = task_signs(evidence, self.embedder, self.catalog)
        if mode == "unasked":
            chances = offering.chances(evidence, mapped, self.catalog)
            return chances, chances < offering.WORTH_ADDING
        if mapped:
            evidence.signs[SUITS] = mapped[SUITS]
        if mode == "default" and IN_THE_PERIOD not in evidence.signs:
            evidence.signs.update(self._second_opinion(query, evidence))
        return ranking.relevance(ranking.points(evidence)), ranking.is_weak(evidence)

    def _second_opinion(self, query: str, evidence: Evidence) -> dict[str, Floats]:
        """The cross-encoder's sign, or nothing if the first stage is sure."""
        positions = reranking.contenders(points := ranking.points(evidence))
        if len(positions) < 2:
            return {}
        texts = reranking.texts_in_context(evidence.passages[positions], self.catalog)
        try:
            read = reranking.cross_encode(query, texts, points[positions], self.models)
        except ModelError as error:
            self.finder.notify(f"The hits were not reranked. {error}")
            return {}
        signs = {name: np.zeros_like(points) for name in read}
        for name, scores in read.items():
            signs[name][positions] = scores
        return signs


class _Heirs:
    """What stands at the end of each chain of replacements, if the filter allows it."""

    def __init__(self, catalog: Catalog, wanted: Filter) -> None:
        self._table, self._wanted = catalog.tables.memories, wanted
        self._seqs: dict[int, int] = {}

    def of(self, rows: Any) -> list[int]:
        """The row number of the memory that each passage counts for; or 0."""
        table, seqs = self._table, rows["memory"].tolist()
        if unknown := {*rows["memory"][~rows["active"]].tolist()} - self._seqs.keys():
            for seq, memory in table.by_seq(list(unknown)).items():
                heir = table.heir_of(memory)
                is_wanted = heir and table.passes(heir.id, self._wanted)
                self._seqs[seq] = table.seq_of(heir.id) if heir and is_wanted else 0
        return [self._seqs.get(seq, seq) for seq in seqs]


def standing_in(memory: Memory, outdated: Hit, own: Hit | None) -> Hit:
    """A hit for `memory` in the place of one that it updates. `own` is its hit, if it has one."""
    return outdated.model_copy(
        update={
            "memory": memory,
            "decay": weighting.decay_of(memory),
            "weak": outdated.weak and (own is None or own.weak),
            "passage": own.passage if own else first_passage(memory.content),
        }
    )


def unranked(memory: Memory) -> Hit:
    """For a memory that is offered whatever the query."""
    passage, decay = first_passage(memory.content), weighting.decay_of(memory)
    return Hit(memory=memory, score=0, relevance=0, decay=decay, weak=False, passage=passage)
