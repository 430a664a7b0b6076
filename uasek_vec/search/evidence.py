"""The first stage of a search: candidate passages, and the signs that each one is the answer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uasek_vec.config import STORES
from uasek_vec.inference.runtime import Embedder, Floats
from uasek_vec.search import marks
from uasek_vec.search.bm25 import KeywordMatch, match_keywords, rarity
from uasek_vec.search.query import ParsedQuery
from uasek_vec.search.timing import Timing, match_periods
from uasek_vec.storage.catalog import Allowed, Catalog
from uasek_vec.storage.nearest import Finder
from uasek_vec.storage.passages import Ids

IN_THE_PERIOD = "in the period"
"""The only sign, for a query that names days and no subject."""

# How many of the best candidates bring their neighbours in with them.
_WITH_NEIGHBOURS = 16
# A neighbour that is less similar than this says no more for being less similar still.
_MOST_A_NEIGHBOUR_LAGS = 0.3
_TYPICAL_BM25 = 10
_NEARLY_ALL = 0.99
_FEWEST_TERMS = 3
_SAMPLE, _TOO_FEW_TO_TELL = 256, 100


class Evidence(NamedTuple):
    passages: Ids
    signs: dict[str, Floats]
    """By name, one number for each passage. A sign that is absent is 0 for all."""
    vector: Floats | None = None
    """The query's, unless it asks only about a period."""


def gather_evidence(
    query: ParsedQuery,
    count: int,
    allowed: Allowed,
    embedder: Embedder,
    embed: Callable[[str], Floats],
    finder: Finder,
) -> Evidence:
    """For the `count` best passages by meaning, as many by keywords, and their neighbours."""
    catalog = finder.catalog
    timing = match_periods(query.periods, catalog) if query.periods else None
    if timing and query.is_only_period and len(within := allowed.among(timing.within).ids):
        return _of_period(within, count, catalog)

    vector, keywords = embed(query.to_embed), match_keywords(query.terms, catalog)
    found = [finder.nearest(vector, count, allowed), _best(keywords, allowed, count)]
    if timing:
        then = allowed.among(timing.passages)
        found += [finder.nearest(vector, count // 2, then), _best(keywords, then, count)]
    seeds = np.unique(np.concatenate(found))

    similarity = np.zeros(len(catalog.rows), np.float32)
    similarity[seeds] = embedder.similarity(catalog.cosines(seeds, vector))
    promise = similarity[seeds] + keywords.scores[seeds] / (keywords.rarities.sum() + 1)
    if timing:
        promise += timing.about_then[seeds] / 2
    ids = _with_neighbours(seeds, promise, allowed, catalog)

    runs = catalog.snapshot.runs
    before, after = runs.previous[ids], runs.next[ids]
    around = np.unique(np.concatenate([ids, before, runs.previous[before], after]))
    if len(unknown := around[(similarity[around] == 0) & (around != 0)]):
        similarity[unknown] = embedder.similarity(catalog.cosines(unknown, vector))

    signs = {
        "meaning": similarity[ids] * _substance(ids, catalog),
        "opens its memory": (catalog.rows["start"][ids] == 0).astype(np.float32),
        **_keyword_signs(ids, query, keywords, catalog),
        **_context_signs(ids, similarity, catalog),
        **_speaker_and_time_signs(ids, query, timing, catalog),
    }
    if query.lengthiness:
        signs["like everything"] = query.lengthiness * _commonness(ids, embedder, catalog)
    return Evidence(ids, signs, vector)


def _of_period(ids: Ids, count: int, catalog: Catalog) -> Evidence:
    """What happened, then what was learned; the latest first."""
    rows = catalog.rows[ids]
    is_event = rows["store"] == STORES.index("episodic")
    first = np.lexsort((ids, -rows["created_at"], ~is_event))[:count]
    return Evidence(ids[first], {IN_THE_PERIOD: np.where(is_event[first], 1, np.float32(0.75))})


def _best(keywords: KeywordMatch, allowed: Allowed, count: int) -> Ids:
    # An exact identifier or a rare word outweighs the common ones, which are most of the matches.
    matched = np.flatnonzero(keywords.scores > keywords.scores.max() / 4)
    if len(matched := matched[allowed.mask[matched]]) < count:
        matched = np.flatnonzero((keywords.scores > 0) & allowed.mask)
    if len(matched) <= count:
        return matched
    return matched[np.argpartition(-keywords.scores[matched], count)[:count]]


def _with_neighbours(seeds: Ids, promise: Floats, allowed: Allowed, catalog: Catalog) -> Ids:
    """An answer often shares no word with the question, but follows something that does."""
    best, runs = seeds[np.argsort(-promise)[:_WITH_NEIGHBOURS]], catalog.snapshot.runs
    after = runs.next[best]
    ids: Ids = np.unique(np.concatenate([seeds, runs.previous[best], after, runs.next[after]]))
    return ids[allowed.mask[ids]]


def _keyword_signs(
    ids: Ids, query: ParsedQuery, keywords: KeywordMatch, catalog: Catalog
) -> dict[str, Floats]:
    """Shares of the query count, not only scores: one chance match in a long query stays weak."""
    if not query.terms:
        return {}
    sets, runs = keywords.term_sets, catalog.snapshot.runs
    before, after = runs.previous[ids], runs.next[ids]
    own = sets[ids]
    with_previous = own | sets[before]
    nearby = with_previous | sets[runs.previous[before]] | sets[after] | sets[runs.next[after]]
    shares = keywords.rarities / keywords.rarities.sum()
    own_share, share_with_previous, share_nearby = np.split(
        keywords.share(np.concatenate([own, with_previous, nearby]), shares), 3
    )
    signs = {
        "keyword score": np.log1p(keywords.scores[ids] / _TYPICAL_BM25),
        "words": own_share,
        "every word": (own_share > _NEARLY_ALL).astype(np.float32),
        "words just before": share_with_previous - own_share,
        "words nearby": share_nearby - own_share,
    }
    if (opening := keywords.rarities * [t in query.opening_terms for t in query.terms]).any():
        weights = (query.lengthiness * opening / opening.sum()).astype(np.float32)
        signs["same opening"] = keywords.share(sets[runs.opening[ids]], weights)
    exact = np.array([term.is_identifier for term in query.terms], np.float32)
    if exact.any():
        weights = exact * keywords.rarities / (exact.sum() * rarity(1, catalog.size))
        # In a long text, an identifier is seldom what is being looked up.
        signs["identifier"] = keywords.share(own, weights) / np.float32(1 + query.lengthiness)
    return signs


def _substance(ids: Ids, catalog: Catalog) -> Floats:
    """Under 1 for a scrap of a longer text, such as "well.": it is near to every short query."""
    rows = catalog.rows[ids]
    share = np.minimum((rows["term_count"] + 1) / (_FEWEST_TERMS + 1), 1)
    return np.where(rows["start"] > 0, share, np.float32(1))


def _commonness(ids: Ids, embedder: Embedder, catalog: Catalog) -> Floats:
    """A long query's vector drifts to the middle of the store, and so to what says the least."""
    everything = catalog.snapshot.ids
    sample = everything[:: len(everything) // _SAMPLE + 1]
    (middle,) = catalog.derived("middle", lambda: (catalog.vectors(sample).mean(0),))
    lead = embedder.similarity(catalog.cosines(ids, middle)) - embedder.similarity(middle @ middle)
    return lead * np.float32(catalog.size / (catalog.size + _TOO_FEW_TO_TELL))


def _context_signs(ids: Ids, similarity: Floats, catalog: Catalog) -> dict[str, Floats]:
    """How much better than the passage its surroundings match. All 0 for a note that is alone."""
    runs, own = catalog.snapshot.runs, similarity[ids]
    before = runs.previous[ids]

    def lead_of(others: Ids) -> Floats:
        lead: Floats = np.maximum(similarity[others] - own, -_MOST_A_NEIGHBOUR_LAGS) * (others != 0)
        return lead

    run_numbers, run_of = np.unique(runs.run[ids], return_inverse=True)
    best = np.full(len(run_numbers), -np.inf, np.float32)
    np.maximum.at(best, run_of, own)
    asks, is_talk = catalog.having(marks.ASKS), runs.is_talk[ids]
    return {
        "question before": np.maximum(similarity[before] - own + 0.3, 0) * asks[before] * is_talk,
        "two before": lead_of(runs.previous[before]),
        "next": lead_of(runs.next[ids]),
        "episode": (best[run_of] - own) * is_talk,
        "late in episode": runs.lateness[ids],
        "only asks": (asks[ids] & (runs.next[ids] != 0) & is_talk).astype(np.float32),
    }


def _speaker_and_time_signs(
    ids: Ids, query: ParsedQuery, timing: Timing | None, catalog: Catalog
) -> dict[str, Floats]:
    signs, is_talk = {}, catalog.snapshot.runs.is_talk[ids]
    if query.speaker:
        others = catalog.having(marks.SPOKEN)[ids] & ~catalog.having(query.speaker)[ids]
        signs["other speaker"] = (others & is_talk).astype(np.float32)
    if query.asks_when:
        signs["says when"] = (catalog.having(marks.DATED)[ids] & is_talk).astype(np.float32)
    if timing:
        signs["saved then"], signs["about then"] = timing.saved_then[ids], timing.about_then[ids]
    return signs
