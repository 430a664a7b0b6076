"""What waits for the user, with all that a decision on it would touch; and past decisions."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import partial

from pydantic import BaseModel

from uasek_vec.conflicts import backlog, resolving
from uasek_vec.engine.call import Call
from uasek_vec.errors import ModelError
from uasek_vec.governance import candidates
from uasek_vec.inference.download_policy import downloading
from uasek_vec.records import Limit, Memory
from uasek_vec.results import Conflict, Duplicate
from uasek_vec.text.glossary import glossed
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import Span, sentence_spans

_AROUND_CHARACTERS = 1_500
_CLEAR_LEAD = 6  # In letters of the words that a sentence alone shares with the other side.


class Side(BaseModel):
    memory: Memory
    before: str = ""
    sentence: str
    """The one at issue."""
    after: str = ""
    others: int = 0
    """How many more sentences it has, which would be archived with that one."""


class Pair(BaseModel):
    sides: list[Side]
    """The older, then the newer."""
    reason: str | None
    """None for likely duplicates."""
    version: str
    personal: bool


class Pairs(BaseModel):
    pairs: list[Pair]
    """The first few of each kind."""
    waiting: list[tuple[str, str]]
    """The ids of them all."""
    conflicts: list[str]
    """The versions of the store's own conflicts, for dismissing them all."""
    unchecked: int


class Proposal(BaseModel):
    memory: Memory
    replacing: list[Memory]
    version: str
    personal: bool = False


class Proposals(BaseModel):
    proposals: list[Proposal]
    waiting: list[str]
    """The ids of them all."""


class PastDecision(BaseModel):
    memories: list[Memory]
    kept: str | None
    decided_at: datetime


class PastDecisions(BaseModel):
    decisions: list[PastDecision]
    total: int


def pairs(call: Call, limit: Limit) -> Pairs:
    found = backlog.open_conflicts(call)

    def is_personal(pair: Conflict | Duplicate) -> bool:
        return call.memories.get(pair.memories[0].id) is None

    def shown(pair: Conflict | Duplicate) -> Pair:
        if isinstance(pair, Conflict):
            sides = list(
                map(partial(_side, call), pair.memories, pair.sentences, pair.sentences[::-1])
            )
        else:
            sides = [Side(memory=each, sentence=_clipped(each.content)) for each in pair.memories]
        reason = pair.reason if isinstance(pair, Conflict) else None
        return Pair(sides=sides, reason=reason, version=pair.version, personal=is_personal(pair))

    kinds = found.conflicts, found.duplicates
    return Pairs(
        pairs=[shown(each) for kind in kinds for each in kind[:limit]],
        waiting=[(each.memories[0].id, each.memories[1].id) for kind in kinds for each in kind],
        conflicts=[each.version for each in found.conflicts if not is_personal(each)],
        unchecked=found.unchecked,
    )


def proposals(call: Call, limit: Limit) -> Proposals:
    with call.db.read():
        waiting = call.candidates.starting_with()
        found = Proposals(proposals=[], waiting=[each.id for each in waiting])
        for each in waiting[:limit]:
            older = candidates.to_be_replaced(call, each)
            version = candidates.whole_version(call, each)
            found.proposals.append(Proposal(memory=each, replacing=older, version=version))
    if personal := call.in_personal(lambda other: proposals(other, limit)):
        found.proposals += [p.model_copy(update={"personal": True}) for p in personal.proposals]
        found.waiting += personal.waiting
    return found


def decisions(call: Call, limit: Limit) -> PastDecisions:
    """On conflicts, by whoever made them, newest first."""
    with call.db.read():
        every, shown = resolving.decided(call).decisions, []
        for each in every[:limit]:
            if len(both := list(filter(None, map(call.memories.get, each.memories)))) == 2:
                shown.append(
                    PastDecision(memories=both, kept=each.kept, decided_at=each.decided_at)
                )
    return PastDecisions(decisions=shown, total=len(every))


def _side(call: Call, memory: Memory, clashing: str, against: str) -> Side:
    text, start = memory.content, max(memory.content.find(clashing), 0)
    first, last = _nearest_sentence(call, clashing, against)
    before, after = text[: start + first], text[start + last :]
    return Side(
        memory=memory,
        before=f"…{before[-_AROUND_CHARACTERS:]}" if len(before) > _AROUND_CHARACTERS else before,
        sentence=clashing[first:last],
        after=_clipped(after),
        others=len(_statements(before)) + len(_statements(after)),
    )


def _nearest_sentence(call: Call, text: str, against: str) -> Span:
    """The judge reads a short note whole, and so does not tell which of its facts is at issue."""
    if len(spans := _statements(text)) < 2:
        return spans[0] if spans else (0, len(text))
    theirs = set(passage_terms(glossed(against)))
    shared = [theirs.intersection(passage_terms(glossed(text[a:b]))) for a, b in spans]
    counts = Counter(term for terms in shared for term in terms)
    scores = [sum(len(term) / counts[term] for term in terms) for terms in shared]
    second, best = sorted(scores)[-2:]
    if best - second < _CLEAR_LEAD:  # As between two languages.
        with suppress(ModelError), downloading("never"):
            vectors = call.embedder().embed_passages([against, *(text[a:b] for a, b in spans)])
            scores = (vectors[1:] @ vectors[0]).tolist()
    return spans[scores.index(max(scores))]


def _statements(text: str) -> list[Span]:
    """Its sentences, less the headings."""
    spans = sentence_spans(text)
    return [(a, b) for a, b in spans if text[a] != "#" and text[b - 1] not in ":："]


def _clipped(text: str) -> str:
    if len(text) <= _AROUND_CHARACTERS:
        return text
    start = text[:_AROUND_CHARACTERS]
    return f"{start[: max(start.rfind(' '), _AROUND_CHARACTERS - 40)]} …"
