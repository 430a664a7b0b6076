"""Which sentences of two texts are about the same thing, and so worth the judge's time."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product

from uasek_vec.inference.runtime import Floats
from uasek_vec.memory.judging import cues
from uasek_vec.memory.judging.claims import Claim, claims_in
from uasek_vec.search.language import STOP_WORDS
from uasek_vec.search.passages import Span

ClaimPair = tuple[Claim, Claim]

_LEAST_CLOSENESS = 0.70
_MOST_PAIRS_JUDGED = 3
_MOST_PAIRS_COMPARED = 64
_MOST_PAIRS_BY_WORDS = 8
_COMMON_TERM = 50
_TERSE_TERMS = 5

_STOP_WORDS = STOP_WORDS["english"] | STOP_WORDS["spanish"]
_PUNCTUATION_TO_SPACES = bytes.maketrans(b".,;:!?'\"()-", b" " * 11)
_STOP_BYTES = frozenset(word.encode() for word in _STOP_WORDS)
_LEAST_EVENT_OVERLAP = 0.66


def closest_claims(
    texts: tuple[str, str], focus: tuple[Span, Span], embed: Callable[[list[str]], list[Floats]]
) -> list[ClaimPair]:
    """The few pairs to judge, best first. `focus` is where two long texts are most alike."""
    ones, others = _unshared_claims(*texts)
    count = len(ones) * len(others)
    if count <= _MOST_PAIRS_COMPARED:
        pairs = list(product(ones, others))
    else:
        focused = product(_within(ones, focus[0]), _within(others, focus[1]))
        pairs = [*dict.fromkeys([*_sharing_words(ones, others), *focused])][:_MOST_PAIRS_COMPARED]
    claims = list(dict.fromkeys(claim for pair in pairs for claim in pair))
    vectors = dict(zip(claims, embed([claim.in_context for claim in claims]), strict=True))
    closeness = {(a, b): float(vectors[a] @ vectors[b]) + _wording(a, b) for a, b in pairs}
    # Among many sentences, some are close by chance.
    least = _LEAST_CLOSENESS + min(0.1, 0.012 * math.log2(count or 1))
    close = [pair for pair in pairs if closeness[pair] >= least]
    return sorted(close, key=lambda pair: -closeness[pair])[:_MOST_PAIRS_JUDGED]


def share_wording(one: str, other: str) -> bool:
    """Whether the words alone hint at a common subject. Runs no model."""
    ones, others = _unshared_claims(one, other)
    return any(_wording(*pair) >= 0.1 for pair in _sharing_words(ones, others)) or any(
        map(_is_terse_change, ones + others)
    )


def clashing_events(one: str, other: str) -> list[ClaimPair]:
    """The pairs to judge in two records of what happened or was said. Runs no model.

    Both happened, so only what they state as lasting can clash, and in nearly the same words.
    Searches of a chat history ask this of every two hits, so most must be turned away at once.
    """
    (words, changes), (other_words, other_changes) = _glance(one), _glance(other)
    is_ascii = one.isascii() or other.isascii()
    if is_ascii and len(words & other_words) < 2 and not (changes or other_changes):
        return []
    pairs = _sharing_words(_lasting_claims(one), _lasting_claims(other))
    return [pair for pair in pairs if _restates(*pair)][:_MOST_PAIRS_JUDGED]


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that is in the larger."""
    return len(one & other) / max(1, min(len(one), len(other)))


def _wording(one: Claim, other: Claim) -> float:
    """What to add to a cosine, which underrates updates: they seldom repeat their subject."""
    bonus = 0.2 * overlap(one.terms, other.terms)
    if one.kinds & other.kinds:
        bonus += 0.3 if one.is_change or other.is_change else 0.1
    elif _is_terse_change(one) or _is_terse_change(other):
        bonus += 0.1
    return bonus


def _is_terse_change(claim: Claim) -> bool:
    return claim.is_change and len(claim.terms) <= _TERSE_TERMS


def _restates(one: Claim, other: Claim) -> bool:
    if one.sentence == other.sentence or one.speaker != other.speaker:
        return False
    if one.kinds & other.kinds and (one.is_change or other.is_change):
        return True
    shared = one.terms & other.terms
    return len(shared) >= 2 and overlap(one.terms, other.terms) >= _LEAST_EVENT_OVERLAP


@lru_cache(maxsize=4096)
def _lasting_claims(text: str) -> list[Claim]:
    return [
        claim
        for claim in claims_in(text)
        if not claim.sentence.endswith(("!", "！"))
        and (claim.is_change or not cues.tells_of_the_past(claim.sentence))
    ]


@lru_cache(maxsize=4096)
def _glance(text: str) -> tuple[frozenset[bytes], bool]:
    words = text.lower().encode().translate(_PUNCTUATION_TO_SPACES).split()
    return frozenset(words) - _STOP_BYTES, cues.tells_of_change(text)


def _unshared_claims(one: str, other: str) -> tuple[list[Claim], list[Claim]]:
    """What both texts say cannot be where they differ."""
    ones, others = claims_in(one), claims_in(other)
    shared = {claim.in_context for claim in ones} & {claim.in_context for claim in others}
    return (
        [claim for claim in ones if claim.in_context not in shared],
        [claim for claim in others if claim.in_context not in shared],
    )


def _within(claims: Sequence[Claim], span: Span) -> list[Claim]:
    return [claim for claim in claims if span[0] <= claim.span[0] < span[1]]


def _sharing_words(ones: Sequence[Claim], others: Sequence[Claim]) -> list[ClaimPair]:
    """The pairs with the most words in common, found without trying every pair."""
    holders: defaultdict[str, list[Claim]] = defaultdict(list)
    for other in others:
        for term in other.terms | other.kinds:
            holders[term].append(other)
    shared = Counter(
        (one, other)
        for one in ones
        for term in sorted(one.terms | one.kinds)
        if len(holders[term]) <= _COMMON_TERM
        for other in holders[term]
    )
    likeliest = [pair for pair, _ in shared.most_common(_MOST_PAIRS_COMPARED)]
    return sorted(likeliest, key=lambda pair: -_wording(*pair))[:_MOST_PAIRS_BY_WORDS]
