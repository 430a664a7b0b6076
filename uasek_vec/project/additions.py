"""The fields that a memory has gained since the first release, on their way through a context file.

That release refuses a key that it does not know, so they travel in an entry of their own. It drops
that entry, or passes on an old copy of it. So a field's absence clears nothing, and a field that
was written for another version of the memory only fills a gap.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from uasek_vec import limits
from uasek_vec.project.lineage import SharedMemory
from uasek_vec.records import Instant, Label, Memory


class Addition(BaseModel):
    """Of one memory. Keys that a later release adds are ignored."""

    id: Label
    updated_at: Instant
    """Of the version that it was written for."""
    when: Annotated[str, Field(max_length=limits.WHEN_CHARACTERS)] | None = None
    """Empty if it was cleared."""


def addition_of(memory: SharedMemory, history: Sequence[Memory]) -> Addition | None:
    if memory.when is None and not _had_any(history):
        return None
    return Addition(id=memory.id, updated_at=memory.updated_at, when=memory.when or "")


def completed(
    incoming: SharedMemory, addition: Addition | None, history: Sequence[Memory]
) -> SharedMemory:
    """`history` is the local versions, oldest first, the current one included."""
    is_current = addition and addition.updated_at == incoming.updated_at
    if addition and addition.when is not None and (is_current or not _had_any(history)):
        return incoming.but(when=addition.when.strip() or None)
    return incoming.but(when=history[-1].when if history else None)


def with_news(merged: SharedMemory, incoming: Memory, history: Sequence[Memory]) -> SharedMemory:
    """A version may have arrived first by way of the first release, and so without its `when`."""
    is_unheard = incoming.when and incoming.when not in {each.when for each in history}
    has_gap = merged.when is None and not _had_any(history)
    is_same_version = merged.updated_at == incoming.updated_at
    return merged.but(when=incoming.when) if is_unheard and (has_gap or is_same_version) else merged


def _had_any(history: Sequence[Memory]) -> bool:
    return any(each.when for each in history)
