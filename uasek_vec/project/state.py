"""The project's state: its shape, its rules, and reading and changing `state.json`."""

import graphlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from uasek_vec import limits, times
from uasek_vec.config import STATE_FILE
from uasek_vec.engine.call import Call
from uasek_vec.errors import RefusedError
from uasek_vec.project import documents
from uasek_vec.storage.context_file import is_additions_entry, is_memories_entry

TaskStatus = Literal["todo", "in_progress", "blocked", "done"]

_DEPTH = limits.JSON_DEPTH - 1  # The envelope adds a level.
# On any system, since the file travels: absolute, a drive letter, or a step up.
_LEAVES_ROOT = re.compile(r"^[/\\]|^[A-Za-z]:|(?:^|[/\\])\.\.(?:[/\\]|$)|\x00")


def _under_root(path: str) -> str:
    if _LEAVES_ROOT.search(path):
        raise ValueError(f"the evidence {path!r:.200} is outside the root; give a path under it")
    return path


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Task(BaseModel):
    """A piece of work. Other keys are kept as they came."""

    model_config = ConfigDict(extra="allow")

    id: Annotated[str, Field(pattern=r"^T[0-9]{4,}$", max_length=100)]
    title: str
    agent: str
    acceptance: str
    depends_on: list[str]
    status: TaskStatus
    evidence: list[Annotated[str, AfterValidator(_under_root)]]


def _check_graph(tasks: list[Task]) -> list[Task]:
    if twice := documents.repeated(task.id for task in tasks):
        raise ValueError(f"the task id {twice} is a duplicate")
    graph = {task.id: task.depends_on for task in tasks}
    for task in tasks:
        if unknown := [each for each in task.depends_on if each not in graph]:
            raise ValueError(f"{task.id} depends on {unknown[0]!r:.60}, which does not exist")
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        raise ValueError(
            f"the dependencies form a cycle: {' > '.join(error.args[1]):.200}"
        ) from None
    return tasks


class Project(Closed):
    name: str
    description: str
    objectives: list[str]
    functional_requirements: list[str]
    non_functional_requirements: list[str]


class State(Closed):
    """What is known of a project, whichever model works on it."""

    schema_version: Literal[1]
    project: Project
    architecture: str
    stack: list[Any]
    decisions: list[str]
    tasks: Annotated[list[Task], AfterValidator(_check_graph)]
    known_issues: list[str]
    technical_debt: list[str]
    audits: list[Any]
    history: list[str]
    next_actions: list[str]
    last_task: str | None
    files_involved: list[str]
    validated_checkpoint: str | None
    updated_at: str

    def facts(self) -> dict[str, Any]:
        """As JSON, without the provider, and without memories that UASEK kept in `audits`."""
        audits = [x for x in self.audits if not (is_memories_entry(x) or is_additions_entry(x))]
        return self.model_dump(exclude={"provider"}) | {"audits": audits}

    def record(self, event: str) -> None:
        self.updated_at = timestamp()
        self.history.append(f"{self.updated_at} {event}")


class Provider(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    mode: str


class ProjectState(State):
    """project-memory/state.json: the state, and the provider that is in use here."""

    provider: Provider


def timestamp() -> str:
    return times.now().isoformat(timespec="seconds")


def new_state(name: str, description: str = "") -> ProjectState:
    def lists(model: type[BaseModel]) -> dict[str, Any]:
        fields = model.model_fields.items()
        return {key: [] for key, field in fields if str(field.annotation).startswith("list")}

    return ProjectState(
        schema_version=1,
        project=Project(name=name, description=description, **lists(Project)),
        architecture="",
        last_task=None,
        validated_checkpoint=None,
        updated_at=timestamp(),
        provider=Provider(name="manual", mode="assistant"),
        **lists(State),
    )


def require_initialised(call: Call) -> None:
    if not call.state_file.path.exists():
        existing = " --existing" if call.root.is_dir() else ""
        raise RefusedError(
            f"{call.root} is not initialised: it has no {STATE_FILE.as_posix()}. "
            f"Run `uasek-vec init{existing}` with that root first."
        )


def load_state(call: Call, *, dry_run: bool = False) -> ProjectState:
    """First finishes a write that a kill cut short; a dry run only reads what that would write."""
    path = documents.inside(call.root, STATE_FILE)
    if dry_run and (staged := call.state_file.staged()):
        return parse_state(staged, path)
    call.state_file.finish()
    require_initialised(call)
    return parse_state(documents.read_text(path), path)


def parse_state(text: str, name: object) -> ProjectState:
    value = documents.parse(text, name, _DEPTH)
    documents.require_version(value, "schema_version", name, "$")
    return documents.checked(ProjectState, value, name)


def state_text(state: ProjectState) -> str:
    """For `state.json`. Nothing is written there that could not be read back."""
    text = documents.formatted(state.model_dump())
    parse_state(text, "The new state")
    return text


def show(call: Call) -> ProjectState:
    """The whole state, as `state.json` has it."""
    return load_state(call)


@contextmanager
def changing_state(call: Call) -> Iterator[ProjectState]:
    """The state, to be changed in place. The store's write lock keeps other processes out."""
    load_state(call)  # So that a refusal does not create a store.
    with call.db.write():
        state = load_state(call)
        yield state
        call.state_file.stage(state_text(state))
    call.state_file.finish()
