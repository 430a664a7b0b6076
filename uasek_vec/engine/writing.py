"""Putting memories into the database. Slow work is done first, so transactions stay short."""

from collections.abc import Mapping, Sequence
from typing import Any

from uasek_vec import times
from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import RefusedError
from uasek_vec.inference.runtime import Embedder
from uasek_vec.records import Memory, content_hash
from uasek_vec.search.marks import passage_marks
from uasek_vec.storage.passages import Passage, pack_vector
from uasek_vec.text.keywords import passage_terms
from uasek_vec.text.passages import passage_spans, passage_text


def make_passages(
    memories: Sequence[Memory], embedder: Embedder, known: Mapping[bytes, bytes] | None = None
) -> list[list[Passage]]:
    """The passages of each memory. `known` has vectors by digest, which are not made again."""
    vectors = dict(known or {})
    unembedded: dict[bytes, str] = {}
    drafts: list[list[Passage]] = []
    for memory in memories:
        drafts.append([])
        for span in passage_spans(memory.content):
            text = passage_text(memory.title, memory.content, span)
            terms = passage_terms(text if drafts[-1] else " ".join([text, *memory.tags]))
            indexed = " ".join([*terms, *passage_marks(memory, text)])
            digest = content_hash(text)
            if digest not in vectors:
                unembedded[digest] = text
            drafts[-1].append(Passage(*span, digest, len(terms), indexed, b""))
    fresh = embedder.embed_passages(list(unembedded.values()))
    vectors.update(zip(unembedded, map(pack_vector, fresh), strict=True))
    return [[each._replace(vector=vectors[each.digest]) for each in draft] for draft in drafts]


class Prepared:
    """A memory with its passages embedded, ready to be written inside a transaction."""

    def __init__(self, workspace: Workspace, memory: Memory) -> None:
        self._workspace, self._embedder = workspace, workspace.embedder()
        known = workspace.passages.vectors_by_digest(memory.id)
        self.memory = memory
        self._passages = make_passages([memory], self._embedder, known)[0]

    def insert(self) -> None:
        self._workspace.claim_for(self._embedder)
        self._workspace.passages.add(self._workspace.memories.insert(self.memory), self._passages)

    def update(self) -> None:
        """Replace the memory with that id. What it was stays in its history."""
        self._workspace.claim_for(self._embedder)
        seq = self._workspace.memories.update(self.memory)
        self._workspace.passages.replace(seq, self._passages)


def revise(workspace: Workspace, memory_id: str, **fields: Any) -> Memory:
    """Change some fields of a memory, and leave the rest as they are at that instant."""
    with workspace.db.write():
        current = workspace.find_memory(memory_id)
        revised = current.changed(**fields)
        if all(getattr(revised, name) == getattr(current, name) for name in fields):
            return current
        if fields.keys() & {"content", "title", "tags", "store"}:
            Prepared(workspace, revised).update()
        else:
            workspace.memories.update(revised)
        return revised


def archive(
    workspace: Workspace, memory_id: str, reason: str | None = None, replaced_by: str | None = None
) -> Memory:
    """Take a memory out of search. One that is archived already stays as it was."""
    with workspace.db.write():
        memory = workspace.find_memory(memory_id)
        if replaced_by is not None:
            replacement = workspace.find_memory(replaced_by)
            if replacement.id == memory.id or not replacement.is_active:
                raise RefusedError(
                    f"{replacement.id} cannot replace it: that takes another, active memory."
                )
            replaced_by = replacement.id
        if not memory.is_active:
            return memory
        return revise(
            workspace,
            memory.id,
            archived_at=times.now(),
            archive_reason=reason,
            replaced_by=replaced_by,
        )


def unarchive(workspace: Workspace, memory_id: str) -> Memory:
    return revise(workspace, memory_id, archived_at=None, archive_reason=None, replaced_by=None)
