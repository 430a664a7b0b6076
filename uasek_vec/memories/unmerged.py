"""Noticing memories that have arrived in the project's context file, but not in this store."""

import hashlib
import json
from collections.abc import Iterable

from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import InvalidInputError
from uasek_vec.storage.context_file import COMPANION_FILE, CONTEXT_FILE, versions_on_file
from uasek_vec.storage.state_file import file_signature
from uasek_vec.text.redaction import looks_secret

PURGED = "purged:"
REPLACED = "replaced:"
"""Keys of the meta table, each followed by the id of a memory that the store once had."""

_CACHE = "waiting"


def waiting_notice(workspace: Workspace) -> str | None:
    """Runs with every search, so the file is read only when it has changed."""
    files = [file_signature(workspace.root / name) for name in (CONTEXT_FILE, COMPANION_FILE)]
    if files[0] is None:
        return None
    seen, ids = json.loads(workspace.db.meta(_CACHE) or "[null, []]")
    try:
        waiting = _never_had(workspace, ids) if seen == files else waiting_ids(workspace)
    except InvalidInputError as error:
        return f"{error} `uasek-vec doctor` says more."
    if [seen, ids] != [files, waiting]:
        workspace.db.try_write(lambda: workspace.db.set_meta(_CACHE, json.dumps([files, waiting])))
    return describe_waiting(workspace, len(waiting)) if waiting else None


def waiting_ids(workspace: Workspace) -> list[str]:
    versions = versions_on_file(workspace.root / CONTEXT_FILE)
    return _never_had(workspace, {memory_id for memory_id, _ in versions})


def describe_waiting(workspace: Workspace, count: int) -> str:
    option = " --merge-memories" if has_memories(workspace) else ""
    return (
        f"{count:,} {'memory is' if count == 1 else 'memories are'} waiting in "
        f"{CONTEXT_FILE.as_posix()}. Run `uasek-vec context import{option}`."
    )


def has_memories(workspace: Workspace) -> bool:
    return bool(workspace.db.value("SELECT 1 FROM memories WHERE kind = 'memory'"))


def _never_had(workspace: Workspace, ids: Iterable[str]) -> list[str]:
    sql = """SELECT j.value FROM json_each(?1) AS j
             WHERE NOT EXISTS (SELECT 1 FROM memories WHERE id = j.value)
             AND NOT EXISTS (SELECT 1 FROM meta WHERE key IN (?2 || j.value, ?3 || j.value))"""
    rows = workspace.db.execute(sql, [json.dumps(sorted(ids)), PURGED, REPLACED])
    unknown = [memory_id for (memory_id,) in rows]
    if any(each.startswith("redacted-") for each in unknown):
        return sorted(set(unknown) - aliases(workspace).keys())
    return unknown


def public_id(memory_id: str) -> str:
    """Ids must stay distinct in an export, so one that looks like a secret gets an alias."""
    if not looks_secret(memory_id):
        return memory_id
    return f"redacted-{hashlib.sha256(memory_id.encode()).hexdigest()[:12]}"


def aliases(workspace: Workspace) -> dict[str, str]:
    """The id behind each alias, for all the memories that the store has had."""
    sql = """SELECT id FROM memories UNION ALL
             SELECT substr(key, instr(key, ':') + 1) FROM meta WHERE key GLOB ? OR key GLOB ?"""
    ids = workspace.db.execute(sql, [PURGED + "*", REPLACED + "*"])
    return {public_id(each): each for (each,) in ids if looks_secret(each)}
