"""Taking a context file's memories into the store: planned first, then written all at once."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from uasek_vec import times
from uasek_vec.conflicts import declare_conflict, forget_verdicts
from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import Prepared
from uasek_vec.errors import RefusedError
from uasek_vec.memories.bulk import new_batch
from uasek_vec.memories.project_items import drop_project_items
from uasek_vec.memories.unmerged import PURGED, REPLACED, aliases
from uasek_vec.progress import OnProgress
from uasek_vec.project import lineage
from uasek_vec.project.decisions import receive_decisions
from uasek_vec.project.exchange import Contents
from uasek_vec.project.lineage import SharedMemory, mark
from uasek_vec.project.merging import merge
from uasek_vec.records import Memory


class Plan:
    """What the store will hold. With `replacing`, that is only what comes in."""

    def __init__(self, workspace: Workspace, sides: list[Contents], *, replacing: bool) -> None:
        self._workspace, self._sides, self._replacing = workspace, sides, replacing
        self._overruled: dict[str, SharedMemory] = {}
        self._purged: set[str] = set()
        with workspace.db.read():
            self._local = lineage.local_memories(workspace)
            self._before = {} if replacing else self._local
            self._after = dict(self._before)
            real_ids = aliases(workspace)
            for side in sides:
                for memory in side.memories:
                    self._take(lineage.with_ids(memory, real_ids))
        self._touched = [m for m in self._after.values() if m != self._before.get(m.id)]
        self.added = [memory for memory in self._touched if memory.id not in self._before]
        self.updated = [memory for memory in self._touched if self._is_edited(memory)]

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
        return [f"{case}: {', '.join(ids[:20])}." for case, ids in cases.items() if ids]

    @contextmanager
    def embedded(self, progress: OnProgress) -> Iterator[Callable[[], None]]:
        """Does the slow work, and gives the function to call inside a write transaction."""
        workspace = self._workspace
        with new_batch(workspace, replacing=True) as batch:
            batch.add(each.model_dump(include={*Memory.model_fields}) for each in self.added)
            if self.added:
                batch.embed(workspace.embedder(), progress)
            edits = [Prepared(workspace, memory) for memory in self.updated]

            def write() -> None:
                if self._replacing:
                    _clear_store(workspace)
                if any(workspace.memories.get(memory.id) for memory in self.added):
                    drop_project_items(workspace)  # One of them has a new memory's id.
                self._check_unchanged()
                batch.write(progress)
                for edit in edits:
                    edit.update()
                self._write_the_rest()

            yield write

    def _take(self, incoming: SharedMemory) -> None:
        workspace, memory_id = self._workspace, incoming.id
        if (local := self._after.get(memory_id)) is None:
            if memory_id in self._local:
                incoming = lineage.unredacted(incoming, self._local[memory_id])
            self._add(incoming)
        elif incoming != local:
            stored = self._before.get(memory_id, local)
            merged = merge(local, incoming, [*workspace.memories.versions(memory_id), stored])
            self._after[memory_id] = merged.memory
            if merged.rival and merged.rival.id not in self._after:
                self._add(merged.rival)
            if merged.overruled:
                self._overruled[memory_id] = merged.overruled

    def _add(self, memory: SharedMemory) -> None:
        if memory.id not in self._local and self._workspace.db.meta(PURGED + memory.id) is not None:
            self._purged.add(memory.id)
        else:
            self._after[memory.id] = memory

    def _is_edited(self, memory: SharedMemory) -> bool:
        before = self._before.get(memory.id)
        return before is not None and mark(before) != mark(memory)

    def _check_unchanged(self) -> None:
        for memory in self._touched:
            before, now = self._before.get(memory.id), self._workspace.memories.get(memory.id)
            if (before and mark(before)) != (now and mark(now)):
                raise RefusedError(
                    f"The memory {memory.id} changed during the import, so nothing was imported. "
                    "Run the command again."
                )

    def _write_the_rest(self) -> None:
        workspace = self._workspace
        use = "UPDATE memories SET access_count = ?, last_accessed_at = ? WHERE id = ?"
        for memory in self._touched:
            lineage.keep_lineage(workspace, memory)
            if memory.id in self._before:
                last_used = times.to_microseconds(memory.last_accessed_at)
                workspace.db.execute(use, [memory.access_count, last_used, memory.id])
        for memory_id, version in self._overruled.items():
            if mark(version) not in map(mark, workspace.memories.versions(memory_id)):
                # Through the table and out again, which leaves it in the history.
                workspace.memories.update(version)
                workspace.memories.update(self._after[memory_id])
        for rival in self.added:
            if rival.split and rival.split.of in self._after:
                declare_conflict(workspace, rival.split.of, rival.id, rival.split.reason)
        for side in self._sides:
            receive_decisions(workspace, side.decisions, self._after, always=self._replacing)


def marks_replaced(workspace: Workspace, memory_id: str) -> list[str]:
    """The versions of a memory that the store held before an import replaced them."""
    return list(json.loads(workspace.db.meta(REPLACED + memory_id) or "[]"))


def _clear_store(workspace: Workspace) -> None:
    memories = lineage.local_memories(workspace)
    for memory in memories.values():
        marks = {*marks_replaced(workspace, memory.id), *memory.earlier, mark(memory)}
        workspace.db.set_meta(REPLACED + memory.id, json.dumps(sorted(marks)))
    forget_verdicts(workspace, [memory.content for memory in memories.values()])
    workspace.memories.delete(memories)
    workspace.decisions.clear()
    lineage.clear_lineages(workspace)
