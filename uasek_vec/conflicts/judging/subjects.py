"""Which sentences of two texts are about the same thing, and so worth the judge's time."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import product

from uasek_vec.conflicts.judging.claims import Claim, claims_in
from uasek_vec.inference.runtime import Floats
from uasek_vec.pacing import giving_way
from uasek_vec.text.language import language_of
from uasek_vec.text.passages import Span

ClaimPair = tuple[Claim, Claim]
Embed = Callable[[list[str]], list[Floats]]

_LEAST_CLOSENESS = 0.70
MOST_PAIRS_JUDGED = 3
_MOST_PAIRS_COMPARED = 64
_MOST_PAIRS_BY_WORDS = 8
_COMMON_TERM = 50
_TERSE_TERMS, _LONGEST_TERSE = 5, 80
_TELLING_WORDING = 0.1
_ARTICLE_BYTES = 400
_MID_SENTENCE = re.compile(r"(?:\w |[,，、] ?)\Z")
_SHARED_BY_AN_EDIT = 0.5


def closest_claims(
    texts: tuple[str, str], focus: tuple[Span, Span], embed: Embed
) -> list[ClaimPair]:
    """The few pairs to judge, best first. `focus` is where two long texts are most alike."""
    ones, others = _unshared_claims(*texts)
    count = len(ones) * len(others)
    if _are_articles(*texts):
        pairs = [p for p in sharing_words(ones, others) if _wording(*p) >= _TELLING_WORDING]
    elif count <= _MOST_PAIRS_COMPARED:
        pairs = list(product(ones, others))
    else:
        focused = product(_within(ones, focus[0]), _within(others, focus[1]))
        pairs = [*dict.fromkeys([*sharing_words(ones, others), *focused])][:_MOST_PAIRS_COMPARED]
    pairs = [pair for pair in pairs if _can_be_read(pair, texts)]
    closeness = _closeness(pairs, embed)
    # Among many sentences, some are close by chance.
    least = _LEAST_CLOSENESS + min(0.1, 0.012 * math.log2(count or 1))
    close = [pair for pair in pairs if closeness[pair] >= least]
    return sorted(close, key=lambda pair: -closeness[pair])[:MOST_PAIRS_JUDGED]


def clashing_spans(texts: tuple[str, str], embed: Embed) -> tuple[Span, Span]:
    """Of two notes that clash, the sentence of each that is most about the other."""
    pairs = list(product(*_unshared_claims(*texts)))
    if not pairs:
        return (0, len(texts[0])), (0, len(texts[1]))
    closeness = _closeness(pairs, embed) if len(pairs) > 1 else dict.fromkeys(pairs, 1.0)
    one, other = max(pairs, key=closeness.__getitem__)
    return one.span, other.span


def share_wording(one: str, other: str) -> bool:
    """Whether the words alone hint at a common subject. Runs no model."""
    ones, others = _unshared_claims(one, other)
    return any(_wording(*pair) >= _TELLING_WORDING for pair in sharing_words(ones, others)) or any(
        map(_is_terse_change, ones + others)
    )


def is_terse_update(text: str) -> bool:
    return len(text) <= _LONGEST_TERSE and any(map(_is_terse_change, claims_in(text)))


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that is in the larger."""
    return len(one & other) / max(1, min(len(one), len(other)))


def _closeness(pairs: list[ClaimPair], embed: Embed) -> dict[ClaimPair, float]:
    claims = list(dict.fromkeys(claim for pair in pairs for claim in pair))
    vectors = dict(zip(claims, embed([claim.in_context for claim in claims]), strict=True))
    return {(a, b): float(vectors[a] @ vectors[b]) + _wording(a, b) for a, b in pairs}


def _can_be_read(pair: ClaimPair, texts: tuple[str, str]) -> bool:
    """The tail of a sentence that was cut for its length misleads, except beside its own edit."""
    is_tail = (
        _MID_SENTENCE.search(text[max(claim.span[0] - 3, 0) : claim.span[0]])
        for claim, text in zip(pair, texts, strict=True)
    )
    one, other = (claim.terms for claim in pair)
    return not any(is_tail) or len(one & other) >= _SHARED_BY_AN_EDIT * len(one | other)


def _are_articles(one: str, other: str) -> bool:
    """Long texts on one topic are close in every sentence, so only shared words tell."""
    are_long = min(len(one.encode()), len(other.encode())) > _ARTICLE_BYTES
    return are_long and language_of(one) == language_of(other)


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


def sharing_words(ones: Sequence[Claim], others: Sequence[Claim]) -> list[ClaimPair]:
    """The pairs with the most words in common, found without trying every pair."""
    holders: defaultdict[str, list[Claim]] = defaultdict(list)
    for other in giving_way(others):
        for term in other.terms | other.kinds:
            holders[term].append(other)
    shared = Counter(
        (one, other)
        for one in giving_way(ones)
        for term in sorted(one.terms | one.kinds)
        if len(holders[term]) <= _COMMON_TERM
        for other in holders[term]
    )
    likeliest = [pair for pair, _ in shared.most_common(_MOST_PAIRS_COMPARED)]
    return sorted(likeliest, key=lambda pair: -_wording(*pair))[:_MOST_PAIRS_BY_WORDS]
