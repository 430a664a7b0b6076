"""What holds of two memories, whatever they say."""

from uasek_vec.engine.call import Call
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.verdicts import Hashes


def hashes_of(one: Memory, other: Memory) -> Hashes:
    first, second = sorted(content_hash(memory.content) for memory in (one, other))
    return first, second


def in_stated_order(call: Call, one: Memory, other: Memory) -> tuple[Memory, Memory]:
    """The older, then the newer. Newer means last stated, so an edit counts."""
    table = call.memories
    older, newer = sorted((one, other), key=lambda m: (table.stated_at(m), table.seq_of(m.id)))
    return older, newer


def written_together(call: Call, one: Memory, other: Memory) -> bool:
    """Whether they are lines of one version of one file, and so no updates of each other."""
    origins = call.origins.of([one.id, other.id])
    ours, theirs = (
        [o for o in origins if (o.memory, o.content_hash) == (each.id, content_hash(each.content))]
        for each in (one, other)
    )
    return any(origin.was_written_with(their) for origin in ours for their in theirs)
