"""Memories as they travel: redacted, and with marks of the versions that they came from.

The marks let two stores tell, with no shared clock, whether one's version follows the other's or
both changed it. They are taken of the redacted form, so they give no secret away, and a store that
holds the secret computes the same ones as a store that does not.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from uasek_vec import limits, times
from uasek_vec.engine.call import Call
from uasek_vec.memories.unmerged import shared_id
from uasek_vec.project.documents import digest
from uasek_vec.project.state import Closed
from uasek_vec.records import ARCHIVE, Label, Memory, Metadata, Reason, derive_title, split_tags
from uasek_vec.storage.meta import LINEAGE
from uasek_vec.text.redaction import differ_by_redaction, redact, redact_json, unredact

# Marks are compared between versions of this package, so a new label would change them all.
LABELS = ("title", "tags", "store", "source", "importance")

ADDED = ("when", "metadata")
"""Since the first release. They travel apart: see `additions`."""
_TEXTS = ("content", "title", "tags", "source", "archive_reason", "when", "metadata")
_MARKED = {"content", *LABELS, *ARCHIVE}


class Split(Closed):
    """Says that a memory is the other side's version of one that both sides changed."""

    of: Label
    reason: Reason


class SharedMemory(Memory):
    """A memory in a context file, or a line of its companion."""

    earlier: list[Annotated[str, Field(pattern=r"^-?[0-9]{1,18}:[0-9a-f]{8}$")]] = Field(
        default=[], exclude_if=lambda marks: not marks
    )
    split: Split | None = Field(default=None, exclude_if=lambda split: split is None)
    when: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    metadata: SkipJsonSchema[Metadata] = Field(default={}, exclude=True)
    private: SkipJsonSchema[Literal[False]] = Field(default=False, exclude=True)
    expires_at: SkipJsonSchema[None] = Field(default=None, exclude=True)

    def but(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


def mark(memory: Memory) -> str:
    """Names one version of a memory: its time, and a digest of what can be edited."""
    fields = memory.model_copy(update=_redacted_fields(memory)[0])
    edited = digest(fields.model_dump(mode="json", include=_MARKED))
    return f"{times.to_microseconds(memory.updated_at)}:{edited[:8]}"


def redacted(memory: SharedMemory) -> tuple[SharedMemory, int]:
    """The memory as it may be shared, and the number of secrets taken out."""
    fields, count = _redacted_fields(memory)
    if split := memory.split:
        fields["split"] = Split(of=shared_id(split.of), reason=redact(split.reason)[0])
    return memory.but(**fields), count


def unredacted(incoming: SharedMemory, local: Memory) -> SharedMemory:
    """With the local text in each field that holds just the redacted form of it."""
    shared, count = _redacted_fields(local)
    if not count:
        return incoming
    theirs, ours = incoming.__dict__, local.__dict__
    return incoming.but(
        **{
            name: ours[name] if theirs[name] == shared[name] else unredact(theirs[name], ours[name])
            for name in _TEXTS
        }
    )


def as_stored(incoming: SharedMemory, history: Sequence[Memory]) -> SharedMemory:
    """A version that is here, and that another program has redacted, is still that version.

    So is one that is only here in its redacted form.
    """
    for version in (each for each in history if each.updated_at == incoming.updated_at):
        ours, theirs = version.__dict__, incoming.__dict__
        if all(
            differ_by_redaction(ours[name], theirs[name]) for name in _TEXTS if name not in ADDED
        ):
            same = (name for name in _TEXTS if differ_by_redaction(ours[name], theirs[name]))
            return incoming.but(**{name: ours[name] for name in same})
    return incoming


def with_ids(memory: SharedMemory, real_ids: Mapping[str, str]) -> SharedMemory:
    """With the ids that aliases stand for."""
    split = memory.split
    return memory.but(
        id=real_ids.get(memory.id, memory.id),
        replaced_by=memory.replaced_by and real_ids.get(memory.replaced_by, memory.replaced_by),
        split=split and Split(of=real_ids.get(split.of, split.of), reason=split.reason),
    )


def local_memories(call: Call) -> dict[str, SharedMemory]:
    """All but the private ones, in a stable order. They are not redacted yet."""
    with call.db.read(), call.db.without_private():
        lineages = {each: json.loads(value) for each, value in call.meta.family(LINEAGE).items()}
        edited = call.memories.edited_ids()
        memories = {}
        for memory in call.memories.matching():
            shared = SharedMemory(**memory.__dict__, **lineages.get(memory.id, {}))
            if memory.id in edited:
                shared = descended(shared, map(mark, call.memories.versions(memory.id)))
            memories[memory.id] = shared
    return memories


def descended(memory: SharedMemory, marks: Iterable[str]) -> SharedMemory:
    return memory.but(earlier=sorted({*memory.earlier, *marks} - {mark(memory)}))


def keep_lineage(call: Call, memory: SharedMemory) -> None:
    """Inside a write transaction. Local edits need no record here: they are in the history."""
    lineage = memory.model_dump(include={"earlier", "split"})
    call.meta.set(LINEAGE + memory.id, json.dumps(lineage) if lineage else None)


def _redacted_fields(memory: Memory) -> tuple[dict[str, Any], int]:
    count = 0

    def safe(text: str, most: int) -> str:
        nonlocal count
        text, found = redact(text)
        count += found
        # The marker can be longer than the secret, and the result must still be a valid field.
        return text[:most] if found else text

    content = safe(memory.content, limits.CONTENT_BYTES)
    title = memory.title
    if count:
        content = content.encode()[: limits.CONTENT_BYTES].decode(errors="ignore")
        if title == derive_title(memory.content):  # It may end in half a secret.
            title = redact(derive_title(content))[0]
    metadata, in_metadata = redact_json(memory.metadata)
    if in_metadata and len(json.dumps(metadata, ensure_ascii=False)) > limits.METADATA_CHARACTERS:
        metadata = {}
    reason, alias = memory.archive_reason, shared_id(memory.id)
    fields = {
        "id": alias,
        "content": content,
        "title": safe(title, limits.TITLE_CHARACTERS),
        "tags": split_tags([safe(tag, limits.LABEL_CHARACTERS) for tag in memory.tags]),
        "source": safe(memory.source, limits.LABEL_CHARACTERS),
        "archive_reason": reason and safe(reason, limits.REASON_CHARACTERS),
        "replaced_by": memory.replaced_by and shared_id(memory.replaced_by),
        "when": memory.when and safe(memory.when, limits.WHEN_CHARACTERS),
        "metadata": metadata,
    }
    return fields, count + in_metadata + (alias != memory.id)
