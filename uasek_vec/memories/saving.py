"""Saving one memory: never twice, never over another, and with word of what it clashes with."""

from typing import Any

from uasek_vec.conflicts import check_saved
from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import Prepared, revise
from uasek_vec.records import CORE_IMPORTANCE, TITLE_WORDS, Memory, content_hash, count_words
from uasek_vec.results import SaveResult
from uasek_vec.storage.catalog import EPISODE_GAP_SECONDS
from uasek_vec.text.redaction import looks_secret


def remember(workspace: Workspace, memory: Memory, *, importance_given: bool) -> SaveResult:
    """Store `memory`; or, if its content is already there, strengthen that one."""
    prepared = Prepared(workspace, memory)
    with workspace.db.write():
        if existing := _already_remembered(workspace, memory):
            changes = _strengthening(existing, memory, importance_given)
            memory = revise(workspace, existing.id, **changes)
        else:
            changes = {}
            prepared.insert()
    result = SaveResult(memory=memory, created=not existing, changes=list(changes))
    return with_findings(workspace, result)


def with_findings(workspace: Workspace, result: SaveResult) -> SaveResult:
    """Add what the user should know of a memory that has just been written."""
    result.warnings += advice(result.memory)
    check_saved(workspace, result)
    result.warnings += workspace.take_notices()
    return result


def advice(memory: Memory) -> list[str]:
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


def _already_remembered(workspace: Workspace, new: Memory) -> Memory | None:
    same = workspace.memories.with_hash(content_hash(new.content))
    return next((old for old in same if old.is_active and not _happened_again(old, new)), None)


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
