"""Many memories at once: all or none, in bounded memory, and without keeping writers waiting.

Records are checked and embedded into the call's spool, and copied over in one transaction.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import SkipValidation

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import content_hash, new_memory
from uasek_vec.results import BulkResult
from uasek_vec.storage.filters import Condition, Filter
from uasek_vec.storage.jobs import Job
from uasek_vec.storage.spool import Incoming
from uasek_vec.text.redaction import looks_secret

_REPORT_EVERY = 512
_SECRETS_NAMED = 10


class Located(dict[str, Any]):
    """A memory's fields, with where they were read, for error messages."""

    def __init__(self, where: str, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.where = where


def save_many(
    call: Call,
    records: SkipValidation[Iterable[Mapping[str, Any]]],
    *,
    dry_run: bool = False,
    progress: OnProgress = silent,
) -> BulkResult:
    """Save all of `records`, or none. Each is a dict of a memory's fields; ids are kept.

    They are checked for conflicts afterwards, in the background.
    """
    result = _spool_the_new(call, records, progress)
    if dry_run or not result.added:
        return result
    prepare(call, (record.memory for record in call.spool.records()), progress, result.added)
    with call.db.write():
        last_before = call.memories.last_seq()
        for done, record in enumerate(call.spool.records()):
            # Others may have written in the meantime.
            if _is_stored(call, record, (Condition("seq", "<=", last_before),)):
                result.added -= 1
                result.already_there += 1
            else:
                put(call, record.memory)
            if done % _REPORT_EVERY == 0:
                progress("Storing", done, result.added)
        call.jobs.add(Job(last_before, call.memories.last_seq()))
    result.warnings += call.update_index(progress)
    return result


def _spool_the_new(
    call: Call, records: Iterable[Mapping[str, Any]], progress: OnProgress
) -> BulkResult:
    result, secrets = BulkResult(), list[str]()
    for number, fields in enumerate(records, start=1):
        place = fields.where if isinstance(fields, Located) else f"Record {number}"
        record = _checked(fields, place)
        memory, earlier = record.memory, call.spool.record_like(record)
        if earlier and earlier.memory.content != memory.content:
            raise InvalidInputError(
                f"{place}: the id {memory.id!r} has other text at {earlier.place}. "
                "Give each its own id. Nothing was saved."
            )
        if earlier or _is_stored(call, record):
            result.already_there += 1
        else:
            call.spool.add_record(record)
            result.added += 1
            if len(secrets) < _SECRETS_NAMED and looks_secret(memory.content):
                secrets.append(memory.id if record.has_id else place)
        if number % _REPORT_EVERY == 0:
            progress("Reading", number, None)
    if secrets:
        result.warnings.append(
            f"Text that looks like a secret is in: {', '.join(secrets)}. "
            "`memory purge` erases a memory for good."
        )
    return result


def _checked(fields: Mapping[str, Any], place: str) -> Incoming:
    if not isinstance(fields, Mapping):
        raise InvalidInputError(f"{place}: expected a dict of a memory's fields.")
    try:
        memory = new_memory(fields)
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}: {error} Nothing was saved.") from None
    is_event = memory.store == "episodic" and fields.get("created_at") is not None
    event_time = times.to_microseconds(memory.created_at) if is_event else None
    return Incoming(memory, fields.get("id") is not None, event_time, place)


def _is_stored(call: Call, record: Incoming, among: Filter = ()) -> bool:
    """Archived memories count, so that importing again does not bring them back."""
    memory = record.memory
    if not record.has_id:
        same_text = (*among, Condition("content_hash", "=", content_hash(memory.content)))
        # Not a condition, or SQLite would go through every memory of that date.
        moments = call.memories.column("created_at", same_text)
        return bool(moments) if record.event_time is None else record.event_time in moments
    stored = call.memories.get(memory.id)
    if stored and stored.content != memory.content:
        raise RefusedError(
            f"{record.place}: the id {memory.id!r} is already here with other text, so nothing was "
            "saved. To keep both, import with --id-prefix."
        )
    return stored is not None
