"""Noticing memories that have arrived in the project's context file, but not in this store."""

import hashlib
import json
from collections.abc import Iterable

from uasek_vec.engine.call import Call
from uasek_vec.errors import InvalidInputError
from uasek_vec.files import file_signature
from uasek_vec.storage.context_file import COMPANION_FILE, CONTEXT_FILE, versions_on_file
from uasek_vec.storage.filters import SHARED
from uasek_vec.storage.meta import PURGED, REPLACED, UNMERGED
from uasek_vec.text.redaction import looks_secret


def waiting_notice(call: Call) -> str | None:
    """Runs with every search, so the file is read only when it has changed."""
    if call.place.kind != "project" or not call.sees_files:
        return None
    key = UNMERGED + call.place.worktree
    files = [file_signature(call.root / name) for name in (CONTEXT_FILE, COMPANION_FILE)]
    if files[0] is None:
        return None
    seen, ids = json.loads(call.meta.get(key) or "[null, []]")
    try:
        waiting = _never_had(call, ids) if seen == files else waiting_ids(call)
    except InvalidInputError as error:
        return f"{error} `uasek-vec doctor` says more."
    if [seen, ids] != [files, waiting]:
        call.db.try_write(lambda: call.meta.set(key, json.dumps([files, waiting])))
    return describe_waiting(call, len(waiting)) if waiting else None


def waiting_ids(call: Call) -> list[str]:
    versions = versions_on_file(call.root / CONTEXT_FILE)
    return _never_had(call, {memory_id for memory_id, _ in versions})


def describe_waiting(call: Call, count: int) -> str:
    option = " --merge-memories" if call.memories.has_any((SHARED,)) else ""
    return (
        f"{count:,} {'memory is' if count == 1 else 'memories are'} waiting in "
        f"{CONTEXT_FILE.as_posix()}. Run `uasek-vec context import{option}`."
    )


def _never_had(call: Call, ids: Iterable[str]) -> list[str]:
    absent = call.memories.absent(ids)
    unknown = sorted(absent and absent.difference(*map(call.meta.family, (PURGED, REPLACED))))
    if any(each.startswith("redacted-") for each in unknown):
        return sorted(set(unknown) - aliases(call).keys())
    return unknown


def shared_id(memory_id: str) -> str:
    """Ids must stay distinct in an export, so one that looks like a secret gets an alias."""
    if not looks_secret(memory_id):
        return memory_id
    return f"redacted-{hashlib.sha256(memory_id.encode()).hexdigest()[:12]}"


def aliases(call: Call) -> dict[str, str]:
    """The id behind each alias, for all the memories that the store has had."""
    ids = [*call.memories.column("id"), *call.meta.family(PURGED), *call.meta.family(REPLACED)]
    return {shared_id(each): each for each in ids if looks_secret(each)}
