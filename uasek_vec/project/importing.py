"""`context import`: every check first, then the state and the memories in one commit."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.maintenance.backups import refuse_in_worktree
from uasek_vec.progress import OnProgress, silent
from uasek_vec.project import documents
from uasek_vec.project.checkpoints import take_checkpoint
from uasek_vec.project.exchange import Contents, read_context, read_sides
from uasek_vec.project.receiving import Plan
from uasek_vec.project.state import (
    ProjectState,
    Provider,
    State,
    load_state,
    require_initialised,
    state_text,
)
from uasek_vec.project.tasks import MissingEvidence, missing_evidence
from uasek_vec.storage.context_file import CONTEXT_FILE
from uasek_vec.storage.filters import SHARED
from uasek_vec.text.redaction import unredact

# What `init` and the provider commands fill in is not work that an import could destroy.
_NOT_WORK = {"schema_version", "name", "description", "history", "last_task", "updated_at"}


class ContextImport(BaseModel):
    imported_project: str
    tasks: int
    memories: int
    """How many the file holds."""
    unverified_evidence: list[MissingEvidence]
    local_provider_preserved: Provider | None
    """None only after a merge, if state.json cannot be read."""
    dry_run: bool
    previous_checkpoint: str | None = None
    added: int
    updated: int
    conflicts: list[tuple[str, str]]
    """The ids of two versions of one memory, where both sides changed it."""
    warnings: list[str]


def import_file(
    call: Call,
    file: Path | None = None,
    *,
    dry_run: bool = False,
    replace_memory: bool = False,
    merge_memories: bool = False,
    progress: OnProgress = silent,
) -> ContextImport:
    """Bring in a context file; by default, the project's own."""
    if replace_memory and merge_memories:
        raise InvalidInputError("Choose either to replace the memory, or to merge memories.")
    path = call.root / CONTEXT_FILE if file is None else documents.locate(call.root, file)
    if replace_memory:
        refuse_in_worktree(call)
    if merge_memories:
        return _merge_memories(call, path, dry_run=dry_run, progress=progress)
    return _import_all(call, path, replace=replace_memory, dry_run=dry_run, progress=progress)


def _import_all(
    call: Call, path: Path, *, replace: bool, dry_run: bool, progress: OnProgress
) -> ContextImport:
    local = load_state(call, dry_run=dry_run)
    contents = read_context(path)
    is_own = path.resolve() == (call.root / CONTEXT_FILE).resolve()

    def outcome(local: ProjectState) -> ProjectState:
        # In a clone, state.json may have moved on since the last export.
        keeps_state = is_own and bool(contents.memories) and not replace
        state = _new_state(local, contents.state, keeps_state)
        in_the_way = _work_of_its_own(call, local, state)
        if in_the_way and not replace:
            raise RefusedError(
                f"{call.root} has work of its own ({', '.join(in_the_way)}), so nothing was "
                "imported. Use --merge-memories to take only the memories, or --replace-memory "
                "to replace it all after a checkpoint."
            )
        state.record("context imported; its task states are claims to verify")
        return state

    state_text(outcome(local))
    plan = Plan(call, [contents], replacing=True)
    result = _result(call, [contents], plan, local.provider, dry_run)
    if dry_run:
        return result
    plan.prepare(progress)
    with call.db.write():
        local = load_state(call)  # Others may have written while this was embedding.
        state = outcome(local)
        if replace:
            label = "Before a context import"
            result.previous_checkpoint = take_checkpoint(call, local, label).id
        plan.write()
        call.state_file.stage(state_text(state))
    call.state_file.finish()
    return _indexed(call, result, progress)


def _merge_memories(
    call: Call, path: Path, *, dry_run: bool, progress: OnProgress
) -> ContextImport:
    require_initialised(call)
    try:
        provider = load_state(call, dry_run=dry_run).provider
    except InvalidInputError:  # The same git conflict may be in it, and a merge does not need it.
        provider = None
    sides = read_sides(path)
    plan = Plan(call, sides, replacing=False)
    result = _result(call, sides, plan, provider, dry_run)
    if dry_run or not result.memories:
        return result
    plan.prepare(progress)
    with call.db.write():
        plan.write()
    return _indexed(call, result, progress)


def _new_state(local: ProjectState, incoming: State, keep_if_later: bool) -> ProjectState:
    ours = local.facts()
    theirs = unredact(incoming.facts(), ours)
    is_later = (
        local.project.name == theirs["project"]["name"]
        and local.history[: len(incoming.history)] == theirs["history"]
    )
    if is_later and keep_if_later and (local.history or _work(ours)):
        theirs = ours
    elif is_later and _work(ours) and _work(ours) == _work(theirs):
        theirs["history"] = ours["history"]
    return ProjectState.model_validate(theirs | {"provider": local.provider})


def _work(facts: dict[str, Any]) -> dict[str, Any]:
    parts = facts | facts["project"]
    return {key: part for key, part in parts.items() if part and key not in {*_NOT_WORK, "project"}}


def _work_of_its_own(call: Call, local: State, new: State) -> list[str]:
    work = _work(local.facts())
    in_the_state = [] if work == _work(new.facts()) else [key.replace("_", " ") for key in work]
    return ["memories"] * call.memories.has_any((SHARED,)) + in_the_state


def _result(
    call: Call,
    sides: list[Contents],
    plan: Plan,
    provider: Provider | None,
    dry_run: bool,
) -> ContextImport:
    state = sides[-1].state
    return ContextImport(
        imported_project=state.project.name,
        tasks=len(state.tasks),
        memories=len({memory.id for side in sides for memory in side.memories}),
        unverified_evidence=missing_evidence(call.root, state.tasks),
        local_provider_preserved=provider,
        dry_run=dry_run,
        added=len(plan.added),
        updated=len(plan.updated),
        conflicts=plan.conflicts(),
        warnings=plan.warnings(),
    )


def _indexed(call: Call, result: ContextImport, progress: OnProgress) -> ContextImport:
    if result.added:
        result.warnings += call.update_index(progress)
    return result
