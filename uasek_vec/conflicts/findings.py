"""What has been found, as pairs of memories that the user has yet to decide on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from uasek_vec.conflicts.judging.reasons import explain
from uasek_vec.conflicts.pairs import hashes_of, in_stated_order, written_together
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import foreign_items
from uasek_vec.records import Memory, content_hash
from uasek_vec.results import Conflict, Duplicate
from uasek_vec.storage.verdicts import Hashes, Verdict
from uasek_vec.text.passages import passage_spans


class ConflictList(BaseModel):
    conflicts: list[Conflict] = []
    duplicates: list[Duplicate] = []
    unchecked: int = Field(default=0, exclude_if=lambda count: not count)
    """Memories that still wait to be judged in the background."""
    warnings: list[str] = Field(default=[], exclude_if=lambda warnings: not warnings)


class Finding(NamedTuple):
    """Imports can give several memories one text. The latest of them stands for all."""

    older: Memory
    newer: Memory
    verdict: Verdict


def known(call: Call) -> ConflictList:
    """The open conflicts and likely duplicates that are already known. Runs no model."""
    with call.db.read():
        found = listed(undecided(call, call.verdicts.findings()))
        found.unchecked = sum(call.memories.count(job.remaining) for job in call.jobs.all())
    return found


def known_about(call: Call, memories: Sequence[Memory]) -> list[Finding]:
    hashes = [content_hash(memory.content) for memory in memories if memory.is_active]
    return undecided(call, call.verdicts.findings_about(hashes)) if hashes else []


def declare_conflict(call: Call, one: Memory, other: Memory, reason: str) -> None:
    """Inside a write: have two memories shown as a conflict, without judging them."""
    if one.content != other.content:
        texts = sorted([one.content, other.content], key=content_hash)
        spans = [passage_spans(text)[0] for text in texts]
        call.verdicts.add({hashes_of(one, other): Verdict("conflict", spans=spans, reason=reason)})


def undecided(call: Call, verdicts: Mapping[Hashes, Verdict]) -> list[Finding]:
    """The verdicts that still matter, the most recent first."""
    if all(verdict.finding == "compatible" for verdict in verdicts.values()):
        return []
    with call.db.read():
        findings = list(_of_active_pairs(call, verdicts))
    return sorted(findings, key=lambda finding: finding.newer.updated_at, reverse=True)


def listed(findings: Sequence[Finding]) -> ConflictList:
    return ConflictList(
        conflicts=[_conflict(*each) for each in findings if each.verdict.finding == "conflict"],
        duplicates=[
            Duplicate(memories=[older, newer], confidence=verdict.confidence)
            for older, newer, verdict in findings
            if verdict.finding == "duplicate"
        ],
    )


def _of_active_pairs(call: Call, verdicts: Mapping[Hashes, Verdict]) -> Iterator[Finding]:
    foreign = set(foreign_items(call))
    for hashes, verdict in verdicts.items():
        if verdict.finding == "compatible":
            continue
        one, other = map(call.memories.latest_with_hash, hashes)
        if not one or not other or foreign & {one.id, other.id}:
            continue
        if call.decisions.has_kept_both(one, other):
            continue
        is_judged_update = verdict.finding != "duplicate" and verdict.reason is None
        if not (is_judged_update and written_together(call, one, other)):
            yield Finding(*in_stated_order(call, one, other), verdict)


def _conflict(older: Memory, newer: Memory, verdict: Verdict) -> Conflict:
    spans = dict(zip(hashes_of(older, newer), verdict.spans, strict=True))
    sentences = [each.content[slice(*spans[content_hash(each.content)])] for each in (older, newer)]
    return Conflict(
        memories=[older, newer],
        sentences=sentences,
        reason=verdict.reason or explain(*sentences),
        confidence=verdict.confidence,
    )
