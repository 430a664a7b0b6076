"""The memories that one could clash with: the nearest in meaning, and in rare words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from uasek_vec import pacing
from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.reading import are_notes
from uasek_vec.conflicts.judging.rivals import rivals_of
from uasek_vec.conflicts.judging.subjects import is_terse_update, share_wording
from uasek_vec.conflicts.judging.weighing import LEAST_SIMILARITY, Nearness
from uasek_vec.inference.runtime import Embedder
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.filters import ACTIVE, JUDGED, OF_CONTENT
from uasek_vec.storage.nearest import Finder
from uasek_vec.storage.passages import Ids
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import Span

_BY_MEANING = 6
_BY_WORDS = 3
_BY_RIVAL = 4
_MOST_COMPARED = 40
_MOST_ROUNDS = 4
_MOST_PASSAGES_AMONG = 1_000
_CELLS = 4_000_000
# For a long text, comparing everything at once is quicker than a query for each passage.
_LONG_TEXT_PASSAGES, _MOST_COMPARED_WHOLE = 200, 100_000
_MOST_TERMS, _MOST_CHARACTERS = 1_000, 100_000

FoundBy = Literal["meaning", "words", "rival", "verdict"]


class Neighbour(NamedTuple):
    memory: Memory
    similarity: float
    focus: tuple[Span, Span]
    """The two passages that are most alike: the subject's, then this memory's."""
    found_by: FoundBy


class Neighbourhood:
    """Use it inside the read transaction that its finder is of."""

    def __init__(self, finder: Finder, embedder: Embedder, most_passages: int | None) -> None:
        # It asks many times over, and the index would take in a batch each time.
        self._finder, self._catalog = replace(finder, may_wait=False), finder.catalog
        self._embedder, self._most_passages = embedder, most_passages

    def around(self, memory: Memory, stored: Literal["earlier", "later", "all"]) -> list[Neighbour]:
        """Each text once, and never the memory's own."""
        catalog, own = self._catalog, self._passages_of([memory])
        if not len(own):
            return []
        mask = catalog.allowed((ACTIVE, JUDGED, OF_CONTENT)).mask.copy()
        start = 0 if stored == "later" else own[0]
        mask[start : None if stored == "earlier" else own[-1] + 1] = False
        own, found = own[: self._most_passages], {memory.content}
        neighbours = []
        # Copies of one text can take every place, and are then set aside for another round.
        for _ in range(_MOST_ROUNDS):
            near = self._nearest(memory, own, Allowed(mask, np.flatnonzero(mask)))
            ids = {each.memory.id for each in near}
            texts = {each.memory.content for each in near}
            for each in near:
                if each.memory.content not in found:
                    found.add(each.memory.content)
                    neighbours.append(each)
            if len(texts - {memory.content}) == len(ids):
                break
            mask[catalog.tables.passages.ids_with_hash(list(map(content_hash, found)))] = False
        return neighbours

    def _nearest(self, memory: Memory, own: Ids, allowed: Allowed) -> list[Neighbour]:
        catalog, close = self._catalog, allowed.ids
        if not len(close):
            return []
        if len(own) < _LONG_TEXT_PASSAGES or catalog.size > _MOST_COMPARED_WHOLE:
            vectors = pacing.giving_way(catalog.vectors(own))
            close = np.concatenate([self._finder.nearest(v, _BY_MEANING, allowed) for v in vectors])
        opening = memory.content[:_MOST_CHARACTERS]
        worded = _sharing_terms(passage_terms(opening), _BY_WORDS, allowed, catalog)
        rivals = (
            passage_terms(" ".join(rivals_of(opening))) if cues.tells_of_change(opening) else []
        )
        return [
            *self._compare(own, _sharing_terms(rivals, _BY_RIVAL, allowed, catalog), "rival"),
            *self._compare(own, worded, "words"),
            *self._compare(own, close, "meaning"),
        ]

    def reads_all_of(self, memory: Memory) -> bool:
        return not self._most_passages or len(self._passages_of([memory])) <= self._most_passages

    def among(self, memory: Memory, others: Sequence[Memory]) -> list[Neighbour]:
        if not others:
            return []
        own = self._passages_of([memory])[:_MOST_PASSAGES_AMONG]
        return self._compare(own, self._passages_of(others), "verdict")

    def _passages_of(self, memories: Sequence[Memory]) -> Ids:
        return self._catalog.tables.passages.ids_of([memory.id for memory in memories])

    def _compare(self, own: Ids, theirs: Ids, found_by: FoundBy) -> list[Neighbour]:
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
            Neighbour(
                memories[seq], float(similarities[at]), (span(partner), span(theirs[at])), found_by
            )
            for (seq, at), partner in zip(closest.items(), own[partners], strict=True)
        ]


def worth_reading(
    memory: Memory, near: Sequence[Neighbour]
) -> Iterator[tuple[Neighbour, Nearness]]:
    ranked = sorted(near, key=lambda each: -each.similarity)
    nearnesses = Nearness.of_ranked([each.similarity for each in ranked])
    for each, nearness in zip(ranked, nearnesses, strict=True):
        if nearness.is_promising or _may_be_underrated(memory, each, nearness):
            yield each, nearness


def _may_be_underrated(memory: Memory, neighbour: Neighbour, nearness: Nearness) -> bool:
    """A vector says little of one sentence in a long text, or of "We switched to yarn"."""
    texts = memory.content, neighbour.memory.content
    if neighbour.found_by == "rival":
        return is_terse_update(memory.content) or not are_notes(texts)
    if are_notes(texts):
        return nearness.rank == 0 and neighbour.similarity > 0 and any(map(is_terse_update, texts))
    is_likely = nearness.is_among_first or neighbour.found_by != "meaning"
    return is_likely and (neighbour.similarity >= LEAST_SIMILARITY or share_wording(*texts))


def _sharing_terms(terms: list[str], count: int, allowed: Allowed, catalog: Catalog) -> Ids:
    """Finds a sentence that its passage's vector drowns, and an update that names no subject."""
    if not terms:
        return allowed.ids[:0]
    scores = np.zeros(len(allowed.mask), np.float32)
    for term in list(dict.fromkeys(terms))[:_MOST_TERMS]:
        if len(holders := catalog.postings(term).passages):
            scores[holders] += math.log(1 + catalog.size / len(holders))
    found = np.flatnonzero(scores * allowed.mask)
    weighted = scores[found] / np.sqrt(1 + catalog.snapshot.relative_length[found])
    return found[np.argsort(-weighted)[:count]]
