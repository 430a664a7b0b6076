"""`context export`: the context file, any companions that it needs, and the handoff."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from uasek_vec import times
from uasek_vec.conflicts.findings import known
from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.files import write_text
from uasek_vec.memories.unmerged import aliases
from uasek_vec.project import exchange
from uasek_vec.project.additions import addition_of
from uasek_vec.project.decisions import note_as_seen, shared_decisions
from uasek_vec.project.documents import inside
from uasek_vec.project.handoff import HANDOFF_FILE, handoff_text
from uasek_vec.project.lineage import SharedMemory, local_memories, redacted
from uasek_vec.project.providers import adapter_file, adapter_text, contract_for
from uasek_vec.project.receiving import marks_replaced
from uasek_vec.project.setup import adopt
from uasek_vec.project.state import (
    ProjectState,
    Provider,
    State,
    changing_state,
    load_state,
    new_state,
)
from uasek_vec.records import Label
from uasek_vec.storage.context_file import (
    ADDITIONS_FILE,
    COMPANION_FILE,
    CONTEXT_FILE,
    is_memories_entry,
    versions_on_file,
)
from uasek_vec.storage.meta import PURGED
from uasek_vec.text.redaction import redact_json

_MERGE = "`uasek-vec context import --merge-memories`"


class ContextExport(BaseModel):
    path: str
    format: str = exchange.FORMAT
    format_version: int = exchange.FORMAT_VERSION
    state_sha256: str
    dry_run: bool
    memories: int
    companion: str | None
    """The file that holds the memories, if they did not fit. It must travel with the other."""
    handoff: str
    adapter: str | None
    provider: Provider
    redactions: int
    redacted_memories: list[str]
    warnings: list[str]


def export(call: Call, *, dry_run: bool = False) -> ContextExport:
    """Write the context file and the handoff, with known secrets redacted."""
    if not dry_run:
        return _publish_as_it_is(call, adapter=False)
    exists = call.state_file.path.exists()
    state = load_state(call, dry_run=True) if exists else new_state(call.root.name)
    return _publish(call, state, adapter=False, dry_run=True)


def handoff(call: Call) -> ContextExport:
    """Export, and write the instructions for the current provider."""
    return _publish_as_it_is(call, adapter=True)


def switch_provider(call: Call, provider: str, mode: Label = "assistant") -> ContextExport:
    """Record the provider, and hand off to it. No application or credential is touched."""
    contract_for(call.root, provider)
    adopt(call)
    with changing_state(call) as state:
        state.provider.name, state.provider.mode = provider.lower(), mode
        state.record(f"provider switched to {state.provider.name}")
        return _publish(call, state, adapter=True)


def _publish_as_it_is(call: Call, *, adapter: bool) -> ContextExport:
    adopt(call)
    load_state(call)  # So that a refusal does not create a store.
    with call.db.write():
        return _publish(call, load_state(call), adapter=adapter)


def _publish(
    call: Call, state: ProjectState, *, adapter: bool, dry_run: bool = False
) -> ContextExport:
    """Unless it is a dry run, the caller holds the write lock. A refusal writes nothing."""
    root = call.root
    with call.db.read(), call.db.without_private():
        local = local_memories(call)
        _refuse_to_overwrite(call, root / CONTEXT_FILE, local)
        _refuse_to_overwrite(call, root / COMPANION_FILE, local)
        decisions = shared_decisions(call, local)
        sides = ([memory.id for memory in each.memories] for each in known(call).conflicts)
        earlier = {each: call.memories.versions(each) for each in call.memories.edited_ids()}
        conflicts = [ids for ids in sides if local.keys() >= set(ids)]
    facts, in_state = redact_json(state.facts())
    shared = {memory.id: redacted(memory) for memory in local.values()}
    memories = [memory for memory, _ in shared.values()]
    additions = (addition_of(each, earlier.get(id, [])) for id, (each, _) in shared.items())
    rendered = exchange.render(facts, memories, decisions, list(filter(None, additions)))
    pairs = [[shared[memory_id][0] for memory_id in pair] for pair in conflicts]

    # Companions are first, so that a context file never names one that was not written.
    texts = rendered.companions | {CONTEXT_FILE: rendered.text}
    texts[HANDOFF_FILE] = handoff_text(State.model_validate(facts), memories, pairs)
    instructions = adapter_file(state.provider.name) if adapter else None
    if instructions:
        texts[instructions] = adapter_text(root, state.provider)
    files = {inside(root, name): text for name, text in texts.items()}
    if not dry_run:
        for path, text in files.items():
            write_text(path, text)
        for unused in {COMPANION_FILE, ADDITIONS_FILE} - texts.keys():
            (root / unused).unlink(missing_ok=True)
        note_as_seen(call, decisions)

    def written(name: Path | None) -> str | None:
        return str(root / name) if name and name in texts else None

    return ContextExport(
        path=str(root / CONTEXT_FILE),
        state_sha256=rendered.state_sha256,
        dry_run=dry_run,
        memories=len(memories),
        companion=written(COMPANION_FILE),
        handoff=str(root / HANDOFF_FILE),
        adapter=written(instructions),
        provider=state.provider,
        redactions=in_state + sum(count for _, count in shared.values()),
        redacted_memories=[memory.id for memory, count in shared.values() if count],
        warnings=_left_behind(state, {memory.id for memory in memories})
        + [f"Copy {ADDITIONS_FILE} with it: it has `when` and metadata."]
        * (ADDITIONS_FILE in texts),
    )


def _refuse_to_overwrite(call: Call, path: Path, local: dict[str, SharedMemory]) -> None:
    real_ids = aliases(call)
    try:
        on_file = versions_on_file(path)
    except InvalidInputError as error:
        raise RefusedError(
            f"{error} It was left as it is. Take any good version of it with {_MERGE}, then move "
            "it away and export again."
        ) from None
    versions = ((real_ids.get(memory_id, memory_id), when) for memory_id, when in on_file)
    unseen = {
        memory_id
        for memory_id, when in versions
        if not _has_had(call, local.get(memory_id), memory_id, when)
    }
    if unseen:
        raise RefusedError(
            f"{path} holds memories, or changes to them, that this store has never had "
            f"({len(unseen):,}), so it was not overwritten. Run {_MERGE} first; or, if you do "
            "not want them, move the file away."
        )


def _has_had(call: Call, memory: SharedMemory | None, memory_id: str, when: str) -> bool:
    """Whether the store has had the version of a memory that is dated `when`."""
    try:
        moment = times.to_utc(datetime.fromisoformat(when))
    except ValueError:
        return memory is not None
    if memory and memory.updated_at == moment:
        return True
    marks = [*(memory.earlier if memory else ()), *marks_replaced(call, memory_id)]
    is_known = any(mark.startswith(f"{times.to_microseconds(moment)}:") for mark in marks)
    return is_known or call.meta.get(PURGED + memory_id) is not None


def _left_behind(state: State, exported: set[str]) -> list[str]:
    """UASEK copies our entry into its own state.json, which a team may share."""
    for entry in filter(is_memories_entry, state.audits):
        memories = entry.get("memories")
        held = memories if isinstance(memories, list) else []
        if any(isinstance(each, dict) and str(each.get("id")) not in exported for each in held):
            return [
                "The `audits` of state.json hold memories that are not in this store, and were "
                f"not exported. Take them from the file that UASEK exports, with {_MERGE}."
            ]
    return []
