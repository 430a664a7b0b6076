"""What sub-agents save, waiting for the main agent."""

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, transact
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.memories.saving import remember, replace
from uasek_vec.records import DEFAULT_IMPORTANCE, Label, Memory
from uasek_vec.results import CandidateList, SaveResult


def waiting(call: Call) -> CandidateList:
    """Oldest first; then those for the personal store."""
    candidates = call.candidates.starting_with()
    replacing = {each.id: ids for each in candidates if (ids := call.candidates.replacing(each.id))}
    if personal := call.in_personal(waiting):
        candidates, replacing = candidates + personal.candidates, replacing | personal.replacing
    return CandidateList(candidates=candidates, replacing=replacing)


def accept(call: Call, id: Label) -> SaveResult:
    """Save it, under its sub-agent's source, with the checks of any save and what it replaces."""
    candidate = _find(call, id)
    prepare(call, [candidate])

    def change() -> SaveResult:
        older_ids = [
            each for each in call.candidates.replacing(candidate.id) if call.memories.get(each)
        ]
        memory = reject(call, candidate.id).changed(last_accessed_at=times.now())
        result = remember(call, memory, importance_given=memory.importance != DEFAULT_IMPORTANCE)
        replace(call, result, older_ids, by_agent=True)
        return result

    return transact(call, change)


def reject(call: Call, id: Label) -> Memory:
    """Discard it, and return what it was."""
    found = _find(call, id)
    with call.db.write():
        call.candidates.remove(_find(call, found.id).id)  # Unless it has just been settled.
    return found


def _find(call: Call, typed_id: str) -> Memory:
    matches = call.candidates.starting_with(typed_id)
    if not matches:
        raise NotFoundError(f"No candidate has the id {typed_id!r}. See `memory candidates`.")
    if len(matches) > 1:
        raise InvalidInputError(f"Several candidates' ids start with {typed_id!r}. Type more.")
    return matches[0]
