"""The doctor: each part of a store is really used, and what fails is reported or repaired."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import ModelError, StorageError, UasekError
from uasek_vec.files import PRIVATE_FILE, explained
from uasek_vec.inference.prepare import model_status, needed_models
from uasek_vec.maintenance import compaction
from uasek_vec.maintenance.recovery import recover
from uasek_vec.memories.bulk import save_all
from uasek_vec.memories.searching import find_hits
from uasek_vec.progress import OnProgress
from uasek_vec.storage import connections
from uasek_vec.storage.memories import Filter
from uasek_vec.storage.soundness import diagnosing, require_sound

_REPAIR = "Run `memory doctor --repair`."
_PROBE = "The spare key is under the blue flowerpot."
_PROBE_CHARACTERS = 200
_PROBE_HITS = 50


class Check(BaseModel):
    name: str
    ok: bool
    message: str


class Checkup(BaseModel):
    ok: bool
    checks: list[Check]
    repairs: list[str] = []
    """What was done, in order."""


def check(workspace: Workspace, progress: OnProgress) -> Checkup:
    steps: dict[str, Callable[[], str]] = {
        "database": lambda: _database(workspace),
        "files": lambda: _files(workspace),
        "models": lambda: _models(workspace),
        "index": lambda: _index(workspace, progress),
        "search": lambda: _search(workspace),
    }
    checks: list[Check] = []
    for name, step in steps.items():
        if checks and not checks[0].ok and name in ("index", "search"):
            checks.append(Check(name=name, ok=False, message="Not tried without the database."))
            continue
        try:
            with explained(f"check the {name}"), diagnosing(workspace.db.path):
                checks.append(Check(name=name, ok=True, message=step()))
        except UasekError as error:
            checks.append(Check(name=name, ok=False, message=str(error)))
    return Checkup(ok=all(each.ok for each in checks), checks=checks)


def repair(workspace: Workspace, progress: OnProgress) -> Checkup:
    repairs = []
    if workspace.folder.is_dir():
        with FileLock(workspace.folder / ".repair.lock", mode=PRIVATE_FILE):
            try:
                require_sound(workspace.db.path)
            except connections.DamagedError:
                repairs += recover(workspace, progress)
        if not _is_private(workspace):
            connections.keep_private(workspace.folder)
            repairs.append("Made the store private to its owner, and ignored by git.")
        if drafts := compaction.abandoned_drafts(workspace):
            compaction.remove_drafts(drafts)
            repairs += [f"Removed the abandoned draft {draft}." for draft in drafts]
        if workspace.db.meta(compaction.UNSCRUBBED):
            warnings = compaction.scrub(workspace, progress)
            repairs += ["Erased the traces that an interrupted purge had left.", *warnings]
    return check(workspace, progress).model_copy(update={"repairs": repairs})


def _database(workspace: Workspace) -> str:
    require_sound(workspace.db.path)
    backups = connections.backups(workspace.db.path)
    if workspace.db.meta(compaction.UNSCRUBBED):
        raise StorageError(f"A purge was interrupted, and has left traces on the disk. {_REPAIR}")
    if workspace.db.on_disk:
        count = workspace.memories.count(Filter(include_archived=True))
        latest = f"Latest backup: {backups[-1].name}." if backups else "No backup yet."
        return f"Sound. Memories checked: {count:,}. {latest}"
    if backups:
        raise StorageError(
            f"{workspace.db.path} is missing, but it has a backup. "
            f"To go back to it, run `memory backup --restore {backups[-1].name}`."
        )
    return f"None in {workspace.root} yet. The first save makes it."


def _files(workspace: Workspace) -> str:
    if not workspace.db.path.exists():
        return "None yet."
    if not _is_private(workspace):
        raise StorageError(f"Other users, or git, can see {workspace.folder}. {_REPAIR}")
    if drafts := compaction.abandoned_drafts(workspace):
        raise StorageError(f"A killed process left drafts, such as {drafts[0]}. {_REPAIR}")
    return "Private to their owner, and ignored by git."


def _is_private(workspace: Workspace) -> bool:
    is_closed = sys.platform == "win32" or not workspace.folder.stat().st_mode & 0o077
    return is_closed and (workspace.folder / ".gitignore").exists()


def _models(workspace: Workspace) -> str:
    models = workspace.models
    needed = needed_models(workspace.settings.embedder).items()
    if missing := [job for job, spec in needed if not model_status(job, spec, models.folder).ready]:
        raise ModelError(
            f"Not in {models.folder}: {', '.join(missing)}. Run `memory models` to download them."
        )
    models.embedder.embed_query(_PROBE)
    for classifier in (models.reranker, models.multilingual_reranker, models.judge):
        classifier.logits([(_PROBE, _PROBE)])
    return f"Each one loads and runs, from {models.folder}."


def _index(workspace: Workspace, progress: OnProgress) -> str:
    if not workspace.db.on_disk:
        return "None yet."
    count, place = workspace.index.catch_up(progress), workspace.settings.chroma_url
    found = f"Up to date{f' on {place}' if place else ''}. Vectors: {count:,}."
    return " ".join([found, *workspace.take_notices()])


def _search(workspace: Workspace) -> str:
    """For the newest memory by its own words; if there is none, in a store made for the trial."""
    if newest := workspace.memories.newest(Filter(), 1):
        query = newest[0].content.strip()[:_PROBE_CHARACTERS]
        hits = find_hits(workspace, query, _PROBE_HITS, Filter(), fast=False)
        if not any(query in hit.memory.content for hit in hits):
            raise StorageError(
                f"A search for the words of {newest[0].id} did not find it. Run `memory reindex`."
            )
        return " ".join(["Finds a memory by its words.", *workspace.take_notices()])
    with tempfile.TemporaryDirectory() as root:
        settings = workspace.settings._replace(chroma_url=None)
        with closing(Workspace(Path(root), "main", settings)) as trial:
            if warnings := save_all(trial, [{"content": _PROBE}]).warnings:
                raise StorageError(warnings[0])
            return f"{_search(trial)} That was in a temporary store, as this one is empty."
