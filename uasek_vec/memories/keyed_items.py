"""JSON values under a namespace and a key, each kept as one memory. LangGraph's store is these.

A memory's content is the text that the item is found by, and then the item as a line of JSON.
So it is listed, exported and versioned like any other memory.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from uasek_vec import limits, times
from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import archive, make_passages
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.searching import count_as_used, find_hits
from uasek_vec.records import Memory, content_hash, derive_title, new_memory
from uasek_vec.storage.memories import Filter

Namespace = tuple[str, ...]
Value = dict[str, Any]
Wanted = Callable[[Value], bool] | None
"""A test that a value must pass, if there is one."""

_SOURCE = "langgraph"
_INDEXED_TAG = "langgraph:indexed"
_BREAK = "\n\n"
# An id is `lg-`, a digest of the namespace and a digest of the key.
_NAMESPACE_OF_ID = "substr(id, 1, 19)"
_ITEMS = """memories WHERE seq IN (SELECT memory FROM tags WHERE tag = ?)
            AND archived_at IS NULL AND substr(id, 1, 3) = 'lg-'"""


class KeyedItem(NamedTuple):
    namespace: Namespace
    key: str
    value: Value
    created_at: datetime
    updated_at: datetime
    score: float | None = None


class Change(NamedTuple):
    namespace: Namespace
    key: str
    value: Value | None
    """None archives the item."""
    text: str
    """What it is found by. Without any, it is never ranked."""


class KeyedItems:
    """Use it inside `Workspace.using`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def get(self, namespace: Namespace, key: str) -> KeyedItem | None:
        memory = self._workspace.memories.get(_id_of(namespace, key))
        return _item_in(memory) if memory and memory.is_active else None

    def namespaces(self) -> list[Namespace]:
        sql = f"SELECT id, content FROM {_ITEMS} GROUP BY {_NAMESPACE_OF_ID}"
        return sorted(_parse(*row)[0] for row in self._workspace.db.execute(sql, [_tag_of(())]))

    def first(self, prefix: Namespace, wanted: Wanted, count: int) -> list[KeyedItem]:
        """Namespace by namespace, in the order that they and their items were created."""
        with self._workspace.db.read():
            return self._load(list(islice(self._matching(prefix, wanted), count)))

    def nearest(
        self, prefix: Namespace, wanted: Wanted, query: str, page: slice
    ) -> list[KeyedItem]:
        """A page of the best, and after them those that have no text to be found by."""
        count, among = page.stop, Filter(tags=(_tag_of(prefix), _INDEXED_TAG))
        limit = count if wanted is None else 4 * count
        while True:  # The ranking cannot see values, so ask for more until enough of them pass.
            found = find_hits(self._workspace, query, limit, among, fast=False)
            hits = [hit for hit in found if wanted is None or wanted(_item_in(hit.memory).value)]
            if len(hits) >= count or len(found) < limit:
                break
            limit *= 16
        items = [_item_in(hit.memory)._replace(score=hit.score) for hit in hits[:count]]
        if len(items) < count:
            with self._workspace.db.read():
                unranked = self._matching(prefix, wanted, only_unindexed=True)
                items += self._load(list(islice(unranked, count - len(items))))
        count_as_used(self._workspace, hits[page])
        return items[page]

    def apply(self, changes: Sequence[Change]) -> None:
        """All or none. What an item was stays in its memory's history."""
        workspace, table = self._workspace, self._workspace.memories
        puts = [change for change in changes if change.value is not None]
        if not puts and not any(self.get(change.namespace, change.key) for change in changes):
            return
        memories = list(map(_memory_of, puts))
        embedder = workspace.embedder() if puts else None
        passages = make_passages(list(map(_searchable, memories)), embedder) if embedder else []
        prepared = zip(memories, passages, strict=True)
        with workspace.db.write():
            if embedder:
                workspace.claim_for(embedder)
            for change in changes:
                stored = table.get(_id_of(change.namespace, change.key))
                if change.value is None:
                    if stored:
                        archive(workspace, stored.id, "Deleted through LangGraph.")
                    continue
                memory, made = next(prepared)
                if stored is None:
                    workspace.passages.add(table.insert(memory), made)
                else:
                    workspace.passages.replace(table.update(_replacement(stored, memory)), made)

    def _matching(
        self,
        prefix: Namespace,
        wanted: Wanted,
        *,
        only_unindexed: bool = False,
    ) -> Iterator[int]:
        """Row numbers. Values are read only as far as they are needed."""
        db = self._workspace.db
        sql = f"""SELECT seq FROM {_ITEMS} AND seq NOT IN (SELECT memory FROM tags WHERE tag = ?)
                  ORDER BY min(seq) OVER (PARTITION BY {_NAMESPACE_OF_ID}), created_at, seq"""
        excluded = _INDEXED_TAG if only_unindexed else None
        for (seq,) in db.execute(sql, [_tag_of(prefix), excluded]).fetchall():
            row = db.execute("SELECT id, content FROM memories WHERE seq = ?", [seq]).fetchone()
            if wanted is None or wanted(_parse(*row)[2]):
                yield seq

    def _load(self, seqs: list[int]) -> list[KeyedItem]:
        memories = self._workspace.memories.by_seq(seqs)
        return [_item_in(memories[seq]) for seq in seqs]


def _digest(value: object) -> str:
    return content_hash(json.dumps(value)).hex()[:16]


def _id_of(namespace: Namespace, key: str) -> str:
    return f"lg-{_digest(namespace)}{_digest(key)}"


def _tag_of(prefix: Namespace) -> str:
    """A digest, since tags ignore case and `Ann` must not see the items of `ann`."""
    return f"namespace:{_digest(prefix)}" if prefix else _SOURCE


def _memory_of(change: Change) -> Memory:
    namespace, key, value, text = change
    name = "/".join(map(str, (*namespace, key)))[: limits.TITLE_CHARACTERS]
    tags = [_tag_of(namespace[:depth]) for depth in range(len(namespace) + 1)]
    try:
        line = json.dumps({"namespace": namespace, "key": key, "value": value}, ensure_ascii=False)
        fields = {"id": _id_of(namespace, key), "title": name, "source": _SOURCE}
        fields["content"] = f"{text.strip() or 'Not indexed.'}{_BREAK}{line}"
        return new_memory({**fields, "tags": tags + [_INDEXED_TAG] * bool(text.strip())})
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"The item {name!r} cannot be stored: {str(error).rstrip('.')}. "
            f"A value must be JSON, of at most {limits.CONTENT_BYTES // 2:,} bytes."
        ) from None


def _searchable(memory: Memory) -> Memory:
    """The memory as the search sees it: without its JSON, its name or its tags."""
    text = memory.content.rpartition(_BREAK)[0]
    return memory.model_copy(update={"content": text, "title": derive_title(text), "tags": []})


def _replacement(stored: Memory, new: Memory) -> Memory:
    if not stored.is_active:
        return new
    return stored.changed(content=new.content, tags=new.tags, last_accessed_at=times.now())


def _item_in(memory: Memory) -> KeyedItem:
    return KeyedItem(*_parse(memory.id, memory.content), memory.created_at, memory.updated_at)


def _parse(memory_id: str, content: str) -> tuple[Namespace, str, Value]:
    try:
        item = json.loads(content.rstrip().rpartition("\n")[2])
        return tuple(item["namespace"]), item["key"], dict(item["value"])
    except (ValueError, LookupError, TypeError):
        raise InvalidInputError(
            f"The memory {memory_id} has been edited, and no longer ends in its item's JSON. "
            f"Put that line back from `memory history {memory_id}`, or `memory forget` it."
        ) from None
