"""`status` and `doctor`: how the project stands, and what is wrong with its files."""

from collections.abc import Callable
from typing import Literal, get_args

from pydantic import BaseModel

from uasek_vec.conflicts.findings import known
from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError, RefusedError, UasekError
from uasek_vec.memories.unmerged import describe_waiting, waiting_ids
from uasek_vec.project import checkpoints
from uasek_vec.project.exchange import read_context
from uasek_vec.project.providers import contract_for
from uasek_vec.project.state import Provider, TaskStatus, load_state, require_initialised
from uasek_vec.project.tasks import missing_evidence, ready_tasks
from uasek_vec.storage.context_file import CONTEXT_FILE
from uasek_vec.storage.filters import where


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


class FileCheck(BaseModel):
    name: str
    result: Literal["ok", "warning", "failed"]
    detail: str = ""


class Diagnosis(BaseModel):
    ok: bool
    checks: list[FileCheck]


def gather_status(call: Call) -> Status:
    """The project in short: its tasks, provider and memories."""
    status = Status(
        root=str(call.root),
        memories=call.memories.count(where()),
        open_conflicts=len(known(call).conflicts),
    )
    try:
        require_initialised(call)
    except RefusedError as error:
        status.warnings.append(str(error))
    else:
        state = load_state(call)
        statuses = [task.status for task in state.tasks]
        status.initialised, status.project = True, state.project.name
        status.provider, status.last_task = state.provider, state.last_task
        status.tasks = {name: statuses.count(name) for name in get_args(TaskStatus)}
        status.ready = [task.id for task in ready_tasks(state)]
        status.next_actions = state.next_actions
        status.validated_checkpoint = state.validated_checkpoint
    try:
        status.waiting_memories = len(waiting_ids(call))
    except InvalidInputError as error:
        status.warnings.append(str(error))
    if status.waiting_memories:
        status.warnings.append(describe_waiting(call, status.waiting_memories))
    return status


def diagnose(call: Call) -> Diagnosis:
    """Check the project's files. `memory doctor` checks the store."""
    checks = [_run("state", _state, call)]
    if checks[0].result != "failed":
        checks += [_run("provider", _provider, call)]
        checks += [_run("checkpoints", _checkpoints, call)]
    checks += [_run("context file", _context_file, call)]
    return Diagnosis(ok=all(check.result != "failed" for check in checks), checks=checks)


def _run(name: str, warnings_of: Callable[[Call], list[str]], call: Call) -> FileCheck:
    try:
        warnings = warnings_of(call)
    except UasekError as error:
        return FileCheck(name=name, result="failed", detail=str(error))
    return FileCheck(name=name, result="warning" if warnings else "ok", detail=" ".join(warnings))


def _state(call: Call) -> list[str]:
    done = [task for task in load_state(call).tasks if task.status == "done"]
    missing = missing_evidence(call.root, done)
    return [f"{each.task} is done, but {each.path} is not here." for each in missing] + [
        f"{path} is an edit that an interrupted command overtook. Take what you need from it."
        for path in call.state_file.displaced()
    ]


def _provider(call: Call) -> list[str]:
    contract_for(call.root, load_state(call).provider.name)
    return []


def _checkpoints(call: Call) -> list[str]:
    listed = checkpoints.every(call)
    verified = (checkpoints.verify(call, each.id) for each in listed.checkpoints)
    return listed.warnings + [f"{v.id}: {problem}" for v in verified for problem in v.problems]


def _context_file(call: Call) -> list[str]:
    if not (path := call.root / CONTEXT_FILE).exists():
        return []
    read_context(path)
    waiting = waiting_ids(call)
    return [describe_waiting(call, len(waiting))] if waiting else []
