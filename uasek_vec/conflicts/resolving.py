"""The user's decisions on conflicts. Nothing else ever picks a winner."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import BaseModel, Field

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import archive, unarchive
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.records import Label, Memory, Reason
from uasek_vec.storage.decisions import Decision, text_digest

TwoIds = Annotated[list[Label], Field(min_length=2, max_length=2)]


class Resolution(BaseModel):
    """The two memories as they now stand."""

    kept: list[Memory]
    archived: list[Memory] = []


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
            if dropped.replaced_by != kept.id:
                _require_active(dropped)
            reason = reason or f"The user kept {kept.id} instead."
            dropped = archive(call, dropped.id, reason, replaced_by=kept.id)
            call.decisions.put(_decision(kept, dropped, kept=kept.id))
        return Resolution(kept=[kept], archived=[dropped])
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
        # One that has since been archived for another reason stays so.
        memories = [
            unarchive(call, each.id)
            if decision.kept and each.replaced_by == decision.kept
            else each
            for each in pair
        ]
    return Resolution(
        kept=[each for each in memories if each.is_active],
        archived=[each for each in memories if not each.is_active],
    )


def decided(call: Call) -> DecisionList:
    decisions = call.decisions.everything()
    return DecisionList(decisions=sorted(decisions, key=lambda d: d.decided_at, reverse=True))


def are_both_kept(call: Call, one: Memory, other: Memory) -> bool:
    """Whether the user accepted these two, as they now read."""
    decision = call.decisions.get(one.id, other.id)
    if decision is None or decision.kept is not None:
        return False
    then = dict(zip(decision.memories, decision.texts, strict=True))
    return all(then[memory.id] == text_digest(memory) for memory in (one, other))


def _decision(one: Memory, other: Memory, kept: str | None) -> Decision:
    first, second = sorted([one, other], key=lambda memory: memory.id)
    return Decision(
        memories=(first.id, second.id),
        texts=(text_digest(first), text_digest(second)),
        kept=kept,
        decided_at=times.now(),
    )


@contextmanager
def _deciding(call: Call, one_id: str, other_id: str) -> Iterator[tuple[Memory, Memory]]:
    """A write transaction, and the two memories as they are in it."""
    with call.db.write():
        one, other = map(call.memories.find_to_change, (one_id, other_id))
        if one.id == other.id:
            raise InvalidInputError(f"Both ids are {one.id}. Give the two sides of the conflict.")
        yield one, other


def _require_active(memory: Memory) -> None:
    if not memory.is_active:
        raise RefusedError(
            f"{memory.id} is archived. Undo that first, with `memory resolve --undo` or "
            f"`memory restore {memory.id}`."
        )
