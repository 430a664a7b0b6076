"""The user's decisions on conflicts. Nothing else ever picks a winner."""

from pydantic import BaseModel

from uasek_vec import times
from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import archive, unarchive
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.records import Memory
from uasek_vec.storage.decisions import Decision, text_digest


class Resolution(BaseModel):
    """The two memories as they now stand."""

    kept: list[Memory]
    archived: list[Memory] = []


def keep_one(workspace: Workspace, kept_id: str, dropped_id: str, reason: str | None) -> Resolution:
    with workspace.db.write():
        kept, dropped = _two_memories(workspace, kept_id, dropped_id)
        _require_active(kept)
        if dropped.replaced_by != kept.id:
            _require_active(dropped)
        reason = reason or f"The user kept {kept.id} instead."
        dropped = archive(workspace, dropped.id, reason, replaced_by=kept.id)
        workspace.decisions.put(_decision(kept, dropped, kept=kept.id))
    return Resolution(kept=[kept], archived=[dropped])


def keep_both(workspace: Workspace, one_id: str, other_id: str) -> Resolution:
    with workspace.db.write():
        one, other = _two_memories(workspace, one_id, other_id)
        _require_active(one)
        _require_active(other)
        workspace.decisions.put(_decision(one, other, kept=None))
    return Resolution(kept=[one, other])


def undo_decision(workspace: Workspace, one_id: str, other_id: str) -> Resolution:
    with workspace.db.write():
        pair = _two_memories(workspace, one_id, other_id)
        ids = [memory.id for memory in pair]
        if (decision := workspace.decisions.get(*ids)) is None:
            raise NotFoundError(
                f"Nothing was decided about {ids[0]} and {ids[1]}. "
                "`memory conflicts --decided` lists the decisions."
            )
        workspace.decisions.remove(*ids)
        # One that has since been archived for another reason stays so.
        memories = [
            unarchive(workspace, each.id)
            if decision.kept and each.replaced_by == decision.kept
            else each
            for each in pair
        ]
    return Resolution(
        kept=[each for each in memories if each.is_active],
        archived=[each for each in memories if not each.is_active],
    )


def are_both_kept(workspace: Workspace, one: Memory, other: Memory) -> bool:
    """Whether the user accepted these two, as they now read."""
    decision = workspace.decisions.get(one.id, other.id)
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


def _two_memories(workspace: Workspace, one_id: str, other_id: str) -> tuple[Memory, Memory]:
    one, other = workspace.find_memory(one_id), workspace.find_memory(other_id)
    if one.id == other.id:
        raise InvalidInputError(f"Both ids are {one.id}. Give the two sides of the conflict.")
    return one, other


def _require_active(memory: Memory) -> None:
    if not memory.is_active:
        raise RefusedError(
            f"{memory.id} is archived. Undo that first, with `memory resolve --undo` or "
            f"`memory restore {memory.id}`."
        )
