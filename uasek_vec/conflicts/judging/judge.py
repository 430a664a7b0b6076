"""From pairs of texts to verdicts: the embedder picks the sentences, and the judge reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uasek_vec.conflicts.judging.claims import claims_in
from uasek_vec.conflicts.judging.rivals import with_kinds
from uasek_vec.conflicts.judging.subjects import ClaimPair, closest_claims, parallel_clauses
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Floats
from uasek_vec.storage.verdicts import COMPATIBLE, Verdict
from uasek_vec.text.passages import Span

# The judge's outputs. Its adapter gives them these meanings: see models/conflicts/fit.py.
_DUPLICATE, _COMPATIBLE, _CONFLICT = range(3)
# Above a half, since conflicts are far rarer in a store than among the training pairs.
_SURE_OF_CONFLICT = 0.7
_SURE_OF_DUPLICATE = 0.5
_PLAINLY_COMPATIBLE = 0.9
_LONGEST_READ_WHOLE = 600
_PARAPHRASE_COSINE = 0.8
_COPY_OVERLAP = 0.8
# Work is counted in embedded sentences, and a reading by the judge takes about this many.
_READING_COST = 6


class Case(NamedTuple):
    """Two texts, and what the judge is to read of them."""

    texts: tuple[str, str]
    claims: list[ClaimPair]
    read_whole: bool = False
    """To see if one is a paraphrase of the other."""

    def readings(self) -> list[tuple[str, str]]:
        """The whole texts come last."""
        pairs = [(one.in_context, other.in_context) for one, other in self.claims]
        return [*pairs, self.texts] if self.read_whole else pairs


class Judge:
    """For one save, search or step of a scan. It loads a model only when a case needs it."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: dict[str, Floats] = {}
        self._readings: set[tuple[str, str]] = set()

    @property
    def work(self) -> int:
        """What the cases so far will have cost, once they are decided."""
        return len(self._vectors) + _READING_COST * len(self._readings)

    def prepare(self, texts: tuple[str, str], focus: tuple[Span, Span]) -> Case:
        claims = closest_claims(texts, focus, self._embed)
        if claims:
            claims = list(dict.fromkeys(claims + parallel_clauses(*texts)))
        return self.take(Case(texts, claims, self._may_be_paraphrase(*texts)))

    def take(self, case: Case) -> Case:
        self._readings.update(case.readings())
        return case

    def decide(self, cases: Sequence[Case]) -> list[Verdict]:
        """The cases are read together, so that every core has work."""
        readings = list(dict.fromkeys(each for case in cases for each in case.readings()))
        odds = dict(zip(readings, self._read(readings), strict=True)) if readings else {}
        return [_verdict(case, [odds[each] for each in case.readings()]) for case in cases]

    def _embed(self, texts: list[str]) -> list[Floats]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._models.embedder.embed_passages(new), strict=True))
        return [self._vectors[text] for text in texts]

    def _may_be_paraphrase(self, one: str, other: str) -> bool:
        shorter, longer = sorted(len(text.encode()) for text in (one, other))
        if longer > min(_LONGEST_READ_WHOLE, 2.5 * shorter):
            return False
        first, second = self._embed([one, other])
        return bool(first @ second >= _PARAPHRASE_COSINE)

    def _read(self, pairs: list[tuple[str, str]]) -> Floats:
        """The probability of each output. What is in doubt is read the other way round too."""
        judge = self._models.judge
        pairs = [with_kinds(*pair) for pair in pairs]
        logits = judge.logits(pairs)
        doubtful = np.flatnonzero(_softmax(logits)[:, _COMPATIBLE] < _PLAINLY_COMPATIBLE)
        logits[doubtful] += judge.logits([(pairs[row][1], pairs[row][0]) for row in doubtful])
        logits[doubtful] /= 2
        return _softmax(logits)


def _verdict(case: Case, odds: list[Floats]) -> Verdict:
    clashes = [round(float(each[_CONFLICT]), 2) for each in odds[: len(case.claims)]]
    if (confidence := max(clashes, default=0)) >= _SURE_OF_CONFLICT:
        one, other = case.claims[clashes.index(confidence)]
        return Verdict("conflict", confidence, (one.span, other.span))
    if case.read_whole:
        confidence = float(odds[-1][_DUPLICATE])
        is_duplicate = confidence >= _SURE_OF_DUPLICATE
    else:
        confidence = _share_of_common_terms(*case.texts)
        is_duplicate = confidence >= _COPY_OVERLAP
    return Verdict("duplicate", round(confidence, 2)) if is_duplicate else COMPATIBLE


def _share_of_common_terms(one: str, other: str) -> float:
    """How a copy is told among texts that are too long to read whole."""
    if min(len(one.encode()), len(other.encode())) < _LONGEST_READ_WHOLE // 2:
        return 0
    ours, theirs = ({t for claim in claims_in(text) for t in claim.terms} for text in (one, other))
    return len(ours & theirs) / max(1, len(ours | theirs))


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares
