"""From an older and a newer text to a verdict: does the newer make the older wrong now?

Notes are read whole, since an update seldom contradicts a sentence in so many words. Of longer
texts, the embedder picks the sentences to read.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uasek_vec.conflicts.judging import weighing
from uasek_vec.conflicts.judging.claims import claims_in
from uasek_vec.conflicts.judging.reading import LONGEST_NOTE_BYTES, Texts, are_notes, as_read
from uasek_vec.conflicts.judging.rivals import with_kinds
from uasek_vec.conflicts.judging.subjects import ClaimPair, clashing_spans, closest_claims
from uasek_vec.conflicts.judging.weighing import Nearness
from uasek_vec.inference.models import FIRST_JUDGE, Models
from uasek_vec.inference.runtime import Floats
from uasek_vec.records import content_hash
from uasek_vec.storage.verdicts import Verdict
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import Span

# The judge's outputs. Its adapter gives them these meanings: see training/judge/.
_DUPLICATE, _COMPATIBLE, _CONFLICT = range(3)
_SURE_OF_DUPLICATE, _PARAPHRASE_SIMILARITY = 0.5, 1.1
_FIRST_JUDGE_IS_SURE = 0.7
_COPY_OVERLAP = 0.8
_SUREST_ANSWER = 0.975  # Its training never asks for more.
# Work is counted in embedded sentences, and a reading by the judge takes about this many.
_READING_COST = 6


class Case(NamedTuple):
    """Two texts, and what the judge is to read of them."""

    texts: Texts
    nearness: Nearness = Nearness()
    claims: Sequence[ClaimPair] = ()
    read_whole: bool = False

    def readings(self) -> list[Texts]:
        """The whole texts come last."""
        pairs = [(one.in_context, other.in_context) for one, other in self.claims]
        return [*pairs, self.texts] if self.read_whole else pairs


class Judge:
    """For one save, search or step of a scan. It loads a model only when a case needs it."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: dict[str, Floats] = {}
        self._readings: set[Texts] = set()
        self.is_first = models.judge_name() == FIRST_JUDGE
        """The first release's, which learned from single sentences."""
        self.name = FIRST_JUDGE if self.is_first else f"{models.judge_name()} {weighing.version()}"

    def stands_by(self, name: str | None) -> bool:
        """Whether the work of that judge need not be done again."""
        return name == self.name or (self.is_first and name is not None)

    @property
    def work(self) -> int:
        """What the cases so far will have cost, once they are decided."""
        return len(self._vectors) + _READING_COST * len(self._readings)

    def prepare(self, case: Case, focus: tuple[Span, Span]) -> Case:
        texts = case.texts
        by_sentence = self.is_first or not are_notes(texts)
        claims = closest_claims(texts, focus, self._embed) if by_sentence else []
        read_whole = are_notes(texts) and (bool(claims) if by_sentence else _may_matter(case))
        return self.take(case._replace(claims=claims, read_whole=read_whole))

    def take(self, case: Case) -> Case:
        self._readings.update(case.readings())
        return case

    def decide(self, cases: Sequence[Case]) -> list[Verdict]:
        """The cases are read together, so that every core has work."""
        logits = self._logits([each for case in cases for each in case.readings()])
        # Each way round it errs differently, so a second reading weeds out false alarms.
        again = [
            each for case in cases for each in case.readings() if self._is_open(case, logits[each])
        ]
        for pair, second in self._logits(again, order=-1).items():
            logits[pair] = (logits[pair] + second) / 2
        verdicts = (self._verdict(c, [_odds(logits[each]) for each in c.readings()]) for c in cases)
        return [verdict._replace(judge=self.name) for verdict in verdicts]

    def clashes(self, pairs: list[Texts]) -> list[float]:
        """The judge's own probability of a conflict, from both readings of each pair."""
        first, second = self._logits(pairs), self._logits(pairs, order=-1)
        return [float(_odds((first[pair] + second[pair]) / 2)[_CONFLICT]) for pair in pairs]

    def _logits(self, pairs: list[Texts], order: int = 1) -> dict[Texts, Floats]:
        if not (pairs := list(dict.fromkeys(pairs))):
            return {}
        forms = ((with_kinds if self.is_first else as_read)(*pair)[::order] for pair in pairs)
        return dict(zip(pairs, self._models.judge.logits([(a, b) for a, b in forms]), strict=True))

    def _is_open(self, case: Case, logits: Floats) -> bool:
        clash = float((odds := _odds(logits))[_CONFLICT])
        if not case.claims:
            clash = weighing.confidence(clash, case.texts, case.nearness)
        return clash >= weighing.WORTH_A_SECOND_READING or odds.argmax() == _DUPLICATE

    def _verdict(self, case: Case, odds: list[Floats]) -> Verdict:
        clashes = [float(each[_CONFLICT]) for each in odds]
        if case.claims:
            clashes = clashes[: len(case.claims)]
            if not self.is_first:
                read = zip(clashes, case.readings(), strict=False)
                clashes = [weighing.confidence(*each, case.nearness, case.texts) for each in read]
            clash = max(clashes)
            if clash >= (_FIRST_JUDGE_IS_SURE if self.is_first else weighing.SURE):
                one, other = case.claims[clashes.index(clash)]
                return _conflict(case.texts, clash, (one.span, other.span))
        elif case.read_whole:
            clash = weighing.confidence(clashes[0], case.texts, case.nearness)
            if clash >= weighing.SURE:
                return _conflict(case.texts, clash, clashing_spans(case.texts, self._embed))
            is_in_doubt = clash >= weighing.IN_DOUBT and odds[0][_DUPLICATE] < _SURE_OF_DUPLICATE
            if is_in_doubt and _share_a_term(*case.texts):
                return Verdict("doubt", round(clash, 2))
        if case.read_whole:
            confidence = float(odds[-1][_DUPLICATE])
            is_near = case.nearness.similarity >= _PARAPHRASE_SIMILARITY
            is_duplicate = is_near and confidence >= _SURE_OF_DUPLICATE
        else:
            confidence = _share_of_common_terms(*case.texts)
            is_duplicate = confidence >= _COPY_OVERLAP
        return Verdict("duplicate", round(confidence, 2)) if is_duplicate else Verdict("compatible")

    def _embed(self, texts: list[str]) -> list[Floats]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._models.embedder.embed_passages(new), strict=True))
        return [self._vectors[text] for text in texts]


def _may_matter(case: Case) -> bool:
    """Whether any answer of the judge could make these two notes a conflict or duplicates."""
    at_most = weighing.confidence(_SUREST_ANSWER, case.texts, case.nearness)
    return at_most >= weighing.SURE or case.nearness.similarity >= _PARAPHRASE_SIMILARITY


def _share_a_term(one: str, other: str) -> bool:
    return not set(passage_terms(one)).isdisjoint(passage_terms(other))


def _odds(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max())
    shares: Floats = weights / weights.sum()
    return shares


def _conflict(texts: Texts, confidence: float, spans: tuple[Span, Span]) -> Verdict:
    """A verdict has its spans in the order of the texts' hashes."""
    is_in_order = content_hash(texts[0]) < content_hash(texts[1])
    return Verdict("conflict", round(confidence, 2), spans if is_in_order else spans[::-1])


def _share_of_common_terms(one: str, other: str) -> float:
    """How a copy is told among texts that are too long to read whole."""
    if min(len(one.encode()), len(other.encode())) < LONGEST_NOTE_BYTES // 2:
        return 0
    ours, theirs = ({t for claim in claims_in(text) for t in claim.terms} for text in (one, other))
    return len(ours & theirs) / max(1, len(ours | theirs))
