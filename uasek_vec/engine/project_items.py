"""Keeping the project's decisions, tasks and the like searchable, as `state.json` changes.

Each worktree has a `state.json` of its own. The store holds the items of them all, and a call
leaves out those that its own checkout lacks.
"""

import json
import os

from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import InvalidInputError, StorageError
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.meta import ITEMS_OF, STATE_SIGNATURE
from uasek_vec.storage.tables import Tables

_VARIANT = "\t"  # In the stored id of a worktree's task, before a digest of its text.


def follow_project_state(call: Call) -> None:
    """Bring the items into line with the file. If that fails, say so and search what there is."""
    if call.place.kind != "project":
        return
    try:
        call.state_file.finish()
        signature = call.state_file.signature()
        if signature != call.meta.get(STATE_SIGNATURE + call.place.worktree):
            _copy_items(call, signature)
    except (InvalidInputError, StorageError) as error:
        call.notify(f"Hits from the project's state may be out of date. {error}")


def foreign_items(call: Call) -> list[str]:
    """The ids of the items that only other checkouts have."""
    own = call.meta.get(ITEMS_OF + call.place.worktree)
    if own is None and not call.place.worktree:
        return []
    return sorted(set(call.memories.project_item_ids()) - set(json.loads(own or "[]")))


def public_id_of(item: Memory) -> str:
    return item.id if item.kind == "memory" else item.id.partition(_VARIANT)[0]


def own_variant(call: Call, typed_id: str) -> str:
    """The stored id of this checkout's task, if `typed_id` is that of one."""
    own = json.loads(call.meta.get(ITEMS_OF + call.place.worktree) or "[]")
    return next((str(each) for each in own if each.startswith(typed_id + _VARIANT)), typed_id)


def drop_project_items(tables: Tables) -> None:
    """Inside a write transaction. The next search copies them from the file again."""
    tables.memories.delete(tables.memories.project_item_ids())
    tables.meta.clear(STATE_SIGNATURE)
    tables.meta.clear(ITEMS_OF)


def _copy_items(call: Call, signature: str | None) -> None:
    items = (_as_stored(call, item) for item in call.state_file.searchable_items())
    wanted = {item.id: item for item in items}
    unchanged = {
        item.id
        for item in call.memories.project_items()
        if item.id in wanted and item.content == wanted[item.id].content
    }
    fresh = [item for item in wanted.values() if item.id not in unchanged]
    prepare(call, fresh)

    def replace_changed() -> None:
        stored = call.memories.project_item_ids()
        kept = unchanged | (_list_as_held(call, list(wanted), stored) - wanted.keys())
        call.memories.delete([each for each in stored if each not in kept])
        for item in fresh:
            if call.memories.get(item.id) is None:
                put(call, item)
        call.jobs.add_for(
            call.memories.seq_of(each.id) for each in fresh if each.kind == "decision"
        )
        is_whole = unchanged <= set(stored)  # Another checkout may have let go of one meanwhile.
        call.meta.set(STATE_SIGNATURE + call.place.worktree, signature if is_whole else "")

    if not call.db.try_write(replace_changed):
        raise StorageError("The store is busy or read-only.")


def _as_stored(call: Call, item: Memory) -> Memory:
    """The other kinds have their text in their ids already."""
    if item.kind == "task" and call.place.worktree:
        item.id += _VARIANT + content_hash(item.content).hex()[:8]
    return item


def _list_as_held(call: Call, own: list[str], stored: list[str]) -> set[str]:
    """Returns the ids that any checkout holds. A worktree that has gone holds none."""
    held = {name: json.loads(ids) for name, ids in call.meta.family(ITEMS_OF).items()}
    held = (held or {"": stored}) | {call.place.worktree: own}
    for name in [name for name in held if name and not os.path.lexists(name)]:
        del held[name]
        call.meta.set(STATE_SIGNATURE + name, None)
    call.meta.clear(ITEMS_OF)
    for name, ids in held.items() if len(held) > 1 else ():
        call.meta.set(ITEMS_OF + name, json.dumps(ids))
    return {each for ids in held.values() for each in ids}
