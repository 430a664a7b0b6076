"""Putting memories into the database. Passages are made first, so no model runs in a write."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from uasek_vec import pacing, times
from uasek_vec.engine.call import Call
from uasek_vec.errors import RefusedError
from uasek_vec.inference.runtime import Embedder
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import ARCHIVE, Memory, content_hash
from uasek_vec.search.marks import passage_marks
from uasek_vec.storage.meta import FINGERPRINT, PURGED
from uasek_vec.storage.passages import Passage, pack_vector
from uasek_vec.storage.tables import Tables
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import NO_SPAN, Span, passage_spans, passage_text, situations

_BATCH_MEMORIES = 512
_BATCH_CHARACTERS = 1_000_000

_Result = TypeVar("_Result")


class UnpreparedError(Exception):
    """This memory has changed since its passages were made, or never had any made."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory


def transact(call: Call, change: Callable[[], _Result]) -> _Result:
    """Run `change` in a write transaction. If it lacks passages, make them and start again."""
    while True:
        try:
            with call.db.write():
                return change()
        except UnpreparedError as lacking:
            prepare(call, [lacking.memory])


def prepare(
    call: Call,
    memories: Iterable[Memory],
    progress: OnProgress = silent,
    total: int | None = None,
    *,
    afresh: bool = False,
    stored_in: Tables | None = None,
) -> None:
    """Outside any write: make the passages that `put` will need.

    They are made by the store's own model, unless the call's `prepared_by` has been set.
    Stored vectors of the same text are used again, unless they are to be made `afresh`. They
    are this store's, unless the memories are `stored_in` another.
    """
    done, stored_in = 0, stored_in or call
    for batch in _batches(memories):
        progress("Embedding", done, total)
        embedder = call.prepared_by = call.prepared_by or call.embedder()
        wanted = {_source(each): each for each in batch if not is_prepared(call, each)}
        known: dict[bytes, bytes] = {}
        if not afresh and stored_in.meta.get(FINGERPRINT) == embedder.card.fingerprint:
            for memory in wanted.values():
                known |= stored_in.passages.vectors_by_digest(memory.id)
        for source, passages in zip(
            wanted, _passages(wanted.values(), embedder, known), strict=True
        ):
            call.spool.add_passages(source, passages)
        done += len(batch)
    progress("Embedding", done, total)


def is_prepared(call: Call, memory: Memory) -> bool:
    return call.spool.has_passages(_source(memory))


def put(call: Call, memory: Memory, *, found_as: Memory | None = None) -> None:
    """Inside a write: add a memory, or replace the one with its id, whose history is kept.

    With `found_as`, its passages are that one's.
    """
    stored = call.memories.get(memory.id)
    call.note_written(memory.id)
    seq = call.memories.update(memory) if stored else call.memories.insert(memory)
    if stored is None and call.meta.get(PURGED + memory.id) == "":
        call.meta.set(PURGED + memory.id, str(times.to_microseconds(times.now())))
    if stored is None or _source(stored) != _source(memory):
        put_passages(call, seq, found_as or memory)


def put_passages(call: Call, seq: int, memory: Memory) -> None:
    if call.prepared_by is None or (passages := call.spool.passages(_source(memory))) is None:
        raise UnpreparedError(memory)
    call.claim_for(call.prepared_by)
    call.passages.replace(seq, passages)


def revise(call: Call, memory_id: str, **fields: Any) -> Memory:
    """Inside a write: change some fields of a memory, and leave the rest as they now are."""
    current = call.memories.find_to_change(memory_id)
    revised = current.changed(**fields)
    if all(getattr(revised, name) == getattr(current, name) for name in fields):
        return current
    put(call, revised)
    return revised


def archive(
    call: Call, memory_id: str, reason: str | None = None, replaced_by: str | None = None
) -> Memory:
    """Inside a write: take a memory out of search. One that is archived already stays as it was."""
    memory = call.memories.find_to_change(memory_id)
    if replaced_by is not None:
        replacement = call.memories.find_to_change(replaced_by)
        if replacement.id == memory.id or not replacement.is_active:
            raise RefusedError(
                f"{replacement.id} cannot replace it: that takes another, active memory."
            )
        replaced_by = replacement.id
    if not memory.is_active:
        return memory
    now = times.now()
    return revise(call, memory.id, archived_at=now, archive_reason=reason, replaced_by=replaced_by)


def unarchive(call: Call, memory_id: str) -> Memory:
    return revise(call, memory_id, **dict.fromkeys(ARCHIVE))


def _source(memory: Memory) -> bytes:
    """A digest of all that its passages are made from."""
    labels = [
        memory.title,
        memory.tags,
        memory.store,
        memory.when,
        str(times.day_of(memory.created_at)),
    ]
    return content_hash(json.dumps(labels) + memory.content)


def _batches(memories: Iterable[Memory]) -> Iterator[list[Memory]]:
    batch, size = [], 0
    for memory in memories:
        batch.append(memory)
        size += len(memory.content)
        if len(batch) == _BATCH_MEMORIES or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _passages(
    memories: Iterable[Memory], embedder: Embedder, known: Mapping[bytes, bytes]
) -> list[list[Passage]]:
    """Of each memory. `known` has vectors by digest, which are not made again."""
    vectors = dict(known)
    unembedded: dict[bytes, str] = {}
    drafts: list[list[Passage]] = []
    for memory in memories:
        drafts.append([])
        for span, text in _texts(memory):
            terms = passage_terms(text if drafts[-1] else " ".join([text, *memory.tags]))
            indexed = " ".join([*terms, *(passage_marks(memory, text) if span != NO_SPAN else ())])
            digest = content_hash(text)
            if digest not in vectors:
                unembedded[digest] = text
            drafts[-1].append(Passage(*span, digest, len(terms), indexed, b""))
    fresh = embedder.embed_passages(list(unembedded.values()))
    vectors.update(zip(unembedded, map(pack_vector, fresh), strict=True))
    return [[each._replace(vector=vectors[each.digest]) for each in draft] for draft in drafts]


def _texts(memory: Memory) -> Iterator[tuple[Span, str]]:
    for span in pacing.giving_way(passage_spans(memory.content)):
        yield span, passage_text(memory.title, memory.content, span)
    for situation in situations(memory.when):
        yield NO_SPAN, situation
