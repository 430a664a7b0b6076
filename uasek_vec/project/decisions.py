"""The users' decisions on conflicts, on their way out of a store and into one."""

from collections.abc import Mapping

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.memories.unmerged import shared_id
from uasek_vec.project.documents import digest
from uasek_vec.project.lineage import SharedMemory, redacted
from uasek_vec.storage.decisions import Decision, text_digest
from uasek_vec.storage.meta import DECISION_SEEN

# A decision names the texts that it was about by their digests, which redaction changes.
_Names = Mapping[tuple[str, str], tuple[str, str]]


def shared_decisions(call: Call, memories: Mapping[str, SharedMemory]) -> list[Decision]:
    decisions = [d for d in call.decisions.everything() if memories.keys() >= {*d.memories}]
    names = _shared_names({each: memories[each] for d in decisions for each in d.memories})
    return [_renamed(decision, names) for decision in decisions]


def note_as_seen(call: Call, decisions: list[Decision]) -> None:
    """So that one which is undone here does not come back with the next merge."""
    for decision in decisions:
        call.meta.set(_seen_key(decision), "")


def receive_decisions(
    call: Call,
    decisions: list[Decision],
    memories: Mapping[str, SharedMemory],
    *,
    always: bool,
) -> None:
    """Inside a write transaction. On each pair, the later decision stands."""
    unseen = [d for d in decisions if always or call.meta.get(_seen_key(d)) is None]
    names = {shared: own for own, shared in _shared_names(memories if unseen else {}).items()}
    for decision in (_renamed(each, names) for each in unseen):
        standing = call.decisions.get(*decision.memories)
        is_later = standing is None or standing.decided_at < decision.decided_at
        if is_later and memories.keys() >= {*decision.memories}:
            call.decisions.put(decision)
    note_as_seen(call, unseen)


def _shared_names(memories: Mapping[str, SharedMemory]) -> _Names:
    return {
        (memory.id, text_digest(memory)): (shared_id(memory.id), text_digest(redacted(memory)[0]))
        for memory in memories.values()
    }


def _renamed(decision: Decision, names: _Names) -> Decision:
    sides = zip(decision.memories, decision.texts, strict=True)
    renamed = {side[0]: names.get(side, (shared_id(side[0]), side[1])) for side in sides}
    ids, texts = zip(*sorted(renamed[each] for each in decision.memories), strict=True)
    kept = renamed[decision.kept][0] if decision.kept in renamed else decision.kept
    return decision.model_copy(update={"memories": ids, "texts": texts, "kept": kept})


def _seen_key(decision: Decision) -> str:
    return (
        DECISION_SEEN + digest([decision.memories, times.to_microseconds(decision.decided_at)])[:16]
    )
