"""`status` and `doctor`: how the project stands, and what is wrong with its files."""

from collections.abc import Callable
from typing import Literal, get_args

from pydantic import BaseModel

from uasek_vec.conflicts import open_conflicts
from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import InvalidInputError, RefusedError, UasekError
from uasek_vec.memories.unmerged import describe_waiting, waiting_ids
from uasek_vec.project.checkpoints import Checkpoints
from uasek_vec.project.exchange import read_context
from uasek_vec.project.providers import contract_for
from uasek_vec.project.state import Provider, TaskStatus, load_state, require_initialised
from uasek_vec.project.tasks import missing_evidence, ready_tasks
from uasek_vec.storage.context_file import CONTEXT_FILE
from uasek_vec.storage.memories import Filter


class Status(BaseModel):
    root: str
    initialised: bool = False
    project: str | None = None
    provider: Provider | None = None
    tasks: dict[str, int] = {}
    ready: list[str] = []
    last_task: str | None = None
    next_actions: list[str] = []
    validated_checkpoint: str | None = None
    memories: int
    """Active ones."""
    open_conflicts: int
    waiting_memories: int = 0
    """In the project's context file, and never yet in this store."""
    warnings: list[str] = []


class Check(BaseModel):
    name: str
    result: Literal["ok", "warning", "failed"]
    detail: str = ""


class Diagnosis(BaseModel):
    ok: bool
    checks: list[Check]


def gather_status(workspace: Workspace) -> Status:
    status = Status(
        root=str(workspace.root),
        memories=workspace.memories.count(Filter()),
        open_conflicts=len(open_conflicts(workspace)),
    )
    try:
        require_initialised(workspace)
    except RefusedError as error:
        status.warnings.append(str(error))
    else:
        state = load_state(workspace)
        statuses = [task.status for task in state.tasks]
        status.initialised, status.project = True, state.project.name
        status.provider, status.last_task = state.provider, state.last_task
        status.tasks = {name: statuses.count(name) for name in get_args(TaskStatus)}
        status.ready = [task.id for task in ready_tasks(state)]
        status.next_actions = state.next_actions
        status.validated_checkpoint = state.validated_checkpoint
    try:
        status.waiting_memories = len(waiting_ids(workspace))
    except InvalidInputError as error:
        status.warnings.append(str(error))
    if status.waiting_memories:
        status.warnings.append(describe_waiting(workspace, status.waiting_memories))
    return status


def diagnose(workspace: Workspace) -> Diagnosis:
    checks = [_run("state", _state, workspace)]
    if checks[0].result != "failed":
        checks += [_run("provider", _provider, workspace)]
        checks += [_run("checkpoints", _checkpoints, workspace)]
    checks += [_run("context file", _context_file, workspace)]
    return Diagnosis(ok=all(check.result != "failed" for check in checks), checks=checks)


def _run(name: str, warnings_of: Callable[[Workspace], list[str]], workspace: Workspace) -> Check:
    try:
        warnings = warnings_of(workspace)
    except UasekError as error:
        return Check(name=name, result="failed", detail=str(error))
    return Check(name=name, result="warning" if warnings else "ok", detail=" ".join(warnings))


def _state(workspace: Workspace) -> list[str]:
    done = [task for task in load_state(workspace).tasks if task.status == "done"]
    missing = missing_evidence(workspace.root, done)
    return [f"{each.task} is done, but {each.path} is not here." for each in missing] + [
        f"{path} is an edit that an interrupted command overtook. Take what you need from it."
        for path in workspace.state_file.displaced()
    ]


def _provider(workspace: Workspace) -> list[str]:
    contract_for(workspace.root, load_state(workspace).provider.name)
    return []


def _checkpoints(workspace: Workspace) -> list[str]:
    checkpoints = Checkpoints(workspace)
    listed = checkpoints.list()
    verified = (checkpoints.verify(each.id) for each in listed.checkpoints)
    return listed.warnings + [f"{v.id}: {problem}" for v in verified for problem in v.problems]


def _context_file(workspace: Workspace) -> list[str]:
    if not (path := workspace.root / CONTEXT_FILE).exists():
        return []
    read_context(path)
    waiting = waiting_ids(workspace)
    return [describe_waiting(workspace, len(waiting))] if waiting else []
