"""Saving a memory: never twice, never over another, and with word of any clash."""

from collections.abc import Sequence
from typing import Any, Unpack

from pydantic import StrictBool

from uasek_vec import limits, times
from uasek_vec.conflicts import backlog
from uasek_vec.conflicts.findings import declare_conflict
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.writing import archive, prepare, put, revise, transact
from uasek_vec.errors import InvalidInputError, NotFoundError, UasekError
from uasek_vec.memories.citations import note_cited_files
from uasek_vec.memories.surroundings import check_saved
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.records import (
    CORE_IMPORTANCE,
    TITLE_WORDS,
    USERS_OWN_STORES,
    IdInput,
    Labels,
    Memory,
    content_hash,
    count_words,
    listed_ids,
    new_memory,
)
from uasek_vec.results import SaveResult
from uasek_vec.storage.snapshot import EPISODE_GAP_SECONDS
from uasek_vec.text.passages import MOST_SITUATIONS, split_situations
from uasek_vec.text.redaction import looks_secret, redact_json


def save(
    call: Call,
    content: str,
    *,
    replaces: IdInput = None,
    by_agent: bool = False,
    personal: StrictBool | None = False,
    **labels: Unpack[Labels],
) -> SaveResult:
    """Remember `content`. It is durable when this returns, and overwrites nothing.

    What it `replaces` is archived in the same step. If it is saved `by_agent`, a core or vault
    memory is not: that becomes a conflict for the user. What a sub-agent saves becomes a candidate.
    What is `personal` goes to the user's personal store, and so holds in every project.
    """
    memory = new_memory({"content": content, **labels})
    older = [_to_replace(call, each) for each in listed_ids(replaces)]
    if call.role == "sub":
        return _propose(call, memory, older)
    if not _already_remembered(call, memory):
        prepare(call, [memory])

    def change() -> SaveResult:
        result = remember(call, memory, importance_given=labels.get("importance") is not None)
        replace(call, result, older, by_agent=by_agent)
        if (memory.store, result.memory.store) == ("core", "vault"):
            result.warnings.append("It is in the vault, and stays there. Edit it to move it.")
        if _new_situations(result.memory, memory):
            result.warnings.append("Its `when` has no room for more. Shorten it with an edit.")
        if kept := [k for k, v in memory.metadata.items() if result.memory.metadata.get(k) != v]:
            result.warnings.append(
                f"Its metadata for {', '.join(kept)} was kept. Edit to change it."
            )
        return result

    return transact(call, change)


def remember(call: Call, memory: Memory, *, importance_given: bool) -> SaveResult:
    """Inside `transact`: store `memory`; or, if its content is already there, strengthen that."""
    note_cited_files(call, [memory.content])
    if existing := _already_remembered(call, memory):
        changes = _strengthening(existing, memory, importance_given)
        memory = revise(call, existing.id, **changes)
        call.memories.set_stated(memory.id, times.to_microseconds(times.now()))
        return SaveResult(memory=memory, created=False, changes=list(changes))
    put(call, memory)
    return SaveResult(memory=memory, created=True)


def replace(call: Call, result: SaveResult, older_ids: Sequence[str], *, by_agent: bool) -> None:
    """Inside `transact`: archive these, and their copies, in favour of the one just saved."""
    memory = result.memory
    named = list(map(call.memories.find_to_change, older_ids))
    texts = {each.content for each in named if each.is_active} - {memory.content}
    copies = (
        copy for text in sorted(texts) for copy in call.memories.with_hash(content_hash(text))
    )
    for older in {each.id: each for each in [*named, *copies]}.values():
        if older.id == memory.id:
            result.warnings.append(f"{older.id} has this very text, so it was kept.")
        elif not older.is_active:
            heir = call.memories.heir_of(older)
            if heir is None or heir.id != memory.id:
                instead = f" {heir.id} has replaced it, and is still active." if heir else ""
                result.warnings.append(f"{older.id} was archived already.{instead}")
        elif by_agent and older.store in USERS_OWN_STORES:
            declare_conflict(call, older, memory, f"An agent would replace a {older.store} memory.")
            result.warnings.append(f"{older.id} is a {older.store} memory, so the user decides.")
        else:
            result.replaced.append(archive(call, older.id, f"Replaced by {memory.id}.", memory.id))


def add_findings(call: Call, result: SaveResult) -> None:
    """What the user should know of a memory that has been committed, and so has not failed."""
    result.warnings += _advice(result.memory) + vanished_notices(call)
    if result.candidate or not result.memory.is_active or result.memory.is_journal:
        return
    try:
        with our_errors(call.engine):
            check_saved(call, result)
    except UasekError as error:
        call.notify(f"Conflicts were not checked. {error}")
    result.warnings += call.take_notices()
    backlog.take_turn(call)


def _to_replace(call: Call, typed_id: str) -> str:
    try:
        return call.memories.find_to_change(typed_id).id
    except NotFoundError:
        if call.in_personal(lambda personal: personal.memories.get(typed_id)):
            raise InvalidInputError(
                f"{typed_id} is a personal memory. To replace it in every project, save with "
                "`personal`. For this project alone, leave out `replaces`."
            ) from None
        raise


def _propose(call: Call, memory: Memory, older_ids: list[str]) -> SaveResult:
    """Keep `memory` as a candidate, unless the same one is already waiting."""
    chosen = {"content", *Labels.__annotations__}
    with call.db.write():
        alike = call.candidates.with_title(memory.title)
        proposal = memory.model_dump(include=chosen)
        memory = next((m for m in alike if m.model_dump(include=chosen) == proposal), memory)
        earlier = call.candidates.replacing(memory.id)
        replacing = dict.fromkeys([*earlier, *older_ids])
        if memory in alike and len(replacing) > len(earlier):
            call.candidates.update(memory := memory.changed())  # It is another proposal now.
        call.candidates.add(memory)
        call.candidates.set_replacing(memory.id, list(replacing))
    return SaveResult(memory=memory, created=False, candidate=True)


def _advice(memory: Memory) -> list[str]:
    warnings = []
    words = count_words(memory.title)
    is_all_of_it = count_words(memory.content[:200]) == words
    if words not in TITLE_WORDS and not is_all_of_it:
        warnings.append(f"A title is easiest to scan at 3 to 8 words; this one has {words}.")
    if len(memory.tags) < 2:
        warnings.append("Two tags or more, a domain and an object, make a memory easier to find.")
    if len(split_situations(memory.when)) > MOST_SITUATIONS:
        warnings.append(f"Only the first {MOST_SITUATIONS} situations in `when` are searched.")
    if memory.store == "core" and memory.importance < CORE_IMPORTANCE:
        warnings.append(f"A core memory should have an importance of at least {CORE_IMPORTANCE}.")
    if looks_secret(memory.content) or redact_json([memory.title, memory.when, memory.metadata])[1]:
        warnings.append("This looks like it holds a secret. `memory purge` erases it for good.")
    return warnings


def _already_remembered(call: Call, new: Memory) -> Memory | None:
    same = call.memories.with_hash(content_hash(new.content))
    return next((old for old in same if not _happened_again(old, new)), None)


def _happened_again(old: Memory, new: Memory) -> bool:
    pause = abs((new.created_at - old.created_at).total_seconds())
    in_another_episode = old.source != new.source or pause > EPISODE_GAP_SECONDS
    return old.store == new.store == "episodic" and in_another_episode


def _strengthening(old: Memory, new: Memory, importance_given: bool) -> dict[str, Any]:
    """To save what was captured is to keep it."""
    changes = old.keeping()
    metadata = changes.get("metadata", old.metadata)
    if new.importance > old.importance and (importance_given or new.store == "core"):
        changes["importance"] = new.importance
    if {tag.casefold() for tag in new.tags} - {tag.casefold() for tag in old.tags}:
        changes["tags"] = [*old.tags, *new.tags]
    if new.store in USERS_OWN_STORES and old.store not in (new.store, "vault"):
        changes["store"] = new.store
    if added := _new_situations(old, new):
        both = "; ".join(filter(None, [old.when, *added]))
        if len(both) <= limits.WHEN_CHARACTERS:
            changes["when"] = both
    if new.metadata.keys() - metadata.keys():
        changes["metadata"] = {**metadata, **new.metadata, **metadata}
    return changes


def _new_situations(old: Memory, new: Memory) -> list[str]:
    return [each for each in split_situations(new.when) if each not in split_situations(old.when)]
