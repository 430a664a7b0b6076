"""The memories that one could clash with: the nearest in meaning, and in rare words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uasek_vec import pacing
from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.rivals import rivals_of
from uasek_vec.inference.runtime import Embedder
from uasek_vec.records import Memory
from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.filters import ACTIVE, NO_PROJECT_ITEMS
from uasek_vec.storage.nearest import Finder
from uasek_vec.storage.passages import Ids
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import Span

_BY_MEANING = 6
_BY_WORDS = 3
_BY_RIVAL = 4
_MOST_COMPARED = 40
_MOST_PASSAGES_AMONG = 1_000
_CELLS = 4_000_000
# For a long text, comparing everything at once is quicker than a query for each passage.
_LONG_TEXT_PASSAGES, _MOST_COMPARED_WHOLE = 200, 100_000
_MOST_TERMS, _MOST_CHARACTERS = 1_000, 100_000


class Neighbour(NamedTuple):
    memory: Memory
    similarity: float
    focus: tuple[Span, Span]
    """The two passages that are most alike: the subject's, then this memory's."""


class Neighbourhood:
    """Use it inside the read transaction that its finder is of."""

    def __init__(self, finder: Finder, embedder: Embedder, most_passages: int | None) -> None:
        # It asks many times over, and the index would take in a batch each time.
        self._finder, self._catalog = replace(finder, may_wait=False), finder.catalog
        self._embedder, self._most_passages = embedder, most_passages

    def around(self, memory: Memory) -> list[Neighbour]:
        catalog, own = self._catalog, self._passages_of([memory])
        mask = catalog.allowed((ACTIVE, NO_PROJECT_ITEMS)).mask.copy()
        mask[own] = False
        allowed, own = Allowed(mask, np.flatnonzero(mask)), own[: self._most_passages]
        if not len(own) or not len(allowed.ids):
            return []
        close = allowed.ids
        if len(own) < _LONG_TEXT_PASSAGES or catalog.size > _MOST_COMPARED_WHOLE:
            vectors = pacing.giving_way(catalog.vectors(own))
            close = np.concatenate([self._finder.nearest(v, _BY_MEANING, allowed) for v in vectors])
        opening = memory.content[:_MOST_CHARACTERS]
        worded = _sharing_terms(passage_terms(opening), _BY_WORDS, allowed, catalog)
        if cues.tells_of_change(opening):
            rivals = passage_terms(" ".join(rivals_of(opening)))
            worded = np.concatenate([worded, _sharing_terms(rivals, _BY_RIVAL, allowed, catalog)])
        return self._compare(own, close) + self._compare(own, worded)

    def reads_all_of(self, memory: Memory) -> bool:
        return not self._most_passages or len(self._passages_of([memory])) <= self._most_passages

    def among(self, memory: Memory, others: Sequence[Memory]) -> list[Neighbour]:
        own = self._passages_of([memory])[:_MOST_PASSAGES_AMONG]
        return self._compare(own, self._passages_of(others))

    def _passages_of(self, memories: Sequence[Memory]) -> Ids:
        return self._catalog.tables.passages.ids_of([memory.id for memory in memories])

    def _compare(self, own: Ids, theirs: Ids) -> list[Neighbour]:
        """The closest memories of `theirs`, each by its closest passage, closest first."""
        if not len(own) or not len(theirs):
            return []
        catalog, rows, theirs = self._catalog, self._catalog.rows, np.unique(theirs)
        ours = catalog.vectors(own)
        # A few rows at a time: all the cosines of two long texts would take gigabytes.
        parts = np.array_split(theirs, min(len(theirs), len(theirs) * len(own) // _CELLS + 1))
        cosines = [(catalog.vectors(part) @ ours.T).max(1) for part in pacing.giving_way(parts)]
        similarities = self._embedder.similarity(np.concatenate(cosines))
        closest: dict[int, int] = {}
        for place in np.argsort(-similarities):
            closest.setdefault(int(rows["memory"][theirs[place]]), place)
            if len(closest) == _MOST_COMPARED:
                break
        memories = catalog.tables.memories.by_seq(list(closest))

        def span(passage: int) -> Span:
            return int(rows["start"][passage]), int(rows["stop"][passage])

        partners = (catalog.vectors(theirs[list(closest.values())]) @ ours.T).argmax(1)
        return [
            Neighbour(memories[seq], float(similarities[at]), (span(partner), span(theirs[at])))
            for (seq, at), partner in zip(closest.items(), own[partners], strict=True)
        ]


def _sharing_terms(terms: list[str], count: int, allowed: Allowed, catalog: Catalog) -> Ids:
    """Finds a sentence that its passage's vector drowns, and an update that names no subject."""
    scores = np.zeros(len(allowed.mask), np.float32)
    for term in list(dict.fromkeys(terms))[:_MOST_TERMS]:
        if len(holders := catalog.postings(term).passages):
            scores[holders] += math.log(1 + catalog.size / len(holders))
    found = np.flatnonzero(scores * allowed.mask)
    weighted = scores[found] / np.sqrt(1 + catalog.snapshot.relative_length[found])
    return found[np.argsort(-weighted)[:count]]
