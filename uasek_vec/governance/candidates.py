"""What sub-agents save, waiting for the main agent."""

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.unchanged import changed_error, named, require_unchanged
from uasek_vec.engine.writing import prepare, transact
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.memories.saving import remember, replace
from uasek_vec.records import DEFAULT_IMPORTANCE, IdInput, Label, Memory, listed_ids
from uasek_vec.results import CandidateList, SaveResult
from uasek_vec.storage.meta import PURGED
from uasek_vec.versions import Version, moments_in, version_of


def waiting(call: Call) -> CandidateList:
    """Oldest first; then those for the personal store."""
    with call.db.read():
        found = CandidateList(candidates=call.candidates.starting_with())
        for each in found.candidates:
            if ids := call.candidates.replacing(each.id):
                found.replacing[each.id] = ids
                found.versions[each.id] = whole_version(call, each)
    if personal := call.in_personal(waiting):
        found.candidates += personal.candidates
        found.replacing |= personal.replacing
        found.versions |= personal.versions
    return found


def accept(call: Call, id: Label, *, if_version: Version | None = None) -> SaveResult:
    """Save it, under its sub-agent's source, with the checks of any save and what it replaces."""
    candidate = _find(call, id, if_version)
    prepare(call, [candidate])

    def change() -> SaveResult:
        older_ids = [each.id for each in to_be_replaced(call, candidate)]
        taken = reject(call, candidate.id, if_version=if_version)
        memory = taken.changed(last_accessed_at=times.now())
        result = remember(call, memory, importance_given=memory.importance != DEFAULT_IMPORTANCE)
        replace(call, result, older_ids, by_agent=True)
        return result

    return transact(call, change)


def reject(call: Call, id: Label, *, if_version: Version | None = None) -> Memory:
    """Discard it, and return what it was."""
    found = _find(call, id, if_version)
    with call.db.write():
        found = _find(call, found.id, if_version)  # Unless it has just been settled.
        if if_version is not None:
            _require_as_seen(call, found, if_version)
        call.candidates.remove(found.id)
    return found


def put_back(call: Call, candidate: Memory, replacing: IdInput = None) -> Memory:
    """Have one that was rejected wait again. The store kept nothing of it, so it is given whole."""
    if candidate.kind != "memory" or candidate.private or not candidate.is_active:
        raise InvalidInputError("That was no candidate. Give what the rejection returned.")
    with call.db.write():
        if call.memories.get(candidate.id) or call.meta.get(PURGED + candidate.id) is not None:
            raise changed_error(f"{named(candidate)} has been accepted meanwhile.")
        call.candidates.add(candidate)
        call.candidates.set_replacing(candidate.id, listed_ids(replacing))
    return candidate


def to_be_replaced(call: Call, candidate: Memory) -> list[Memory]:
    return list(filter(None, map(call.memories.get, call.candidates.replacing(candidate.id))))


def whole_version(call: Call, candidate: Memory) -> str:
    return version_of(each.updated_at for each in [candidate, *to_be_replaced(call, candidate)])


def _require_as_seen(call: Call, candidate: Memory, version: Version) -> None:
    """Its own `updated_at` vouches for it alone, and not for what it would replace."""
    seen, older = moments_in(version), to_be_replaced(call, candidate)
    if candidate.updated_at not in seen or len(seen) not in (1, 1 + len(older)):
        news = f"{named(candidate)} is not the proposal that it was."
        raise changed_error(news, whole_version(call, candidate))
    if len(seen) > 1:
        require_unchanged(call, [candidate, *older], version)


def _find(call: Call, typed_id: str, version: Version | None) -> Memory:
    matches = call.candidates.starting_with(typed_id)
    if not matches and version is not None and (accepted := call.memories.get(typed_id)):
        raise changed_error(f"{named(accepted)} has been accepted meanwhile.")
    if not matches:
        raise NotFoundError(f"No candidate has the id {typed_id!r}. See `memory candidates`.")
    if len(matches) > 1:
        raise InvalidInputError(f"Several candidates' ids start with {typed_id!r}. Type more.")
    return matches[0]
