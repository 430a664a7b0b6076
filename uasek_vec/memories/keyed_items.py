"""JSON values under a namespace and a key, each kept as one memory. LangGraph's store is these.

A memory's content is the text that the item is found by, and then the item as a line of JSON.
So it is listed, exported and versioned like any other memory.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from uasek_vec import limits, times
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import archive, prepare, put
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.searching import count_as_used, find_hits
from uasek_vec.records import Memory, content_hash, derive_title, new_memory
from uasek_vec.storage.filters import where

Namespace = tuple[str, ...]
Value = dict[str, Any]
Wanted = Callable[[Value], bool] | None
"""A test that a value must pass, if there is one."""

_SOURCE = "langgraph"
_INDEXED_TAG = "langgraph:indexed"
_BREAK = "\n\n"
# An id is `lg-`, a digest of the namespace and a digest of the key.
_NAMESPACE_OF_ID = slice(19)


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
    def __init__(self, call: Call) -> None:
        self._call = call

    def get(self, namespace: Namespace, key: str) -> KeyedItem | None:
        memory = self._call.memories.get(_id_of(namespace, key))
        return _item_in(memory) if memory and memory.is_active else None

    def namespaces(self) -> list[Namespace]:
        with self._call.db.read():
            one_of_each = {each[_NAMESPACE_OF_ID]: each for each in self._ids(())}
            return sorted(self._load(each).namespace for each in one_of_each.values())

    def first(self, prefix: Namespace, wanted: Wanted, count: int) -> list[KeyedItem]:
        """Namespace by namespace, in the order that they and their items were created."""
        with self._call.db.read():
            return list(islice(self._passing(self._ids(prefix), wanted), count))

    def nearest(
        self, prefix: Namespace, wanted: Wanted, query: str, page: slice
    ) -> list[KeyedItem]:
        """A page of the best, and after them those that have no text to be found by."""
        count, among = page.stop, where(tag=[_tag_of(prefix), _INDEXED_TAG])
        limit = count if wanted is None else 4 * count
        while True:  # The ranking cannot see values, so ask for more until enough of them pass.
            found = find_hits(self._call, query, limit, among, "default")
            hits = [hit for hit in found if wanted is None or wanted(_item_in(hit.memory).value)]
            if len(hits) >= count or len(found) < limit:
                break
            limit *= 16
        items = [_item_in(hit.memory)._replace(score=hit.score) for hit in hits[:count]]
        if len(items) < count:
            with self._call.db.read():
                ranked = set(self._call.memories.column("id", among))
                unranked = (each for each in self._ids(prefix) if each not in ranked)
                items += islice(self._passing(unranked, wanted), count - len(items))
        count_as_used(self._call, hits[page])
        return items[page]

    def apply(self, changes: Sequence[Change]) -> None:
        """All or none. What an item was stays in its memory's history."""
        call, table = self._call, self._call.memories
        puts = [change for change in changes if change.value is not None]
        if not puts and not any(self.get(change.namespace, change.key) for change in changes):
            return
        memories = list(map(_memory_of, puts))
        prepare(call, map(_searchable, memories))
        prepared = iter(memories)
        with call.db.write():
            for change in changes:
                stored = table.get(_id_of(change.namespace, change.key))
                if change.value is not None:
                    new = next(prepared)
                    put(call, _replacement(stored, new), found_as=_searchable(new))
                elif stored:
                    archive(call, stored.id, "Deleted through LangGraph.")

    def _ids(self, prefix: Namespace) -> list[str]:
        """In the order that `first` gives."""
        table, among = self._call.memories, where(tag=[_tag_of(prefix)])
        rows = zip(table.column("id", among), table.column("created_at", among), strict=True)
        created = {each: moment for each, moment in rows if each.startswith("lg-")}
        namespaces = dict.fromkeys(each[_NAMESPACE_OF_ID] for each in created)
        places = {namespace: place for place, namespace in enumerate(namespaces)}
        return sorted(created, key=lambda each: (places[each[_NAMESPACE_OF_ID]], created[each]))

    def _passing(self, ids: Iterable[str], wanted: Wanted) -> Iterator[KeyedItem]:
        """Values are read only as far as they are needed."""
        return (item for item in map(self._load, ids) if wanted is None or wanted(item.value))

    def _load(self, memory_id: str) -> KeyedItem:
        return _item_in(self._call.memories.find(memory_id))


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


def _replacement(stored: Memory | None, new: Memory) -> Memory:
    if stored is None or not stored.is_active:
        return new
    return stored.changed(content=new.content, tags=new.tags, last_accessed_at=times.now())


def _item_in(memory: Memory) -> KeyedItem:
    try:
        item = json.loads(memory.content.rstrip().rpartition("\n")[2])
        fields = tuple(item["namespace"]), item["key"], dict(item["value"])
        return KeyedItem(*fields, memory.created_at, memory.updated_at)
    except (ValueError, LookupError, TypeError):
        raise InvalidInputError(
            f"The memory {memory.id} has been edited, and no longer ends in its item's JSON. "
            f"Put that line back from `memory history {memory.id}`, or `memory forget` it."
        ) from None
