"""Taking a context file's memories into the store: planned first, then written all at once."""

import json
from collections.abc import Callable

from uasek_vec.conflicts.findings import declare_conflict
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import drop_project_items
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import RefusedError
from uasek_vec.memories.unmerged import aliases
from uasek_vec.progress import OnProgress
from uasek_vec.project import lineage
from uasek_vec.project.additions import Addition, added_fields, completed, with_news
from uasek_vec.project.decisions import receive_decisions
from uasek_vec.project.exchange import Contents
from uasek_vec.project.lineage import SharedMemory, mark
from uasek_vec.project.merging import merge
from uasek_vec.records import content_hash
from uasek_vec.storage.filters import PRIVATE
from uasek_vec.storage.meta import LINEAGE, REPLACED, SYNCED
from uasek_vec.storage.rewriting import was_purged


class Plan:
    """What the store will hold. With `replacing`, that is only what comes in."""

    def __init__(self, call: Call, sides: list[Contents], *, replacing: bool) -> None:
        self._call, self._sides, self._replacing = call, sides, replacing
        self._overruled: dict[str, SharedMemory] = {}
        self._purged: set[str] = set()
        with call.db.read():
            self._local = lineage.local_memories(call)
            self._edited = call.memories.edited_ids()
            self._before = {} if replacing else self._local
            self._after = dict(self._before)
            real_ids = aliases(call)
            for side in sides:
                for memory in side.memories:
                    self._take(lineage.with_ids(memory, real_ids), side.additions.get(memory.id))
            self._refuse_the_private()
        self._touched = [m for m in self._after.values() if m != self._before.get(m.id)]
        self.added = [memory for memory in self._touched if memory.id not in self._before]
        self.updated = [memory for memory in self._touched if self._is_edited(memory)]
        self._puts = [*self.added, *self.updated]

    def conflicts(self) -> list[tuple[str, str]]:
        """The new pairs of versions that the user must choose between."""
        return [
            (rival.split.of, rival.id)
            for rival in self.added
            if rival.split and rival.is_active
            if rival.split.of in self._after and self._after[rival.split.of].is_active
        ]

    def warnings(self) -> list[str]:
        cases = {
            "Both sides changed these, so both versions are kept until you decide with "
            "`memory resolve`": [memory_id for memory_id, _ in self.conflicts()],
            "Both sides changed the same label of these; the later one stands, and `memory "
            "history` has the other": [*self._overruled],
            "These were purged here, and were left out": sorted(self._purged),
        }
        own = [f"{case}: {', '.join(ids[:20])}." for case, ids in cases.items() if ids]
        return [*own, *(warning for side in self._sides for warning in side.warnings)]

    def prepare(self, progress: OnProgress) -> None:
        """The slow work, before the write."""
        prepare(self._call, self._puts, progress, len(self._puts))

    def write(self) -> None:
        """Inside a write transaction."""
        call = self._call
        self._refuse_if(lambda each: was_purged(call, each))
        if self._replacing:
            _clear_store(call)
        if any(call.memories.get(memory.id) for memory in self.added):
            drop_project_items(call)  # One of them has a new memory's id.
        self._refuse_if(self._has_changed)
        for memory in self._puts:
            put(call, memory)
        call.jobs.add_for(call.memories.seq_of(each.id) for each in self._puts)
        self._write_the_rest()

    def _take(self, incoming: SharedMemory, addition: Addition | None) -> None:
        call, memory_id = self._call, incoming.id
        current = self._after.get(memory_id) or self._local.get(memory_id)
        versions = call.memories.versions(memory_id) if memory_id in self._edited else []
        history = [*versions, *filter(None, [current])]
        incoming = lineage.as_stored(completed(incoming, addition, history), history)
        if was_purged(call, incoming):
            self._purged.add(memory_id)
        elif (local := self._after.get(memory_id)) is None:
            if memory_id in self._local:
                incoming = lineage.unredacted(incoming, self._local[memory_id])
            self._add(incoming)
        elif incoming != local:
            stored = self._before.get(memory_id, local)
            merged = merge(local, incoming, [*versions, stored])
            incoming = lineage.unredacted(incoming, local)
            self._after[memory_id] = with_news(merged.memory, incoming, history)
            if merged.rival and merged.rival.id not in self._after:
                self._add(merged.rival)
            if merged.overruled:
                self._overruled[memory_id] = merged.overruled

    def _add(self, memory: SharedMemory) -> None:
        if was_purged(self._call, memory):
            self._purged.add(memory.id)
        else:
            self._after[memory.id] = memory

    def _is_edited(self, memory: SharedMemory) -> bool:
        before = self._before.get(memory.id)
        return before is not None and (mark(before), added_fields(before)) != (
            mark(memory),
            added_fields(memory),
        )

    def _has_changed(self, memory: SharedMemory) -> bool:
        before, now = self._before.get(memory.id), self._call.memories.get(memory.id)
        return (before and mark(before)) != (now and mark(now))

    def _refuse_the_private(self) -> None:
        """One may have been kept on another machine, or since the backup that was restored."""
        if ids := [x for x in self._call.memories.column("id", (PRIVATE,)) if x in self._after]:
            raise RefusedError(
                "The file has memories that are still private here, so nothing was imported. "
                f"Run `memory capture keep {' '.join(ids[:20])}`, and then merge it."
            )

    def _refuse_if(self, is_outdated: Callable[[SharedMemory], bool]) -> None:
        for memory in self._touched:
            if is_outdated(memory):
                raise RefusedError(
                    f"The memory {memory.id} changed during the import, so nothing was imported. "
                    "Run the command again."
                )

    def _write_the_rest(self) -> None:
        call = self._call
        for memory in self._touched:
            lineage.keep_lineage(call, memory)
            if memory.id in self._before:
                call.memories.set_use(memory)
        for memory_id, version in self._overruled.items():
            if mark(version) not in map(mark, call.memories.versions(memory_id)):
                call.memories.add_version(version)
        for rival in self.added:
            if rival.split and rival.split.of in self._after:
                declare_conflict(call, self._after[rival.split.of], rival, rival.split.reason)
        for side in self._sides:
            receive_decisions(call, side.decisions, self._after, always=self._replacing)


def marks_replaced(call: Call, memory_id: str) -> list[str]:
    """The versions of a memory that the store held before an import replaced them."""
    return list(json.loads(call.meta.get(REPLACED + memory_id) or "[]"))


def _clear_store(call: Call) -> None:
    memories = lineage.local_memories(call)
    for memory in memories.values():
        marks = {*marks_replaced(call, memory.id), *memory.earlier, mark(memory)}
        call.meta.set(REPLACED + memory.id, json.dumps(sorted(marks)))
    call.verdicts.remove(content_hash(memory.content) for memory in memories.values())
    call.memories.delete(memories)
    call.written = None
    call.decisions.clear()
    call.meta.clear(LINEAGE)
    call.meta.clear(SYNCED)
