"""Saving or editing a memory: never twice, never over another, and with word of any clash."""

from typing import Any, Unpack

from uasek_vec.conflicts import backlog
from uasek_vec.conflicts.findings import check_saved
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.writing import prepare, put, revise, transact
from uasek_vec.errors import InvalidInputError, UasekError
from uasek_vec.records import (
    CORE_IMPORTANCE,
    TITLE_WORDS,
    Label,
    Labels,
    Memory,
    content_hash,
    count_words,
    derive_title,
    new_memory,
)
from uasek_vec.results import SaveResult
from uasek_vec.storage.snapshot import EPISODE_GAP_SECONDS
from uasek_vec.text.redaction import looks_secret


def save(call: Call, content: str, **labels: Unpack[Labels]) -> SaveResult:
    """Remember `content`. It is durable when this returns, and overwrites nothing.

    What a sub-agent saves becomes a candidate.
    """
    memory = new_memory({"content": content, **labels})
    if call.role == "sub":
        return _propose(call, memory)
    if not _already_remembered(call, memory):
        prepare(call, [memory])
    importance_given = labels.get("importance") is not None
    return transact(call, lambda: remember(call, memory, importance_given=importance_given))


def edit(
    call: Call, id: Label, *, content: str | None = None, **labels: Unpack[Labels]
) -> SaveResult:
    """Change the given fields. What the memory was stays in its history."""
    call.memories.find_to_change(id)  # So that a refusal creates no store.
    fields = {"content": content, **{name: labels.get(name) for name in Labels.__annotations__}}
    if not (given := {name: value for name, value in fields.items() if value is not None}):
        raise InvalidInputError(f"Nothing to change. Give one of: {', '.join(fields)}.")

    def change() -> SaveResult:
        before, title = call.memories.find_to_change(id), labels.get("title")
        is_derived = before.title == derive_title(before.content)
        follows = is_derived and content is not None if title is None else not title.strip()
        wanted = given | {"title": derive_title(content or before.content)} if follows else given
        after = revise(call, before.id, **wanted)
        changes = [name for name in fields if getattr(after, name) != getattr(before, name)]
        return SaveResult(memory=after, created=False, changes=changes)

    return transact(call, change)


def remember(call: Call, memory: Memory, *, importance_given: bool) -> SaveResult:
    """Inside `transact`: store `memory`; or, if its content is already there, strengthen that."""
    if existing := _already_remembered(call, memory):
        changes = _strengthening(existing, memory, importance_given)
        memory = revise(call, existing.id, **changes)
        return SaveResult(memory=memory, created=False, changes=list(changes))
    put(call, memory)
    return SaveResult(memory=memory, created=True)


def add_findings(call: Call, result: SaveResult) -> None:
    """What the user should know of a memory that has been committed, and so has not failed."""
    result.warnings += _advice(result.memory)
    if result.candidate or not result.memory.is_active:
        return
    try:
        with our_errors(call.engine):
            check_saved(call, result)
    except UasekError as error:
        call.notify(f"Conflicts were not checked. {error}")
    result.warnings += call.take_notices()
    backlog.take_turn(call)


def _propose(call: Call, memory: Memory) -> SaveResult:
    """Keep `memory` as a candidate, unless the same one is already waiting."""
    chosen = {"content", *Labels.__annotations__}
    with call.db.write():
        alike, proposal = (
            call.candidates.with_title(memory.title),
            memory.model_dump(include=chosen),
        )
        memory = next((m for m in alike if m.model_dump(include=chosen) == proposal), memory)
        call.candidates.add(memory)
    return SaveResult(memory=memory, created=False, candidate=True)


def _advice(memory: Memory) -> list[str]:
    warnings = []
    words = count_words(memory.title)
    is_all_of_it = count_words(memory.content[:200]) == words
    if words not in TITLE_WORDS and not is_all_of_it:
        warnings.append(f"A title is easiest to scan at 3 to 8 words; this one has {words}.")
    if len(memory.tags) < 2:
        warnings.append("Two tags or more, a domain and an object, make a memory easier to find.")
    if memory.store == "core" and memory.importance < CORE_IMPORTANCE:
        warnings.append(f"A core memory should have an importance of at least {CORE_IMPORTANCE}.")
    if looks_secret(memory.content) or looks_secret(memory.title):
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
    changes: dict[str, Any] = {}
    if new.importance > old.importance and (importance_given or new.store == "core"):
        changes["importance"] = new.importance
    if {tag.casefold() for tag in new.tags} - {tag.casefold() for tag in old.tags}:
        changes["tags"] = [*old.tags, *new.tags]
    if new.store in ("core", "vault") and new.store != old.store:
        changes["store"] = new.store
    return changes
