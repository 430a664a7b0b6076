"""Taking in another store's memories: one that has vanished, or one that a worktree made."""

import re
import shutil
from contextlib import closing, suppress
from pathlib import Path

from uasek_vec import times
from uasek_vec.config import MEMORY_FOLDER
from uasek_vec.conflicts.findings import declare_conflict
from uasek_vec.engine.call import Call
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.writing import prepare, put, transact
from uasek_vec.errors import InvalidInputError
from uasek_vec.files import PRIVATE_FOLDER, files_under
from uasek_vec.maintenance.backups import sound_copy
from uasek_vec.maintenance.scopes import each_scope, erased_at, in_scope
from uasek_vec.places import SCOPES_FOLDER, Place, scopes_in, shared_folder
from uasek_vec.progress import OnProgress
from uasek_vec.records import Memory, content_hash, new_id
from uasek_vec.storage import connections
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.meta import EMBEDDER
from uasek_vec.storage.rewriting import add_what_is_absent, was_purged
from uasek_vec.storage.safekeeping import Safe
from uasek_vec.storage.tables import Tables
from uasek_vec.worktrees import in_linked_worktrees

_BOTH_CHANGED = "Two stores had different texts under one id."
_BEING_MERGED = MEMORY_FOLDER.with_name("memory-being-merged")
_NOT_MOVED = re.compile(r"\..*|memory\.sqlite3.*|chroma(-server)?(\..*)?|backups")


def bring_back(call: Call, progress: OnProgress) -> list[str]:
    """From the automatic backups of earlier stores in this place. What was saved since stays."""
    safe, done = call.engine.safe, []
    for latest in safe.of_vanished(call):
        copy, damaged = _latest_sound(call, connections.backups_in(latest.parent))
        with closing(copy):
            count = absorb(call, Tables(copy), progress)
        done += [f"Memories brought back from an automatic backup: {count:,}."]
        for file in damaged:
            kept = call.folder / connections.BACKUPS_FOLDER / f"{file.stem}.damaged"
            kept.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
            shutil.copy2(file, kept)
            done += [f"A later backup is damaged, so some may be missing. It is kept as {kept}."]
        safe.forget_if_vanished(call, latest)
    return done


def stores_in_worktrees(call: Call) -> list[Place]:
    """Those that are not shared yet, or whose merge was interrupted."""
    if call.place.kind != "project":
        return []
    roots = dict.fromkeys([call.root, *in_linked_worktrees(call.root)])
    places = (Place(root, root / each) for root in roots for each in (_BEING_MERGED, MEMORY_FOLDER))
    found = (each for each in places if each.database.exists() or any(scopes_in(each.folder)))
    # One that is a link is another store's, and may be the shared one itself.
    found = (
        each for each in found if not any(map(Path.is_symlink, (each.folder, each.folder.parent)))
    )
    return [each for each in found if shared_folder(each.root) != each.root / MEMORY_FOLDER]


def merge_worktree(call: Call, place: Place, progress: OnProgress) -> str:
    """It is first set aside, so that agents go on in the shared store and no save is missed."""
    aside = Place(place.root, place.root / _BEING_MERGED)
    if place != aside:
        call.db.close()  # Windows cannot move a file that is open.
        call.caller.at(place).engine.close()
        place.folder.rename(aside.folder)
    unkept = call.engine.settings._replace(automatic_backups=False)
    with (
        closing(call.caller.at(Place(place.root, shared_folder(place.root)))) as shared,
        shared.call() as target,
    ):
        with closing(Caller(aside, "main", unkept)) as own, own.call() as source:
            count = _merge(source, target, progress)
            for name in each_scope(source, progress):
                with in_scope(source, name) as one, in_scope(target, name) as other:
                    written_at = max(one.memories.column("updated_at"), default=0) * 1_000
                    if written_at >= erased_at(target, name):
                        count += _merge(one, other, progress)
        label = f"worktree-{times.now():%Y%m%dT%H%M%S%fZ}"
        kept = target.folder / connections.BACKUPS_FOLDER / label
        kept.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
        # No purge or erasure would reach these.
        Safe(Place(place.root, place.root / MEMORY_FOLDER), unkept).erase()
        shutil.rmtree(aside.folder / SCOPES_FOLDER, ignore_errors=True)
        shutil.move(aside.folder, kept)
    return f"Memories merged from {place.root}: {count:,}. Its old store is kept in {kept}."


def absorb(call: Call, source: Tables, progress: OnProgress) -> int:
    """Returns how many memories were added or brought up to date. Nothing here is lost."""
    if not call.meta.get(EMBEDDER):
        call.prepared_by = call.models.embedder_named(source.meta.get(EMBEDDER))
    total = source.memories.count()
    prepare(call, source.memories.matching(), progress, total, stored_in=source)

    def change() -> int:
        twins = {m.id: twin for m in source.memories.matching() if (twin := _twin(call, source, m))}
        taken = []
        for memory in source.memories.matching():
            memory.replaced_by = twins.get(memory.replaced_by or "", memory.replaced_by)
            if memory.id not in twins and not was_purged(call, memory):
                taken += _take(call, memory, source.memories.versions(memory.id))
        add_what_is_absent(call, source)
        call.jobs.add_for(map(call.memories.seq_of, taken))
        return len(taken)

    count = transact(call, change)
    call.update_index(progress)
    return count


def _twin(call: Call, source: Tables, memory: Memory) -> str | None:
    """The id of one here that says the same, as when both stores imported one file."""
    if call.memories.get(memory.id) or not memory.is_active or source.memories.versions(memory.id):
        return None
    labels = {"title", "tags", "store", "importance", "when", "metadata"}
    labels |= {"created_at"} if memory.store == "episodic" else set()
    same = call.memories.with_hash(content_hash(memory.content))
    wanted = memory.model_dump(include=labels)
    return next((each.id for each in same if each.model_dump(include=labels) == wanted), None)


def _take(call: Call, memory: Memory, versions: list[Memory]) -> list[str]:
    stored = call.memories.get(memory.id)
    if stored is None:
        put(call, memory)
        for version in versions:
            call.memories.add_version(version)
        return [memory.id]
    theirs = {each.content for each in (*versions, memory)}
    ours = {each.content for each in (*call.memories.versions(stored.id), stored)}
    if stored.content in theirs and stored.updated_at < memory.updated_at:
        put(call, memory)
        return [memory.id]
    if memory.content in ours or call.memories.with_hash(content_hash(memory.content)):
        return []
    put(call, rival := memory.model_copy(update={"id": new_id()}))
    declare_conflict(call, stored, rival, _BOTH_CHANGED)
    return [rival.id]


def _merge(source: Call, target: Call, progress: OnProgress) -> int:
    """With the files of its long tasks, reflections and checkpoints, where their names are free."""
    with source.db.write():
        pass  # Waits for a write that began before it was set aside.
    with source.db.read():
        count = absorb(target, source, progress)
    for file in files_under(source.folder, SCOPES_FOLDER):
        name = file.relative_to(source.folder)
        if not _NOT_MOVED.fullmatch(name.parts[0]) and not (target.folder / name).exists():
            (target.folder / name).parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            shutil.copy2(file, target.folder / name)
    return count


def _latest_sound(call: Call, copies: list[Path]) -> tuple[Scratch, list[Path]]:
    """With the journals of the later ones, which are damaged; and those."""
    for number in range(len(copies) - 1, 0, -1):
        with suppress(InvalidInputError):
            return sound_copy(call, copies[number], copies[number:]), copies[number + 1 :]
    return sound_copy(call, copies[0], copies), copies[1:]
