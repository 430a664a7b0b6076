"""Recording how far a long task has got, and checking that record before going on.

The record is kept twice, in `<task>/index.json` and in a memory, so each can vouch for the other.
"""

import os
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import NotFoundError, RefusedError
from uasek_vec.files import sha256_of, write_text
from uasek_vec.records import ARCHIVE, Instant, Label, Memory, Statement, content_hash, new_memory
from uasek_vec.storage.filters import where

ARTIFACTS_UNCHECKED = "The server cannot see the artifacts. Check them against `checksums`."

_INDEX_FILE = "index.json"
_TAG = "long-task"
_LONGEST_NAME = 60  # Of up to four bytes each, where file systems allow 255.
_MOST_ARTIFACTS = 1_000
_UNPORTABLE = re.compile(r'[/\\:*?"<>|~]|^[. -]|[. ]$')
# The store's own files and folders, and Windows' devices, with any extension.
_RESERVED = re.compile(
    r"(meta|chroma(-server)?|backups|checkpoints|con|prn|aux|nul|com\d|lpt\d)(\..*)?|memory\.sqlite3.*"
)


def _folded(name: str) -> str:
    """Names that differ only in case or in Unicode form are one folder on macOS and Windows."""
    return unicodedata.normalize("NFKC", name).casefold()


def _check_name(name: str) -> str:
    if _UNPORTABLE.search(name) or not name.isprintable():
        raise ValueError("names a folder, so use letters, digits and hyphens, as in `move-to-v2`")
    if _RESERVED.fullmatch(_folded(name)):
        raise ValueError(f"cannot be {name!r}, which is a reserved name; choose another")
    return name


def _check_path(path: str) -> str:
    if not path.strip() or re.search("[\0\r\n]", path):
        raise ValueError("should be the path of a file or a folder")
    return path


TaskName = Annotated[
    str, Field(min_length=1, max_length=_LONGEST_NAME), AfterValidator(_check_name)
]
Artifact = Annotated[str, Field(max_length=1_000), AfterValidator(_check_path)]


class Progress(BaseModel):
    stage: str
    next: str


class TaskIndex(BaseModel):
    """What `index.json` holds."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    progress: Progress
    artifacts: list[Artifact]
    updated_at: Instant = Field(alias="updatedAt")
    finished: bool = False
    checksums: dict[str, str] = {}
    """The SHA-256 of each artifact that was a file when it was recorded."""

    def facts(self) -> dict[str, str]:
        """What its memory must say too, one line each."""
        facts = {
            "Stage": self.progress.stage,
            "Next": self.progress.next,
            "Artifacts": ", ".join(self.artifacts) or "none",
            "Status": "finished" if self.finished else "in progress",
            "Updated": self.updated_at.isoformat(timespec="seconds"),
        }
        return {label: " ".join(text.split()) for label, text in facts.items()}


class Artifacts(NamedTuple):
    paths: list[str]
    checksums: dict[str, str]
    warnings: list[str]


class TaskReport(BaseModel):
    task: str
    index: TaskIndex | None
    memory: Memory | None
    differences: list[str] = []
    """Where the index, the memory and the artifacts disagree. Go on only if there are none."""
    warnings: list[str] = []


class TaskSummary(BaseModel):
    task: str
    stage: str
    next: str
    updated_at: datetime


class UnfinishedTasks(BaseModel):
    tasks: list[TaskSummary]


def record(
    call: Call,
    task: TaskName,
    stage: Statement,
    next: Statement,
    artifacts: Annotated[Sequence[Artifact], Field(max_length=_MOST_ARTIFACTS)] = (),
    checksums: Annotated[dict[Artifact, Label], Field(max_length=_MOST_ARTIFACTS)] | None = None,
) -> TaskReport:
    """Replace the task's record. A relative path starts from the project's root.

    A server reads no artifact: its client gives their `checksums`, and checks them to go on.
    """
    found = Artifacts(list(artifacts), checksums or {}, [])
    if not call.caller.is_remote:
        found = read_artifacts(call.root, artifacts)
    index = TaskIndex(
        progress=Progress(stage=stage, next=next),
        artifacts=found.paths,
        updated_at=times.now(),
        checksums=found.checksums,
    )
    report = _write(call, _read(call, task).task, index)
    report.warnings += found.warnings
    return report


def read_artifacts(root: Path, artifacts: Sequence[str]) -> Artifacts:
    paths = list(dict.fromkeys(_portable(root, path) for path in artifacts))
    checksums = {path: sha256_of(root / path) for path in paths if (root / path).is_file()}
    warnings = [
        f"The artifact {path} does not exist. `memory continue` will fail until it does."
        for path in paths
        if not (root / path).exists()
    ]
    return Artifacts(paths, checksums, warnings)


def finish(call: Call, task: TaskName) -> TaskReport:
    """Take it off the list of unfinished tasks. Recording progress opens it again."""
    report = _existing(call, task)
    index = TaskIndex(
        progress=Progress(stage=_summary(report).stage, next="nothing"),
        artifacts=report.index.artifacts if report.index else [],
        updated_at=times.now(),
        finished=True,
    )
    return _write(call, report.task, index)


def resume(call: Call, task: TaskName | None = None) -> TaskReport:
    """Check a task's record: by default, that of the latest unfinished one."""
    names = [task] if task else [each.task for each in unfinished(call).tasks]
    if not names:
        raise NotFoundError("No task is unfinished. Record one with `memory progress`.")
    report = _existing(call, names[0])
    report.differences += _memory_differences(report)
    if report.index and call.caller.is_remote:
        if report.index.artifacts:
            report.warnings.append(ARTIFACTS_UNCHECKED)
    elif report.index:
        report.differences += artifact_differences(call.root, report.index)
    if names[1:]:
        report.warnings.append(f"Also unfinished: {', '.join(names[1:])}.")
    return report


def unfinished(call: Call) -> UnfinishedTasks:
    """The latest first. One whose index or memory is lost is still listed."""
    memories = call.memories.matching(where(tag=[_TAG]))
    named = {_facts(memory).get("Task", ""): memory.id for memory in memories}
    names = [name for name, memory_id in named.items() if memory_id == _memory_id(name)]
    names += [path.parent.name for path in call.folder.glob(f"*/{_INDEX_FILE}")]
    distinct = {_folded(name): name for name in filter(_usable, names)}
    reports = (_read(call, name) for name in distinct.values())
    tasks = [_summary(report) for report in reports if not _is_finished(report)]
    return UnfinishedTasks(tasks=sorted(tasks, key=lambda each: each.updated_at, reverse=True))


def _read(call: Call, task: str) -> TaskReport:
    """Under the name that it was first given, and with any fault of its index."""
    folder = call.folder
    spellings = (path.name for path in folder.glob("*") if _folded(path.name) == _folded(task))
    task = min(spellings, default=task)
    report = TaskReport(task=task, index=None, memory=call.memories.get(_memory_id(task)))
    try:
        text = (folder / task / _INDEX_FILE).read_bytes().removeprefix(BOM_UTF8)
        report.index = TaskIndex.model_validate_json(text)
    except (FileNotFoundError, NotADirectoryError):
        report.differences.append(f"{_INDEX_FILE} is missing.")
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        report.differences.append(f"{_INDEX_FILE} is damaged ({place}: {problem['msg']}).")
    return report


def _existing(call: Call, task: str) -> TaskReport:
    report = _read(call, task)
    if not report.memory and not (call.folder / report.task / _INDEX_FILE).exists():
        known = ", ".join(each.task for each in unfinished(call).tasks)
        hint = f"Unfinished: {known}." if known else "Record it with `memory progress`."
        raise NotFoundError(f"No progress is recorded for the task {task!r}. {hint}")
    return report


def _write(call: Call, task: str, index: TaskIndex) -> TaskReport:
    path = call.folder / task / _INDEX_FILE
    if path.parent.is_file() or path.parent.is_symlink() or path.is_symlink():
        raise RefusedError(f"{path.parent} is not a task's own folder. Choose another name.")
    facts = {"Task": task, **index.facts()}
    fields = {
        "title": f"Progress of {task}",
        "content": "\n".join(f"{label}: {text}" for label, text in facts.items()),
        "last_accessed_at": index.updated_at,
    }
    if earlier := call.memories.get(_memory_id(task)):
        memory = earlier.changed(**fields, **dict.fromkeys(ARCHIVE))
    else:
        labels = {"id": _memory_id(task), "tags": [_TAG, f"task:{task}"], "source": "progress"}
        memory = new_memory({**fields, **labels, "store": "episodic"})
    prepare(call, [memory])
    with call.db.write():
        put(call, memory)
        write_text(path, index.model_dump_json(indent=2) + "\n", private=True)
    return TaskReport(task=task, index=index, memory=memory)


def forget_in_tasks(call: Call, versions: Sequence[Memory]) -> None:
    """When a task's memory is purged, its index goes too: they hold the same words."""
    for path in call.folder.glob(f"*/{_INDEX_FILE}"):
        if _memory_id(path.parent.name) in {each.id for each in versions}:
            path.unlink()


def _usable(name: str) -> bool:
    try:
        return bool(_check_name(name))
    except ValueError:
        return False


def _memory_id(task: str) -> str:
    """Made from the name, so that the memory is found even when the index is lost."""
    return content_hash(f"{_TAG} {_folded(task)}").hex()[:12]


def _facts(memory: Memory | None) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\w+): (.*?)\r?$", memory.content)) if memory else {}


def _recorded_facts(report: TaskReport) -> dict[str, str]:
    return report.index.facts() if report.index else _facts(report.memory)


def _is_finished(report: TaskReport) -> bool:
    return _recorded_facts(report).get("Status") == "finished"


def _summary(report: TaskReport) -> TaskSummary:
    record = report.index or report.memory
    facts = _recorded_facts(report)
    return TaskSummary(
        task=report.task,
        stage=facts.get("Stage", "unknown"),
        next=facts.get("Next", "unknown"),
        updated_at=record.updated_at if record else times.now(),
    )


def _memory_differences(report: TaskReport) -> Iterator[str]:
    if report.memory is None:
        yield "The task's memory is missing."
        return
    if not report.memory.is_active:
        yield f"The task's memory, {report.memory.id}, is archived."
    remembered = _facts(report.memory)
    for label, text in report.index.facts().items() if report.index else ():
        if (other := remembered.get(label)) != text:
            said = "does not say" if other is None else f"says “{other}”"
            yield f"{label}: {_INDEX_FILE} says “{text}”, but the memory {said}."


def artifact_differences(root: Path, index: TaskIndex) -> Iterator[str]:
    for name in index.artifacts:
        path, recorded = root / name, index.checksums.get(name)
        if not path.exists():
            yield f"The artifact {name} is missing."
        elif recorded and not (path.is_file() and sha256_of(path) == recorded):
            yield f"The artifact {name} has changed since the progress was recorded."


def _portable(root: Path, path: str) -> str:
    """From the root if it is inside, so that the record survives a move of the project."""
    whole = Path(os.path.normpath(root / path))
    inside = (each for each in (whole, whole.resolve()) if each.is_relative_to(root))
    return next((each.relative_to(root) for each in inside), whole).as_posix()
