"""The public face of a project's context."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, SkipValidation

from uasek_vec.config import STATE_FILE, Settings, find_root
from uasek_vec.engine.workspace import Operations, Workspace, operation
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.files import write_text
from uasek_vec.progress import OnProgress, silent
from uasek_vec.project import documents, importing
from uasek_vec.project.checkpoints import Checkpoints
from uasek_vec.project.exporting import ExportResult, publish
from uasek_vec.project.health import Diagnosis, Status, diagnose, gather_status
from uasek_vec.project.importing import ImportResult
from uasek_vec.project.providers import (
    PROVIDERS_FILE,
    Contract,
    built_in_contracts,
    contract_for,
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
from uasek_vec.project.tasks import Tasks, require_proof
from uasek_vec.records import Label, Reason
from uasek_vec.storage.context_file import CONTEXT_FILE

__all__ = ["ProjectContext"]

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


class ProjectContext(Operations):
    """A project's state, and its exchange with other machines and model providers."""

    def __init__(
        self, root: str | os.PathLike[str] | None = None, *, settings: Settings | None = None
    ) -> None:
        super().__init__(
            Workspace(find_root(root), "main", settings or Settings.from_environment())
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    @property
    def root(self) -> Path:
        return self._workspace.root

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(self._workspace)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self._workspace)

    @operation(writes=True)
    def init(
        self, name: Label | None = None, description: Reason = "", *, existing: bool = False
    ) -> Initialised:
        """Set the root up. One that has files needs `existing`; none of them is overwritten."""
        root = self.root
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
        return Initialised(root=str(root), project=self.show().project.name, created=created)

    @operation(writes=False)
    def status(self) -> Status:
        return gather_status(self._workspace)

    @operation(writes=False)
    def doctor(self) -> Diagnosis:
        """Check the project's files. `memory doctor` checks the store."""
        return diagnose(self._workspace)

    @operation(writes=False)
    def show(self) -> ProjectState:
        return load_state(self._workspace)

    @operation(writes=True)
    def update(self, changes: SkipValidation[Mapping[str, Any]]) -> ProjectState:
        """Replace the given keys of the state, and those given inside its `project`."""
        if not isinstance(changes, Mapping) or not changes:
            raise InvalidInputError('Give an object with the keys to change, as {"decisions": []}.')
        with changing_state(self._workspace) as state:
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
                    require_proof(self.root, updated, task)
            if changed := [key for key in after if after[key] != before[key]]:
                state.__dict__.update(updated.__dict__)
                state.record(f"updated: {', '.join(changed)}")
        return state

    @operation(writes=True)
    def export(self, *, dry_run: bool = False) -> ExportResult:
        """Write the context file and the handoff, with known secrets redacted."""
        return self._publish(adapter=False, dry_run=dry_run)

    @operation(writes=True)
    def handoff(self) -> ExportResult:
        """Export, and write the instructions for the current provider."""
        return self._publish(adapter=True, dry_run=False)

    @operation(writes=True)
    def import_file(
        self,
        file: Path | None = None,
        *,
        dry_run: bool = False,
        replace_memory: bool = False,
        merge_memories: bool = False,
        progress: OnProgress = silent,
    ) -> ImportResult:
        """Bring in a context file; by default, the project's own."""
        if replace_memory and merge_memories:
            raise InvalidInputError("Choose either to replace the memory, or to merge memories.")
        path = self.root / CONTEXT_FILE if file is None else documents.locate(self.root, file)
        if merge_memories:
            return importing.merge_memories(
                self._workspace, path, dry_run=dry_run, progress=progress
            )
        return importing.import_context(
            self._workspace, path, replace=replace_memory, dry_run=dry_run, progress=progress
        )

    @operation(writes=False)
    def providers(self) -> ProviderList:
        current = self.show().provider if self._is_initialised() else None
        return ProviderList(current=current, providers=contracts(self.root))

    @operation(writes=True)
    def switch_provider(self, provider: str, mode: Label = "assistant") -> ExportResult:
        """Record the provider, and hand off to it. No application or credential is touched."""
        contract_for(self.root, provider)
        self._adopt()
        with changing_state(self._workspace) as state:
            state.provider.name, state.provider.mode = provider.lower(), mode
            state.record(f"provider switched to {state.provider.name}")
            return publish(self._workspace, state, adapter=True)

    def _publish(self, *, adapter: bool, dry_run: bool) -> ExportResult:
        workspace = self._workspace
        if dry_run:
            exists = self._is_initialised()
            state = load_state(workspace, dry_run=True) if exists else new_state(self.root.name)
            return publish(workspace, state, adapter=adapter, dry_run=True)
        self._adopt()
        load_state(workspace)  # So that a refusal does not create a store.
        with workspace.db.write():
            return publish(workspace, load_state(workspace), adapter=adapter)

    def _is_initialised(self) -> bool:
        return self._workspace.state_file.path.exists()

    def _adopt(self) -> None:
        """Saving memories needs no `init`, so neither does handing them on."""
        if self.root.is_dir() and not self._is_initialised():
            self.init(existing=True)
