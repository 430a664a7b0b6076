"""Keeping the project's decisions, tasks and the like searchable, as `state.json` changes."""

from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import Prepared
from uasek_vec.errors import InvalidInputError, StorageError

_SIGNATURE = "state_signature"


def follow_project_state(workspace: Workspace) -> None:
    """Bring the items into line with the file. If that fails, say so and search what there is."""
    try:
        workspace.state_file.finish()
        signature = workspace.state_file.signature()
        if signature != workspace.db.meta(_SIGNATURE):
            _copy_items(workspace, signature)
    except (InvalidInputError, StorageError) as error:
        workspace.notify(f"Hits from the project's state may be out of date. {error}")


def drop_project_items(workspace: Workspace) -> None:
    """Inside a write transaction. The next search copies them from the file again."""
    workspace.memories.delete([item.id for item in workspace.memories.project_items()])
    workspace.db.set_meta(_SIGNATURE, None)


def _copy_items(workspace: Workspace, signature: str | None) -> None:
    wanted = {item.id: item for item in workspace.state_file.searchable_items()}
    unchanged = {
        item.id
        for item in workspace.memories.project_items()
        if item.id in wanted and item.content == wanted[item.id].content
    }
    fresh = [Prepared(workspace, item) for item in wanted.values() if item.id not in unchanged]

    def replace_changed() -> None:
        stored = workspace.memories.project_items()
        workspace.memories.delete([item.id for item in stored if item.id not in unchanged])
        for prepared in fresh:
            if workspace.memories.get(prepared.memory.id) is None:
                prepared.insert()
        workspace.db.set_meta(_SIGNATURE, signature)

    if not workspace.db.try_write(replace_changed):
        raise StorageError("The store is busy or read-only.")
