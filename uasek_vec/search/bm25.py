"""How well every passage matches a query's terms."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uasek_vec.inference.runtime import Floats
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.passages import Ids
from uasek_vec.text.keywords import QueryTerm

TermSets = NDArray[np.uint64]
"""For each passage, a bit for each of the query's terms that it has."""

_SATURATION = 1.2
_LENGTH_PENALTY = 0.5
# As if there were this many more passages, so that a small store's words are not all common.
_UNSEEN_PASSAGES = 20


class KeywordMatch(NamedTuple):
    scores: Floats
    """BM25, by passage id."""
    term_sets: TermSets
    rarities: Floats
    """Of each term, times its weight."""

    def share(self, term_sets: TermSets, weights: Floats) -> Floats:
        """For each set, the sum of the `weights` of its terms."""
        octets = term_sets.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8)
        bits = np.unpackbits(octets, axis=1, count=len(weights), bitorder="little")
        # With five terms, OpenBLAS on AVX-512 can flag leftovers on the stack. The sum is right.
        with np.errstate(invalid="ignore"):
            total: Floats = bits @ weights
        return total


def match_keywords(terms: list[QueryTerm], catalog: Catalog) -> KeywordMatch:
    scores = np.zeros(len(catalog.rows), np.float32)
    term_sets = np.zeros(len(catalog.rows), np.uint64)
    rarities = np.zeros(len(terms), np.float32)
    for number, term in enumerate(terms):
        ids, impacts = catalog.derived(term, partial(_impacts, term.spellings, catalog))
        rarities[number] = term.weight * rarity(len(ids), catalog.size)
        scores[ids] += rarities[number] * impacts
        term_sets[ids] |= np.uint64(1 << number)
    return KeywordMatch(scores, term_sets, rarities)


def rarity(holders: int, passages: int) -> float:
    return math.log((passages + _UNSEEN_PASSAGES + 1) / (holders + 0.5))


def _impacts(spellings: tuple[str, ...], catalog: Catalog) -> tuple[Ids, Floats]:
    """The passages with a term in any spelling, and how much it counts in each."""
    read = list(map(catalog.read_postings, spellings))
    found = [each for each in read if len(each.passages)]
    ids, counts = (found or read)[0]
    if len(found) > 1:
        ids, first = np.unique(np.concatenate([each.passages for each in found]), return_index=True)
        counts = np.concatenate([each.counts for each in found])[first]
    length = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * catalog.snapshot.relative_length[ids]
    return ids, counts * (_SATURATION + 1) / (counts + _SATURATION * length)
