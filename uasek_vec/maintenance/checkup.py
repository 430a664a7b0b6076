"""The doctor: each part of a store is really used, and what fails is reported or repaired."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from uasek_vec import residence
from uasek_vec.engine.call import Call
from uasek_vec.engine.caller import Caller
from uasek_vec.errors import ModelError, StorageError, UasekError
from uasek_vec.files import PRIVATE_FILE, explained
from uasek_vec.inference.download_policy import downloading
from uasek_vec.inference.models import FIRST_JUDGE, FIRST_JUDGE_NOTICE
from uasek_vec.inference.prepare import model_status, needed_models
from uasek_vec.maintenance import absorbing, compaction
from uasek_vec.maintenance.recovery import recover
from uasek_vec.maintenance.scopes import each_scope, in_scope, live_or_backed_up_scopes
from uasek_vec.memories.bulk import save_many
from uasek_vec.memories.searching import find_hits
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.places import Place
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage import connections
from uasek_vec.storage.filters import where
from uasek_vec.storage.meta import UNSCRUBBED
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


def check(call: Call, *, progress: OnProgress = silent) -> Checkup:
    """Check the database, files, models and index, run a search, and read the resident's log."""
    steps: dict[str, Callable[[], str]] = {
        "database": lambda: _database(call),
        "files": lambda: _files(call),
        "models": lambda: _models(call),
        "index": lambda: _index(call, progress),
        "search": lambda: _search(call),
        "backups": lambda: _backups(call),
        "resident": residence.report,
    }
    if names := live_or_backed_up_scopes(call):
        steps["scopes"] = lambda: _scopes(call, names, progress)
    if places := absorbing.stores_in_worktrees(call):
        steps["worktrees"] = lambda: _worktrees(places)
    checks: list[Check] = []
    for name, step in steps.items():
        if checks and not checks[0].ok and name in ("index", "search", "backups"):
            checks.append(Check(name=name, ok=False, message="Not tried without the database."))
            continue
        try:
            with explained(f"check the {name}"), diagnosing(call.db.path), downloading("never"):
                checks.append(Check(name=name, ok=True, message=step()))
        except UasekError as error:
            checks.append(Check(name=name, ok=False, message=str(error)))
    return Checkup(ok=all(each.ok for each in checks), checks=checks)


def repair(call: Call, *, progress: OnProgress = silent) -> Checkup:
    """Fix what can be fixed, say what was done, and check again. Nothing is thrown away."""
    repairs = _mend(call, progress)
    for name in each_scope(call, progress, live_or_backed_up_scopes(call)):
        with in_scope(call, name) as scope:
            repairs += [f"Scope {name}: {done}" for done in _mend(scope, silent)]
    for place in absorbing.stores_in_worktrees(call):
        repairs.append(absorbing.merge_worktree(call, place, progress))
    with call.caller.call() as afresh:  # It may be another store's by now.
        return check(afresh, progress=progress).model_copy(update={"repairs": repairs})


def _mend(call: Call, progress: OnProgress) -> list[str]:
    repairs = []
    if call.folder.is_dir():
        with FileLock(call.folder / ".repair.lock", mode=PRIVATE_FILE):
            try:
                require_sound(call.db.path)
            except connections.DamagedError:
                repairs += recover(call, progress)
        if not _is_private(call):
            connections.keep_private(call.folder)
            repairs.append("Made the store private to its owner, and ignored by git.")
        if drafts := compaction.abandoned_drafts(call):
            compaction.remove_drafts(drafts)
            repairs += [f"Removed the abandoned draft {draft}." for draft in drafts]
        if call.meta.get(UNSCRUBBED):
            warnings = compaction.scrub(call, progress)
            repairs += ["Erased the traces that an interrupted purge had left.", *warnings]
    return repairs + absorbing.bring_back(call, progress)


def _backups(call: Call) -> str:
    safe = call.engine.safe
    if notices := vanished_notices(call):
        raise StorageError(notices[0])
    if not call.engine.settings.automatic_backups:
        return "Automatic ones are turned off."
    if safe.is_due(call):
        safe.keep(call, None)
    count = len(safe.copies(call))
    return f"Automatic ones: {count}, in {safe.folder}." if count else "None is needed yet."


def _scopes(call: Call, names: set[str], progress: OnProgress) -> str:
    for name in each_scope(call, progress, names):
        with in_scope(call, name) as scope:
            _database(scope)
            _backups(scope)
    return f"Sound: {len(names):,}."


def _worktrees(places: list[Place]) -> str:
    roots = ", ".join(str(place.root) for place in places)
    return (
        f"These have a store of their own, which goes when they are removed: {roots}. "
        "To merge each into the one that all worktrees share, run `memory doctor --repair`."
    )


def _database(call: Call) -> str:
    require_sound(call.db.path)
    backups = connections.backups(call.db.path)
    if call.meta.get(UNSCRUBBED):
        raise StorageError(f"A purge was interrupted, and has left traces on the disk. {_REPAIR}")
    if call.db.on_disk:
        count = call.memories.count()
        latest = f"Latest backup: {backups[-1].name}." if backups else "No backup on request yet."
        return f"Sound. Memories checked: {count:,}. {latest}"
    if backups:
        raise StorageError(
            f"{call.db.path} is missing, but it has a backup. "
            f"To go back to it, run `memory backup --restore {backups[-1].name}`."
        )
    return f"None in {call.store_name} yet. The first save makes it."


def _files(call: Call) -> str:
    if not call.db.path.exists():
        return "None yet."
    if not _is_private(call):
        raise StorageError(f"Other users, or git, can see {call.folder}. {_REPAIR}")
    if drafts := compaction.abandoned_drafts(call):
        raise StorageError(f"A killed process left drafts, such as {drafts[0]}. {_REPAIR}")
    return "Private to their owner, and ignored by git."


def _is_private(call: Call) -> bool:
    is_closed = sys.platform == "win32" or not call.folder.stat().st_mode & 0o077
    return is_closed and (call.folder / ".gitignore").exists()


def _models(call: Call) -> str:
    models = call.models
    needed = needed_models(call.engine.settings.embedder).items()
    missing = [job for job, spec in needed if not model_status(job, spec, models.folder).ready]
    has_first_judge = missing == ["judge"] and models.judge_name() == FIRST_JUDGE
    if missing and not has_first_judge:
        raise ModelError(
            f"Not in {models.folder}: {', '.join(missing)}. Run `memory models` to download them."
        )
    models.embedder.embed_query(_PROBE)
    for classifier in (models.reranker, models.multilingual_reranker, models.judge):
        classifier.logits([(_PROBE, _PROBE)])
    advice = f" {FIRST_JUDGE_NOTICE}" if has_first_judge else ""
    return f"Each one loads and runs, from {models.folder}.{advice}"


def _index(call: Call, progress: OnProgress) -> str:
    if not call.db.on_disk:
        return "None yet."
    count = call.engine.index.catch_up(call.notify, progress)
    server = call.engine.settings.chroma_url
    found = f"Up to date{f' on {server}' if server else ''}. Vectors: {count:,}."
    return " ".join([found, *call.take_notices()])


def _search(call: Call) -> str:
    """For the newest memory by its own words; if there is none, in a store made for the trial."""
    if newest := call.memories.latest(where(), 1):
        query = newest[0].content.strip()[:_PROBE_CHARACTERS]
        hits = find_hits(call, query, _PROBE_HITS, where(), "default")
        if not any(query in hit.memory.content for hit in hits):
            raise StorageError(
                f"A search for the words of {newest[0].id} did not find it. Run `memory reindex`."
            )
        return " ".join(["Finds a memory by its words.", *call.take_notices()])
    with tempfile.TemporaryDirectory() as root:
        settings = call.engine.settings._replace(chroma_url=None, automatic_backups=False)
        with (
            closing(Caller(Place.of_project(Path(root)), "main", settings)) as caller,
            caller.call() as trial,
        ):
            if warnings := save_many(trial, [{"content": _PROBE}]).warnings:
                raise StorageError(warnings[0])
            return f"{_search(trial)} That was in a temporary store, as this one is empty."
