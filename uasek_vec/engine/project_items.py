"""Keeping the project's decisions, tasks and the like searchable, as `state.json` changes."""

from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import InvalidInputError, StorageError
from uasek_vec.storage.meta import STATE_SIGNATURE
from uasek_vec.storage.tables import Tables


def follow_project_state(call: Call) -> None:
    """Bring the items into line with the file. If that fails, say so and search what there is."""
    try:
        call.state_file.finish()
        signature = call.state_file.signature()
        if signature != call.meta.get(STATE_SIGNATURE):
            _copy_items(call, signature)
    except (InvalidInputError, StorageError) as error:
        call.notify(f"Hits from the project's state may be out of date. {error}")


def drop_project_items(tables: Tables) -> None:
    """Inside a write transaction. The next search copies them from the file again."""
    tables.memories.delete([item.id for item in tables.memories.project_items()])
    tables.meta.set(STATE_SIGNATURE, None)


def _copy_items(call: Call, signature: str | None) -> None:
    wanted = {item.id: item for item in call.state_file.searchable_items()}
    unchanged = {
        item.id
        for item in call.memories.project_items()
        if item.id in wanted and item.content == wanted[item.id].content
    }
    fresh = [item for item in wanted.values() if item.id not in unchanged]
    prepare(call, fresh)

    def replace_changed() -> None:
        stored = call.memories.project_items()
        call.memories.delete([item.id for item in stored if item.id not in unchanged])
        for item in fresh:
            if call.memories.get(item.id) is None:
                put(call, item)
        call.jobs.add_for(
            call.memories.seq_of(each.id) for each in fresh if each.kind == "decision"
        )
        call.meta.set(STATE_SIGNATURE, signature)

    if not call.db.try_write(replace_changed):
        raise StorageError("The store is busy or read-only.")
