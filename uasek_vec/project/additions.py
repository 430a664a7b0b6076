"""The fields that a memory has gained since the first release, on their way through a context file.

That release refuses a key that it does not know, so they travel in an entry of their own. It drops
that entry, or passes on an old copy of it. So a field's absence clears nothing, and a field that
was written for another version of the memory only fills a gap.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field

from uasek_vec import limits
from uasek_vec.project.lineage import ADDED, SharedMemory
from uasek_vec.records import Instant, Label, Memory, Metadata


class Addition(BaseModel):
    """Of one memory. Keys that a later release adds are ignored."""

    id: Label
    updated_at: Instant
    """Of the version that it was written for."""
    when: Annotated[str, Field(max_length=limits.WHEN_CHARACTERS)] | None = Field(
        default=None, exclude_if=lambda given: given is None
    )
    """Each is empty if it was cleared."""
    metadata: Metadata | None = Field(default=None, exclude_if=lambda given: given is None)


def added_fields(memory: Memory) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in ADDED}


def addition_of(memory: SharedMemory, history: Sequence[Memory]) -> Addition | None:
    had = [name for name in ADDED if _had_any([*history, memory], name)]
    fields = {name: getattr(memory, name) or "" for name in had}
    return Addition(id=memory.id, updated_at=memory.updated_at, **fields) if had else None


def completed(
    incoming: SharedMemory, addition: Addition | None, history: Sequence[Memory]
) -> SharedMemory:
    """`history` is the local versions, oldest first, the current one included."""
    fields = added_fields(history[-1] if history else incoming)
    is_current = addition and addition.updated_at == incoming.updated_at
    for name in ADDED:
        value = getattr(addition, name, None)
        if value is not None and (is_current or not _had_any(history, name)):
            fields[name] = (value.strip() or None) if isinstance(value, str) else value
    return incoming.but(**fields)


def with_news(merged: SharedMemory, incoming: Memory, history: Sequence[Memory]) -> SharedMemory:
    """A version may have arrived first by way of the first release, and so without them."""
    is_same_version = merged.updated_at == incoming.updated_at == history[-1].updated_at
    for name, value in added_fields(incoming).items():
        is_unheard = value and all(getattr(each, name) != value for each in history)
        if is_unheard and (is_same_version or not _had_any([*history, merged], name)):
            merged = merged.but(**{name: value})
    return merged


def _had_any(history: Sequence[Memory], name: str) -> bool:
    return any(getattr(each, name) for each in history)
