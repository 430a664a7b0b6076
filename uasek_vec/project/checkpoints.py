"""Snapshots of the state and the memories, which can be verified and restored to a new folder.

The part in `project-memory/` is for git, and is redacted. The exact state and a copy of the
database are under `.agents/memory/`, which git ignores.
"""

import re
import shutil
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

from uasek_vec import times
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, STATE_FILE, absolute
from uasek_vec.engine.call import Call
from uasek_vec.errors import NotFoundError, RefusedError, UasekError
from uasek_vec.files import PRIVATE_FOLDER, replacing, sha256_of, write_text
from uasek_vec.maintenance.purging import leave_out_purged
from uasek_vec.project import documents
from uasek_vec.project.providers import PROVIDERS_FILE
from uasek_vec.project.state import (
    Closed,
    ProjectState,
    changing_state,
    load_state,
    parse_state,
    state_text,
)
from uasek_vec.records import Label
from uasek_vec.storage import connections
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.meta import UNSCRUBBED
from uasek_vec.storage.rewriting import rewrite
from uasek_vec.storage.tables import Tables
from uasek_vec.text.redaction import redact, redact_json

_SHARED = STATE_FILE.with_name("checkpoints")
_PRIVATE = "checkpoints"
_MANIFEST = "manifest.json"
_ID = re.compile(r"CP-[0-9]{8}T[0-9]{12}Z-[0-9a-f]{8}")
# Each file of the private part, and where it is restored to. The state is last: it marks a root.
_RESTORED_TO = {
    DATABASE_FILE: MEMORY_FOLDER / DATABASE_FILE,
    PROVIDERS_FILE.name: PROVIDERS_FILE,
    STATE_FILE.name: STATE_FILE,
}


class Checkpoint(Closed):
    """A checkpoint's manifest. The id ends with the start of a digest of the other fields."""

    id: str
    label: str
    created_at: str
    project: str
    tasks: int
    memories: int
    state_sha256: str
    private_files: dict[str, str]


class CheckpointList(BaseModel):
    checkpoints: list[Checkpoint] = []
    """Oldest first."""
    warnings: list[str] = []


class CheckpointDetails(Checkpoint):
    state: ProjectState


class Verification(BaseModel):
    id: str
    valid: bool
    problems: list[str]


class Restored(BaseModel):
    id: str
    destination: str
    tasks: int
    memories: int
    warnings: list[str]


def take_checkpoint(call: Call, state: ProjectState, label: str) -> Checkpoint:
    """The caller holds the write lock, and has written nothing yet."""
    root, now = call.root, times.now()
    shared = documents.inside(root, _SHARED)
    draft = call.folder / _PRIVATE / ".draft"
    shutil.rmtree(draft, ignore_errors=True)  # Left by a kill.
    draft.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
    connections.copy_committed(call.db.path, draft / DATABASE_FILE)
    write_text(draft / STATE_FILE.name, state_text(state), private=True)
    if (root / PROVIDERS_FILE).is_file():
        _copy(root / PROVIDERS_FILE, draft / PROVIDERS_FILE.name, private=True)
    redacted = redact_json(state.model_dump())[0]
    checkpoint = Checkpoint(
        id="",
        label=redact(label)[0],
        created_at=now.isoformat(timespec="seconds"),
        project=redacted["project"]["name"],
        tasks=len(state.tasks),
        memories=call.memories.count(),
        state_sha256=documents.digest(redacted),
        private_files={path.name: sha256_of(path) for path in sorted(draft.iterdir())},
    )
    checkpoint.id = f"CP-{now:%Y%m%dT%H%M%S%f}Z-{_seal(checkpoint)}"
    draft.rename(draft.with_name(checkpoint.id))
    write_text(shared / checkpoint.id / STATE_FILE.name, documents.formatted(redacted))
    write_text(shared / checkpoint.id / _MANIFEST, documents.formatted(checkpoint.model_dump()))
    return checkpoint


def create(call: Call, label: Label | None = None) -> Checkpoint:
    """Take a snapshot of the state and the memories."""
    with changing_state(call) as state:
        checkpoint = take_checkpoint(call, state, label or "")
        state.validated_checkpoint = checkpoint.id
        state.record(f"checkpoint {checkpoint.id} created")
    return checkpoint


def every(call: Call) -> CheckpointList:
    """Their manifests, oldest first."""
    load_state(call)
    found = CheckpointList()
    for folder in sorted((call.root / _SHARED).glob("CP-*")):
        try:
            found.checkpoints.append(_manifest(call, folder.name))
        except UasekError as error:
            found.warnings.append(f"{folder.name} is incomplete, or not ours. {error}")
    return found


def show(call: Call, id: Label) -> CheckpointDetails:
    """One's manifest, and its redacted state."""
    checkpoint = _manifest(call, id)
    path = call.root / _SHARED / id / STATE_FILE.name
    state = parse_state(documents.read_text(path), path)
    return CheckpointDetails(**checkpoint.model_dump(), state=state)


def verify(call: Call, id: Label) -> Verification:
    """Compare every file with its digest."""
    problems = [*_damage(call, id), *_absence(call, id)]
    return Verification(id=id, valid=not problems, problems=problems)


def restore(call: Call, id: Label, destination: Path) -> Restored:
    """Make `destination`, a new or empty folder, a project as this one then was."""
    if problems := _damage(call, id):
        raise RefusedError(f"{id} is damaged, so nothing was restored. {' '.join(problems)}")
    target, checkpoint = absolute(destination), _manifest(call, id)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise RefusedError(
            f"{target} is not empty, and a restore overwrites nothing. Give a new folder."
        )
    memories = 0
    if warnings := [*_absence(call, id)]:
        write_text(target / STATE_FILE, state_text(show(call, id).state))
    else:
        memories, warnings = _restore_files(call, checkpoint, target)
    return Restored(
        id=id,
        destination=str(target),
        tasks=checkpoint.tasks,
        memories=memories,
        warnings=warnings,
    )


def _manifest(call: Call, checkpoint_id: str) -> Checkpoint:
    folder = call.root / _SHARED / checkpoint_id
    if not _ID.fullmatch(checkpoint_id) or not folder.exists():
        raise NotFoundError(
            f"No checkpoint has the id {checkpoint_id!r}. `uasek-vec checkpoint list` has them."
        )
    path = folder / _MANIFEST
    return documents.checked(Checkpoint, documents.read_json(path), path)


def _damage(call: Call, checkpoint_id: str) -> tuple[str, ...]:
    shared, private = (at / checkpoint_id for at in (call.root / _SHARED, call.folder / _PRIVATE))
    try:
        checkpoint = _manifest(call, checkpoint_id)
        state = documents.read_json(shared / STATE_FILE.name)
    except NotFoundError:
        raise
    except UasekError as error:
        return (str(error),)
    files = checkpoint.private_files if private.exists() else {}
    intact = {
        shared / _MANIFEST: checkpoint.id == checkpoint_id
        and checkpoint_id.endswith(_seal(checkpoint)),
        shared / STATE_FILE.name: documents.digest(state) == checkpoint.state_sha256,
    } | {
        private / name: (private / name).is_file() and sha256_of(private / name) == files[name]
        for name in _RESTORED_TO
        if name in files
    }
    return tuple(f"{path} is missing or altered." for path, ok in intact.items() if not ok)


def _absence(call: Call, checkpoint_id: str) -> tuple[str, ...]:
    if (call.folder / _PRIVATE / checkpoint_id).exists():
        return ()
    return (
        f"Its memories are not in {call.folder / _PRIVATE}: they stay on the machine "
        "that took it. Only its redacted state can be restored here.",
    )


def _restore_files(call: Call, checkpoint: Checkpoint, target: Path) -> tuple[int, list[str]]:
    """Returns the number of memories, and any warnings."""
    private = call.folder / _PRIVATE / checkpoint.id
    with closing(Scratch(private / DATABASE_FILE, copied=True)) as database:
        copy = Tables(database)
        with database.write():
            warnings = leave_out_purged(call, copy)
            copy.meta.set(UNSCRUBBED, None)
        rewrite(copy)  # Which also keeps it from sharing an index with its original.
        (target / MEMORY_FOLDER).mkdir(parents=True)
        connections.keep_private(target / MEMORY_FOLDER)
        connections.copy_database(database.connection, target / _RESTORED_TO[DATABASE_FILE])
        count = copy.memories.count()
    for name, place in _RESTORED_TO.items():
        if name in checkpoint.private_files and name != DATABASE_FILE:
            _copy(private / name, target / place, private=False)
    return count, warnings


def _copy(source: Path, target: Path, *, private: bool) -> None:
    with source.open("rb") as original, replacing(target, private=private) as copy:
        shutil.copyfileobj(original, copy)


def _seal(checkpoint: Checkpoint) -> str:
    return documents.digest(checkpoint.model_dump(exclude={"id"}))[:8]
