"""The project's tasks, and the rule for calling one done."""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.project.documents import inside
from uasek_vec.project.state import State, Task, TaskStatus, changing_state, load_state, timestamp
from uasek_vec.records import Content, Label


class TaskList(BaseModel):
    tasks: list[Task]


class MissingEvidence(BaseModel):
    task: str
    path: str


def ready_tasks(state: State) -> list[Task]:
    done = {task.id for task in state.tasks if task.status == "done"}
    return [t for t in state.tasks if t.status == "todo" and done.issuperset(t.depends_on)]


def missing_evidence(root: Path, tasks: Sequence[Task]) -> list[MissingEvidence]:
    """The files that are not here. Refuses one that a symlink takes outside the root."""
    try:
        return [
            MissingEvidence(task=task.id, path=path)
            for task in tasks
            for path in task.evidence
            # Unlike Path.is_file, this is False for a name that no file can have.
            if not os.path.isfile(inside(root, path.replace("\\", "/")))  # noqa: PTH113
        ]
    except RefusedError as error:
        raise RefusedError(f"A task's evidence is outside the root: {error}") from None


def require_proof(root: Path, state: State, task: Task) -> None:
    """Of a task that is becoming done."""
    unfinished = [t.id for t in state.tasks if t.id in task.depends_on and t.status != "done"]
    if unfinished:
        problem = f"it depends on {', '.join(unfinished)}, not done yet. Finish that first"
    elif not task.evidence:
        problem = "it has no evidence. Name a file that shows the work, with --evidence"
    elif missing := [each.path for each in missing_evidence(root, [task])]:
        problem = f"its evidence is missing: {', '.join(missing)}. Give files under {root}"
    else:
        return
    raise RefusedError(f"{task.id} cannot be done: {problem}.")


def every(call: Call) -> TaskList:
    """All the project's tasks."""
    return TaskList(tasks=load_state(call).tasks)


def ready(call: Call) -> TaskList:
    """Those still to do whose dependencies are all done."""
    return TaskList(tasks=ready_tasks(load_state(call)))


def add(
    call: Call, title: Content, agent: Label, acceptance: Content, depends_on: Sequence[str] = ()
) -> Task:
    """Add a task, and give it the next id."""
    with changing_state(call) as state:
        number = max((int(task.id[1:]) for task in state.tasks), default=0) + 1
        task = Task(
            id=f"T{number:04}",
            title=title,
            agent=agent,
            acceptance=acceptance,
            depends_on=[*dict.fromkeys(_find(state, each).id for each in depends_on)],
            status="todo",
            evidence=[],
        ).model_copy(update=dict.fromkeys(("created_at", "updated_at"), timestamp()))
        state.tasks.append(task)
        state.record(f"{task.id} added")
    return task


def update(call: Call, id: Label, status: TaskStatus, evidence: Sequence[Label] = ()) -> Task:
    """`evidence` is files, from the root. If any is given, they replace the task's."""
    root = call.root
    with changing_state(call) as state:
        task = _find(state, id)
        task.status = status
        if evidence:
            task.evidence = [*dict.fromkeys(_from_root(root, path) for path in evidence)]
            state.files_involved = task.evidence
        if status == "done":
            require_proof(root, state, task)
        state.last_task = task.id
        state.record(f"{task.id}: {status}")
        setattr(task, "updated_at", state.updated_at)  # noqa: B010 (an extra key)
    return task


def _find(state: State, task_id: str) -> Task:
    for task in state.tasks:
        if task.id == task_id.strip().upper():
            return task
    raise NotFoundError(f"No task has the id {task_id!r}. `uasek-vec task list` shows them.")


def _from_root(root: Path, typed: str) -> str:
    path = Path(os.path.realpath(root / typed.replace("\x00", "")))
    if not path.is_relative_to(root):
        raise InvalidInputError(f"The evidence {typed} is outside the root. Give a file in {root}.")
    return path.relative_to(root).as_posix()
