"""Reading memories without a query: one, a page of them, or the store in numbers."""

from typing import Annotated, Unpack

from pydantic import Field

from uasek_vec.config import STORES
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import own_variant, public_id_of
from uasek_vec.files import folder_bytes
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.places import SCOPES_FOLDER
from uasek_vec.records import Label, Memory, Offset
from uasek_vec.results import History, MemoryList, Stats
from uasek_vec.storage.filters import ARCHIVED, Filters, where
from uasek_vec.storage.meta import EMBEDDER

_TAGS_SHOWN = 50


def get(call: Call, id: Label) -> Memory:
    """One memory, archived or not. It does not count as used."""
    memory = call.memories.find(own_variant(call, id))
    memory.id = public_id_of(memory)
    return memory


def history(call: Call, id: Label) -> History:
    """A memory, and what it was before each change."""
    with call.db.read():
        memory = get(call, id)
        return History(memory=memory, versions=call.memories.versions(memory.id))


def page(
    call: Call,
    limit: Annotated[int, Field(ge=1, lt=2**53)] = 20,
    *,
    offset: Offset = 0,
    **filters: Unpack[Filters],
) -> MemoryList:
    """A page of memories, newest first."""
    wanted, table = where(**filters), call.memories
    with call.db.read():
        return MemoryList(
            memories=table.latest(wanted, limit, offset),
            total=table.count(wanted),
            warnings=vanished_notices(call),
        )


def stats(call: Call) -> Stats:
    """What the store holds, in numbers."""
    table = call.memories
    with call.db.read():
        active = table.active_by_store()
        return Stats(
            root="" if call.caller.is_remote else str(call.root),
            memories=sum(active.values()),
            archived=table.count((ARCHIVED,)),
            candidates=call.candidates.count(),
            passages=call.passages.count(),
            stores={store: active.get(store, 0) for store in STORES},
            tags=table.tag_counts(_TAGS_SHOWN),
            oldest=next((memory.created_at for memory in table.matching()), None),
            newest=next((memory.created_at for memory in table.latest((), 1)), None),
            embedder=call.meta.get(EMBEDDER),
            disk_bytes=folder_bytes(call.folder, leaving_out=SCOPES_FOLDER),
            scope=call.place.scope,
            warnings=vanished_notices(call),
        )
