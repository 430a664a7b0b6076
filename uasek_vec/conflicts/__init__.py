"""Contradictions between memories: showing them, and taking the user's decisions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Annotated

from pydantic import BaseModel, Field

from uasek_vec.conflicts import inquiry
from uasek_vec.conflicts.inquiry import Inquiry, hashes_of
from uasek_vec.conflicts.judging.reasons import explain
from uasek_vec.conflicts.resolving import (
    Resolution,
    are_both_kept,
    keep_both,
    keep_one,
    undo_decision,
)
from uasek_vec.engine.workspace import Operations, Workspace, operation
from uasek_vec.errors import InvalidInputError
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Label, Memory, Reason, content_hash
from uasek_vec.results import Conflict, Duplicate, SaveResult, SearchResult
from uasek_vec.storage.decisions import Decision
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.verdicts import Hashes, Verdict, VerdictTable
from uasek_vec.text.passages import passage_spans

TwoIds = Annotated[list[Label], Field(min_length=2, max_length=2)]


class ConflictList(BaseModel):
    conflicts: list[Conflict] = []
    duplicates: list[Duplicate] = []


class DecisionList(BaseModel):
    decisions: list[Decision]
    """Newest first."""


def check_saved(workspace: Workspace, result: SaveResult) -> None:
    """Fill in the conflicts and duplicates of a memory that was just saved or edited."""
    if not result.memory.is_active:
        return
    asked = Inquiry(workspace, [result.memory])
    if unchecked := asked.pursue(inquiry.SAVE):
        result.warnings.append(
            f"{unchecked} similar {'memory was' if unchecked == 1 else 'memories were'} not "
            "checked for conflicts with it. Run `memory conflicts --scan`."
        )
    found = _undecided(workspace, asked.verdicts, [result.memory])
    result.conflicts, result.duplicates = found.conflicts, found.duplicates


def check_hits(workspace: Workspace, result: SearchResult, *, judge: bool) -> None:
    """Fill in the conflicts that the hits are part of. Without `judge`, run no model."""
    hits = [hit.memory for hit in result.hits if hit.memory.kind == "memory"]
    if not (memories := [memory for memory in hits if memory.is_active]):
        return
    asked = Inquiry(workspace, memories)
    if judge:
        result.unchecked_pairs = asked.pursue(inquiry.SEARCH)
    if clashes := {pair: v for pair, v in asked.verdicts.items() if v.finding == "conflict"}:
        rank = {memory.id: place for place, memory in enumerate(memories)}
        result.conflicts = sorted(
            _undecided(workspace, clashes, memories).conflicts,
            key=lambda conflict: min(rank.get(each.id, len(rank)) for each in conflict.memories),
        )


def open_conflicts(workspace: Workspace) -> list[Conflict]:
    """All that are known and undecided. Runs no model."""
    return _all_known(workspace).conflicts


def likely_duplicates(workspace: Workspace) -> list[Duplicate]:
    """All that are known, between active memories. Runs no model."""
    return _all_known(workspace).duplicates


def declare_conflict(workspace: Workspace, one_id: str, other_id: str, reason: str) -> None:
    """Inside a write transaction: have two memories shown as a conflict, without judging them."""
    one, other = workspace.find_memory(one_id), workspace.find_memory(other_id)
    if one.content != other.content:
        texts = sorted([one.content, other.content], key=content_hash)
        verdict = Verdict("conflict", spans=[passage_spans(t)[0] for t in texts], reason=reason)
        VerdictTable(workspace.db).add({hashes_of(one, other): verdict}, overrule=True)


def forget_verdicts(workspace: Workspace, texts: list[str]) -> None:
    """Inside a write transaction: erase all that was stored about these contents."""
    VerdictTable(workspace.db).remove(map(content_hash, texts))


class Conflicts(Operations):
    """`MemoryStore.conflicts`."""

    @operation(writes=False)
    def list(self) -> ConflictList:
        """The open conflicts and likely duplicates that are already known. Runs no model."""
        return _all_known(self._workspace)

    @operation(writes=False)
    def scan(self, *, progress: OnProgress = silent) -> ConflictList:
        """Check every active memory, then list. If it is interrupted, what was judged is kept."""
        workspace = self._workspace
        ids = [memory.id for memory in workspace.memories.matching(Filter())]
        found: dict[Hashes, Verdict] = {}  # A read-only store cannot keep them.
        for done, memory_id in enumerate(ids, start=1):
            if memory := workspace.memories.get(memory_id):
                asked = Inquiry(workspace, [memory])
                asked.pursue(inquiry.SCAN)
                found |= {
                    pair: v for pair, v in asked.verdicts.items() if v.finding != "compatible"
                }
            progress("Checking for conflicts", done, len(ids))
        return _undecided(workspace, found)

    @operation(writes=True)
    def resolve(
        self,
        *,
        keep: Label | None = None,
        over: Label | None = None,
        both: TwoIds | None = None,
        reason: Reason | None = None,
    ) -> Resolution:
        """Record what the user decided: `keep` one and archive the one it is kept `over`, or keep
        `both`, which are not raised again until either text changes."""
        if keep and over and not both:
            return keep_one(self._workspace, keep, over, reason)
        if both and not (keep or over):
            return keep_both(self._workspace, *both)
        raise InvalidInputError("Give either `keep` and `over`, or `both`.")

    @operation(writes=True)
    def undo(self, one: Label, other: Label) -> Resolution:
        """Take back the decision on two memories, and restore what it archived."""
        return undo_decision(self._workspace, one, other)

    @operation(writes=False)
    def decided(self) -> DecisionList:
        decisions = self._workspace.decisions.everything()
        return DecisionList(decisions=sorted(decisions, key=lambda d: d.decided_at, reverse=True))


def _all_known(workspace: Workspace) -> ConflictList:
    return _undecided(workspace, VerdictTable(workspace.db).findings())


def _undecided(
    workspace: Workspace, verdicts: Mapping[Hashes, Verdict], involving: Sequence[Memory] = ()
) -> ConflictList:
    """The verdicts that still matter, as pairs of memories, the most recent first."""
    wanted = {memory.id for memory in involving}
    found = ConflictList()
    pairs = sorted(_active_pairs(workspace, verdicts), key=lambda p: p[1].updated_at, reverse=True)
    for older, newer, verdict in pairs:
        is_wanted = not wanted or older.id in wanted or newer.id in wanted
        if not is_wanted or are_both_kept(workspace, older, newer):
            continue
        if verdict.finding == "conflict":
            found.conflicts.append(_conflict(older, newer, verdict))
        else:
            duplicate = Duplicate(memories=[older, newer], confidence=verdict.confidence)
            found.duplicates.append(duplicate)
    return found


def _active_pairs(
    workspace: Workspace, verdicts: Mapping[Hashes, Verdict]
) -> Iterator[tuple[Memory, Memory, Verdict]]:
    """The older, the newer and their verdict. Imports can give several memories one text."""
    table = workspace.memories
    for hashes, verdict in verdicts.items():
        if verdict.finding != "compatible":
            holders = ([m for m in table.with_hash(each) if m.is_active] for each in hashes)
            for pair in product(*holders):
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
