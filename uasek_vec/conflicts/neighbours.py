"""The memories that one could clash with: the nearest in meaning, and in rare words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.rivals import rivals_of
from uasek_vec.engine.workspace import Workspace
from uasek_vec.records import Memory
from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.index import VectorIndex
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.nearest import nearest
from uasek_vec.storage.passages import Ids
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import Span

_BY_MEANING = 6
_BY_WORDS = 3
_BY_RIVAL = 4
_MOST_BY_MEANING = 40
_MOST_TERMS = 1_000


class Neighbour(NamedTuple):
    memory: Memory
    similarity: float
    focus: tuple[Span, Span]
    """The two passages that are most alike: the subject's, then this memory's."""


class Neighbourhood:
    """Use it inside one `Database.read`, after `Catalog.refresh`."""

    def __init__(self, workspace: Workspace, index: VectorIndex | None, most_passages: int | None):
        self._workspace, self._index, self._most_passages = workspace, index, most_passages
        self._catalog = workspace.catalog

    def around(self, memory: Memory) -> list[Neighbour]:
        catalog, own = self._catalog, self._passages_of([memory])
        mask = catalog.allowed(Filter()).mask & catalog.rows["is_memory"]
        mask[own] = False
        allowed, own = Allowed(mask, np.flatnonzero(mask)), own[: self._most_passages]
        if not len(own) or not len(allowed.ids):
            return []
        close = [
            nearest(v, _BY_MEANING, allowed, catalog, self._index) for v in catalog.vectors.of(own)
        ]
        by_meaning = self._compare(own, np.concatenate(close))[:_MOST_BY_MEANING]
        worded = _sharing_terms(passage_terms(memory.content), _BY_WORDS, allowed, catalog)
        if cues.tells_of_change(memory.content):
            rivals = passage_terms(" ".join(rivals_of(memory.content)))
            worded = np.concatenate([worded, _sharing_terms(rivals, _BY_RIVAL, allowed, catalog)])
        return by_meaning + self._compare(own, worded)

    def reads_all_of(self, memory: Memory) -> bool:
        return not self._most_passages or len(self._passages_of([memory])) <= self._most_passages

    def among(self, memory: Memory, others: Sequence[Memory]) -> list[Neighbour]:
        return self._compare(self._passages_of([memory]), self._passages_of(others))

    def _passages_of(self, memories: Sequence[Memory]) -> Ids:
        sql = """SELECT passages.id FROM passages JOIN memories ON seq = memory
                 WHERE memories.id = ? ORDER BY passages.id"""
        rows = (row for memory in memories for row in self._workspace.db.execute(sql, [memory.id]))
        return np.array([passage for (passage,) in rows], np.int64)

    def _compare(self, own: Ids, theirs: Ids) -> list[Neighbour]:
        """The memories of `theirs`, each by its closest passage, closest first."""
        if not len(own) or not len(theirs):
            return []
        rows = self._catalog.rows
        cosines = self._catalog.vectors.of(theirs) @ self._catalog.vectors.of(own).T
        similarities = self._workspace.embedder().similarity(cosines.max(axis=1))
        closest: dict[int, int] = {}
        for place in np.argsort(-similarities):
            closest.setdefault(int(rows["memory"][theirs[place]]), place)
        memories = self._workspace.memories.by_seq(list(closest))

        def span(passage: int) -> Span:
            return int(rows["start"][passage]), int(rows["stop"][passage])

        return [
            Neighbour(
                memories[seq],
                float(similarities[place]),
                (span(own[cosines[place].argmax()]), span(theirs[place])),
            )
            for seq, place in closest.items()
        ]


def _sharing_terms(terms: list[str], count: int, allowed: Allowed, catalog: Catalog) -> Ids:
    """Finds a sentence that its passage's vector drowns, and an update that names no subject."""
    scores = np.zeros(len(allowed.mask), np.float32)
    for term in list(dict.fromkeys(terms))[:_MOST_TERMS]:
        if len(holders := catalog.postings(term).passages):
            scores[holders] += math.log(1 + catalog.size / len(holders))
    found = np.flatnonzero(scores * allowed.mask)
    weighted = scores[found] / np.sqrt(1 + catalog.relative_length[found])
    return found[np.argsort(-weighted)[:count]]
