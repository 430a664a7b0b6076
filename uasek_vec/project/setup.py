"""Setting a project up, and changing what its state says of it."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, SkipValidation

from uasek_vec.config import STATE_FILE
from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.files import write_text
from uasek_vec.project import documents
from uasek_vec.project.providers import (
    PROVIDERS_FILE,
    Contract,
    built_in_contracts,
    contracts,
)
from uasek_vec.project.state import (
    ProjectState,
    Provider,
    changing_state,
    load_state,
    new_state,
    parse_state,
    state_text,
)
from uasek_vec.project.tasks import require_proof
from uasek_vec.records import Label, Reason

# A folder with only these has no files that `init` could surprise anyone about.
_NOT_FILES = {".git", ".agents", ".DS_Store", "Thumbs.db"}


class Initialised(BaseModel):
    root: str
    project: str
    created: list[str]
    """The files that were not there yet."""


class ProviderList(BaseModel):
    current: Provider | None
    providers: dict[str, Contract]


def init(
    call: Call, name: Label | None = None, description: Reason = "", *, existing: bool = False
) -> Initialised:
    """Set the root up. One that has files needs `existing`; none of them is overwritten."""
    root = call.root
    if not existing and root.is_dir() and {path.name for path in root.iterdir()} - _NOT_FILES:
        raise RefusedError(
            f"{root} already has files. Add --existing to set it up: nothing is overwritten."
        )
    texts = {
        PROVIDERS_FILE: documents.formatted(built_in_contracts().model_dump()),
        STATE_FILE: state_text(new_state(name or root.name, description)),
    }
    missing = [path for path in texts if not documents.inside(root, path).exists()]
    for path in missing:
        write_text(root / path, texts[path])
    created = [path.as_posix() for path in missing]
    return Initialised(root=str(root), project=load_state(call).project.name, created=created)


def adopt(call: Call) -> None:
    """Saving memories needs no `init`, so neither does handing them on."""
    if call.root.is_dir() and not call.state_file.path.exists():
        init(call, existing=True)


def update(call: Call, changes: SkipValidation[Mapping[str, Any]]) -> ProjectState:
    """Replace the given keys of the state, and those given inside its `project`."""
    if not isinstance(changes, Mapping) or not changes:
        raise InvalidInputError('Give an object with the keys to change, as {"decisions": []}.')
    with changing_state(call) as state:
        before = state.model_dump()
        after = before | dict(changes)
        if isinstance(after["project"], Mapping):
            after["project"] = before["project"] | dict(after["project"])
        updated = parse_state(documents.formatted(after), "The update")
        if updated.provider != state.provider:
            raise RefusedError("Change the provider with `uasek-vec provider switch`.")
        done = {task.id for task in state.tasks if task.status == "done"}
        for task in updated.tasks:
            if task.status == "done" and task.id not in done:
                require_proof(call.root, updated, task)
        if changed := [key for key in after if after[key] != before[key]]:
            state.__dict__.update(updated.__dict__)
            state.record(f"updated: {', '.join(changed)}")
    return state


def providers(call: Call) -> ProviderList:
    """The model providers that it can be handed to."""
    current = load_state(call).provider if call.state_file.path.exists() else None
    return ProviderList(current=current, providers=contracts(call.root))
