"""What has been found, as pairs of memories that the user has yet to decide on."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from pydantic import BaseModel, Field

from uasek_vec.conflicts import inquiry
from uasek_vec.conflicts.inquiry import Inquiry, hashes_of
from uasek_vec.conflicts.judging.reasons import explain
from uasek_vec.conflicts.resolving import are_both_kept
from uasek_vec.engine.call import Call
from uasek_vec.records import Memory, content_hash
from uasek_vec.results import Conflict, Duplicate, SaveResult, SearchResult
from uasek_vec.storage.jobs import Job
from uasek_vec.storage.verdicts import Hashes, Verdict
from uasek_vec.text.passages import passage_spans


class ConflictList(BaseModel):
    conflicts: list[Conflict] = []
    duplicates: list[Duplicate] = []
    unchecked: int = Field(default=0, exclude_if=lambda count: not count)
    """Memories that still wait to be judged in the background."""


def known(call: Call) -> ConflictList:
    """The open conflicts and likely duplicates that are already known. Runs no model."""
    with call.db.read():
        found = undecided(call, call.verdicts.findings())
        found.unchecked = sum(call.memories.count(job.remaining) for job in call.jobs.all())
    return found


def known_about(call: Call, memories: Sequence[Memory]) -> ConflictList:
    return undecided(call, Inquiry(call, memories).verdicts, memories)


def check_saved(call: Call, result: SaveResult) -> None:
    """Fill in the conflicts and duplicates of a memory that was just saved or edited."""
    asked = Inquiry(call, [result.memory])
    if unchecked := asked.pursue(inquiry.SAVE):
        result.warnings.append(
            f"{unchecked} similar {'memory was' if unchecked == 1 else 'memories were'} not "
            "checked for conflicts with it. Run `memory conflicts --scan`."
        )
        seq = call.memories.seq_of(result.memory.id)
        call.db.try_write(lambda: call.jobs.add(Job(seq - 1, seq)))
    found = undecided(call, asked.verdicts, [result.memory])
    result.conflicts, result.duplicates = found.conflicts, found.duplicates


def check_hits(call: Call, result: SearchResult, *, judge: bool) -> None:
    """Fill in the conflicts that the hits are part of. Without `judge`, run no model."""
    hits = [hit.memory for hit in result.hits if hit.memory.kind == "memory"]
    if not (memories := [memory for memory in hits if memory.is_active]):
        return
    asked = Inquiry(call, memories)
    if judge:
        result.unchecked_pairs = asked.pursue(inquiry.SEARCH)
    if clashes := {pair: v for pair, v in asked.verdicts.items() if v.finding == "conflict"}:
        rank = {memory.id: place for place, memory in enumerate(memories)}
        result.conflicts = sorted(
            undecided(call, clashes, memories).conflicts,
            key=lambda conflict: min(rank.get(each.id, len(rank)) for each in conflict.memories),
        )


def declare_conflict(call: Call, one: Memory, other: Memory, reason: str) -> None:
    """Inside a write: have two memories shown as a conflict, without judging them."""
    if one.content != other.content:
        texts = sorted([one.content, other.content], key=content_hash)
        verdict = Verdict("conflict", spans=[passage_spans(t)[0] for t in texts], reason=reason)
        call.verdicts.add({hashes_of(one, other): verdict}, overrule=True)


def undecided(
    call: Call, verdicts: Mapping[Hashes, Verdict], involving: Sequence[Memory] = ()
) -> ConflictList:
    """The verdicts that still matter, as pairs of memories, the most recent first."""
    wanted = {memory.id for memory in involving}
    found = ConflictList()
    with call.db.read():
        pairs = list(_active_pairs(call, verdicts))
    for older, newer, verdict in sorted(pairs, key=lambda pair: pair[1].updated_at, reverse=True):
        is_wanted = not wanted or older.id in wanted or newer.id in wanted
        if not is_wanted or are_both_kept(call, older, newer):
            continue
        if verdict.finding == "conflict":
            found.conflicts.append(_conflict(older, newer, verdict))
        else:
            duplicate = Duplicate(memories=[older, newer], confidence=verdict.confidence)
            found.duplicates.append(duplicate)
    return found


def _active_pairs(
    call: Call, verdicts: Mapping[Hashes, Verdict]
) -> Iterator[tuple[Memory, Memory, Verdict]]:
    """The older, the newer and their verdict. Imports can give several memories one text."""
    table = call.memories
    for hashes, verdict in verdicts.items():
        if verdict.finding != "compatible":
            for pair in product(*map(table.with_hash, hashes)):
                older, newer = sorted(pair, key=lambda m: (m.created_at, table.seq_of(m.id)))
                yield older, newer, verdict


def _conflict(older: Memory, newer: Memory, verdict: Verdict) -> Conflict:
    spans = dict(zip(hashes_of(older, newer), verdict.spans, strict=True))
    sentences = [each.content[slice(*spans[content_hash(each.content)])] for each in (older, newer)]
    return Conflict(
        memories=[older, newer],
        sentences=sentences,
        reason=verdict.reason or explain(*sentences),
        confidence=verdict.confidence,
    )
