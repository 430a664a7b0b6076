"""What sub-agents save, waiting for the main agent."""

from uasek_vec import times
from uasek_vec.engine.workspace import Operations, Workspace, operation
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.memories.saving import advice, remember
from uasek_vec.records import DEFAULT_IMPORTANCE, Label, Memory
from uasek_vec.results import CandidateList, SaveResult


def propose(workspace: Workspace, memory: Memory) -> SaveResult:
    """Keep `memory` as a candidate, unless the same one is already waiting."""
    with workspace.db.write():
        alike = _select(workspace, "json_extract(record, '$.title') = ?", memory.title)
        same = (each for each in alike if _proposal(each) == _proposal(memory))
        memory = next(same, memory)
        row = [memory.id, memory.model_dump_json()]
        workspace.db.execute("INSERT OR IGNORE INTO candidates VALUES (?, ?)", row)
    return SaveResult(memory=memory, created=False, candidate=True, warnings=advice(memory))


def waiting(workspace: Workspace) -> list[Memory]:
    return _select(workspace, "true")


def _select(workspace: Workspace, condition: str, *values: str) -> list[Memory]:
    sql = f"SELECT record FROM candidates WHERE {condition} ORDER BY rowid"
    rows = workspace.db.execute(sql, values)
    return [Memory.model_validate_json(record) for (record,) in rows]


def _proposal(memory: Memory) -> dict[str, object]:
    return memory.model_dump(include={"content", "title", "tags", "store", "source", "importance"})


class Candidates(Operations):
    """`MemoryStore.candidates`."""

    @operation(writes=False)
    def list(self) -> CandidateList:
        """Oldest first."""
        return CandidateList(candidates=waiting(self._workspace))

    @operation(writes=True)
    def accept(self, id: Label) -> SaveResult:
        """Save it, under its sub-agent's source, with the checks of any save."""
        candidate = self._find(id)
        with self._workspace.db.write():
            self._remove(candidate)
            memory = candidate.changed(last_accessed_at=times.now())
            chosen = memory.importance != DEFAULT_IMPORTANCE
            return remember(self._workspace, memory, importance_given=chosen)

    @operation(writes=True)
    def reject(self, id: Label) -> Memory:
        """Discard it, and return what it was."""
        candidate = self._find(id)
        with self._workspace.db.write():
            self._remove(candidate)
        return candidate

    def _find(self, typed_id: str) -> Memory:
        matches = _select(self._workspace, "instr(id, ?) = 1", typed_id)
        if not matches:
            raise NotFoundError(f"No candidate has the id {typed_id!r}. See `memory candidates`.")
        if len(matches) > 1:
            raise InvalidInputError(f"Several candidates' ids start with {typed_id!r}. Type more.")
        return matches[0]

    def _remove(self, candidate: Memory) -> None:
        sql = "DELETE FROM candidates WHERE id = ?"
        if not self._workspace.db.execute(sql, [candidate.id]).rowcount:
            raise NotFoundError(f"The candidate {candidate.id} has just been settled elsewhere.")
