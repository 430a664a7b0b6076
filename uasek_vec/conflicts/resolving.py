"""The user's decisions on conflicts. Nothing else ever picks a winner."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from uasek_vec import times
from uasek_vec.conflicts.findings import known
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import archive, unarchive
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.records import Ids, Importance, Label, Memory, Reason, content_hash, listed_ids
from uasek_vec.results import Conflict
from uasek_vec.storage.decisions import Decision, text_digest
from uasek_vec.storage.filters import ARCHIVED, JUDGED_KINDS, Condition

TwoIds = Annotated[list[Label], Field(min_length=2, max_length=2)]


class Resolution(BaseModel):
    """The two memories, and any copies that were archived, as they now stand."""

    kept: list[Memory]
    archived: list[Memory] = []


class Dismissal(BaseModel):
    dismissed: list[tuple[str, str]]
    """The ids of each pair: the older, then the newer."""
    left: int
    """How many conflicts are still open."""


class Reopening(BaseModel):
    reopened: list[tuple[str, str]]


class DecisionList(BaseModel):
    decisions: list[Decision]
    """Newest first."""


def resolve(
    call: Call,
    *,
    keep: Label | None = None,
    over: Label | None = None,
    both: TwoIds | None = None,
    reason: Reason | None = None,
) -> Resolution:
    """Record what the user decided: `keep` one and archive the one it is kept `over`, or keep
    `both`, which are not raised again until either text changes."""
    if keep and over and not both:
        with _deciding(call, keep, over) as (kept, dropped):
            _require_active(kept)
            if dropped.kind != "memory":
                raise RefusedError(
                    f"{dropped.id} is one of the project's decisions, which cannot be archived. "
                    "Take it out of `decisions` with `uasek-vec context update`, or keep both."
                )
            if dropped.replaced_by != kept.id:
                _require_active(dropped)
            reason = reason or f"The user kept {kept.id} instead."
            heir = kept.id if kept.kind == "memory" else None
            # Or the same question would be asked again of the next copy.
            copies = call.memories.with_hash(content_hash(dropped.content))
            ids = [dropped.id, *(each.id for each in copies if each.content != kept.content)]
            archived = [archive(call, each, reason, heir) for each in dict.fromkeys(ids)]
            call.decisions.put(_decision(kept, archived[0], kept=kept.id))
        return Resolution(kept=[kept], archived=archived)
    if both and not (keep or over):
        with _deciding(call, *both) as (one, other):
            _require_active(one)
            _require_active(other)
            call.decisions.put(_decision(one, other, kept=None))
        return Resolution(kept=[one, other])
    raise InvalidInputError("Give either `keep` and `over`, or `both`.")


def undo(call: Call, one: Label, other: Label) -> Resolution:
    """Take back the decision on two memories, and restore what it archived."""
    with _deciding(call, one, other) as pair:
        ids = [memory.id for memory in pair]
        if (decision := call.decisions.get(*ids)) is None:
            raise NotFoundError(
                f"Nothing was decided about {ids[0]} and {ids[1]}. "
                "`memory conflicts --decided` lists the decisions."
            )
        call.decisions.remove(*ids)
        memories = {each.id: each for each in pair}
        if decision.kept:
            kept, dropped = pair if pair[0].id == decision.kept else pair[::-1]
            same_text = ARCHIVED, Condition("content_hash", "=", content_hash(dropped.content))
            for each in list(call.memories.matching(same_text)):
                if _was_archived_by(decision, each, dropped, kept):
                    memories[each.id] = unarchive(call, each.id)
    return Resolution(
        kept=[each for each in memories.values() if each.is_active],
        archived=[each for each in memories.values() if not each.is_active],
    )


def dismiss(
    call: Call,
    ids: Ids = None,
    *,
    all: bool = False,
    source: Label | None = None,
    below: Importance | None = None,
) -> Dismissal:
    """Keep both sides of many open conflicts: `all`, or those that involve one of `ids`, involve
    a memory from `source`, and have a confidence `below` this. Nothing is archived."""
    if not (all or ids or source or below is not None):
        raise InvalidInputError("Say which to dismiss: give `ids`, `source`, `below` or `all`.")
    texts = {call.memories.find(each).content for each in listed_ids(ids)}

    def is_meant(conflict: Conflict) -> bool:
        sides = conflict.memories
        return (
            (not texts or any(each.content in texts for each in sides))
            and (not source or any(each.source == source for each in sides))
            and (below is None or conflict.confidence < below)
        )

    if not call.db.on_disk:
        return Dismissal(dismissed=[], left=0)
    with call.db.write():
        conflicts, now = known(call).conflicts, times.now()
        pairs = [conflict.memories for conflict in conflicts if is_meant(conflict)]
        for older, newer in pairs:
            call.decisions.put(_decision(older, newer, kept=None, at=now))
    dismissed = [(older.id, newer.id) for older, newer in pairs]
    return Dismissal(dismissed=dismissed, left=len(conflicts) - len(pairs))


def reopen(call: Call) -> Reopening:
    """Take back the latest dismissal, or the latest decision to keep both."""
    kept_both = [each for each in call.decisions.everything() if each.kept is None]
    if not kept_both:
        raise NotFoundError("Nothing was dismissed. `memory conflicts --decided` lists decisions.")
    latest = max(each.decided_at for each in kept_both)
    pairs = [each.memories for each in kept_both if each.decided_at == latest]
    with call.db.write():
        for pair in pairs:
            call.decisions.remove(*pair)
    return Reopening(reopened=pairs)


def decided(call: Call) -> DecisionList:
    decisions = call.decisions.everything()
    if call.db.hides_private:
        decisions = [each for each in decisions if all(map(call.memories.get, each.memories))]
    return DecisionList(decisions=sorted(decisions, key=lambda d: d.decided_at, reverse=True))


def _was_archived_by(decision: Decision, copy: Memory, dropped: Memory, kept: Memory) -> bool:
    """One that has since been archived for another reason stays so."""
    if copy.archive_reason != dropped.archive_reason:
        return False
    if kept.kind == "memory":
        return copy.replaced_by == kept.id
    return copy.archived_at is not None and copy.archived_at <= decision.decided_at


def _decision(one: Memory, other: Memory, kept: str | None, at: datetime | None = None) -> Decision:
    first, second = sorted([one, other], key=lambda memory: memory.id)
    return Decision(
        memories=(first.id, second.id),
        texts=(text_digest(first), text_digest(second)),
        kept=kept,
        decided_at=at or times.now(),
    )


@contextmanager
def _deciding(call: Call, one_id: str, other_id: str) -> Iterator[tuple[Memory, Memory]]:
    """A write transaction, and the two memories as they are in it."""
    with call.db.write():
        one, other = (_side(call, each) for each in (one_id, other_id))
        if one.id == other.id:
            raise InvalidInputError(f"Both ids are {one.id}. Give the two sides of the conflict.")
        yield one, other


def _side(call: Call, typed_id: str) -> Memory:
    found = call.memories.find(typed_id)
    return found if found.kind in JUDGED_KINDS else call.memories.find_to_change(typed_id)


def _require_active(memory: Memory) -> None:
    if not memory.is_active:
        raise RefusedError(
            f"{memory.id} is archived. Undo that first, with `memory resolve --undo` or "
            f"`memory restore {memory.id}`."
        )
