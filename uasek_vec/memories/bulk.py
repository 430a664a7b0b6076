"""Many memories at once: all or none, in bounded memory, and without keeping writers waiting.

Records are checked and embedded into the call's spool, and copied over in one transaction.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import SkipValidation

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.memories.citations import note_cited_files
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Memory, content_hash, new_memory
from uasek_vec.results import BulkResult
from uasek_vec.storage.filters import SHARED, Condition, Filter
from uasek_vec.storage.jobs import Job
from uasek_vec.storage.origins import Sighting
from uasek_vec.storage.spool import Incoming
from uasek_vec.storage.traces import was_erased
from uasek_vec.text.redaction import looks_secret, masks

_REPORT_EVERY = 512
_SECRETS_NAMED = 10


class Located(dict[str, Any]):
    """A memory's fields, with where they were read."""

    def __init__(self, where: str, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.where = where
        """For error messages."""
        self.sighting: Sighting | None = None
        self.is_replayed = False
        """Of a transcript, which must not bring back what was purged."""
        self.scope: object = None
        """Whose it is, if its file says."""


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
    if not isinstance(records, Iterable) or isinstance(records, str | Mapping):
        raise InvalidInputError("`records` should be a list, with a dict for each memory.")
    result = _spool_the_new(call, records, progress)
    if dry_run or not (result.added or result.already_there):
        return result
    if not result.added:
        call.db.try_write(lambda: _note_origins(call))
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
        _note_origins(call)
    result.warnings += call.update_index(progress)
    return result


def _spool_the_new(
    call: Call, records: Iterable[Mapping[str, Any]], progress: OnProgress
) -> BulkResult:
    result, secrets, purged = BulkResult(), list[str](), list[str]()
    seen, unseen = Counter[str](), Counter[str]()
    for number, given in enumerate(records, start=1):
        fields = given if isinstance(given, Located) else _located(given, f"Record {number}")
        record, earlier = checked(call, fields, fields.where)
        memory, sighting = record.memory, fields.sighting or Sighting("")
        if sighting.file or sighting.part is not None:
            call.spool.add_sighting(record, sighting)
        if earlier or _is_stored(call, record):
            result.already_there += 1
            if sighting.file and not earlier:
                seen[sighting.file] += _came_from(call, record, sighting.file)
        elif fields.is_replayed and was_erased(
            call.meta, [memory.content, memory.content[sighting.heading_length :]]
        ):
            purged.append(record.place)
        else:
            call.spool.add_record(record)
            result.added += 1
            unseen[sighting.file] += 1
            if len(secrets) < _SECRETS_NAMED and looks_secret(memory.content):
                secrets.append(memory.id if record.has_id else record.place)
        if number % _REPORT_EVERY == 0:
            progress("Reading", number, None)
    result.warnings += [*secrets_warning(secrets), *purged_warning(purged)]
    result.warnings += _changed_warning(call, seen, unseen)
    return result


def checked(call: Call, fields: Mapping[str, Any], place: str) -> tuple[Incoming, Incoming | None]:
    """The record, and any earlier one in the spool that it repeats."""
    try:
        memory = new_memory(fields)
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}: {error} Nothing was saved.") from None
    is_event = memory.store == "episodic" and fields.get("created_at") is not None
    event_time = times.to_microseconds(memory.created_at) if is_event else None
    record = Incoming(memory, fields.get("id") is not None, event_time, place)
    earlier = call.spool.record_like(record)
    if earlier and earlier.memory.content != memory.content:
        raise InvalidInputError(
            f"{place}: the id {memory.id!r} has other text at {earlier.place}. "
            "Give each its own id. Nothing was saved."
        )
    return record, earlier


def stored_as(call: Call, record: Incoming, among: Filter = ()) -> Memory | None:
    """Archived memories count, so that importing again does not bring them back."""
    if record.has_id:
        return call.memories.get(record.memory.id)
    among += () if record.memory.private else (SHARED,)
    same_text = (*among, Condition("content_hash", "=", content_hash(record.memory.content)))
    # Not a condition, or SQLite would go through every memory of that date.
    moments = call.memories.column("created_at", same_text)
    ids = call.memories.column("id", same_text) if moments else []
    same = [each for each, at in zip(ids, moments, strict=False) if record.event_time in (None, at)]
    return call.memories.get(same[-1]) if same else None


def is_users_own(call: Call, stored: Memory, record: Incoming) -> bool:
    """Saved by hand in the same words as a line, and so not the file's to edit or archive."""
    is_from_elsewhere = not record.has_id and stored.source != record.memory.source
    return is_from_elsewhere and not call.origins.of([stored.id])


def secrets_warning(places: list[str]) -> list[str]:
    named = ", ".join(places[:_SECRETS_NAMED])
    advice = "`memory purge` erases a memory for good."
    return [f"Text that looks like a secret is in: {named}. {advice}"] if places else []


def purged_warning(places: list[str]) -> list[str]:
    count = f"{len(places):,}"
    return [f"Text that was purged is left out: {count} (first: {places[0]})."] if places else []


def _came_from(call: Call, record: Incoming, file: str) -> bool:
    """Where no file is on record, as in the first release, its source tells."""
    if (stored := stored_as(call, record)) is None:
        return False
    files = [origin.file for origin in call.origins.of([stored.id])]
    return file in files if files else stored.source == record.memory.source


def _changed_warning(call: Call, seen: Counter[str], unseen: Counter[str]) -> list[str]:
    """By file, how many of its lines the store has, and how many it has not."""
    changed = [
        file
        for file in filter(None, {**seen, **unseen})
        if call.origins.active_in(file) > seen[file]
        or (unseen[file] and (seen[file] or call.origins.active_in(file)))
    ]
    advice = "An import only adds. `memory import --sync` edits and archives memories to match."
    return [f"Changed since it was imported: {', '.join(changed[:5])}. {advice}"] if changed else []


def _located(fields: object, place: str) -> Located:
    if not isinstance(fields, Mapping):
        raise InvalidInputError(f"{place}: expected a dict of a memory's fields.")
    return Located(place, fields)


def _note_origins(call: Call) -> None:
    now = times.to_microseconds(times.now())
    for record, sighting in call.spool.sightings():
        if (memory := stored_as(call, record)) and not is_users_own(call, memory, record):
            call.origins.put(sighting.origin_of(memory, now))
            note_cited_files(call, [memory.content])


def _is_stored(call: Call, record: Incoming, among: Filter = ()) -> bool:
    stored = stored_as(call, record, among)
    if stored and not _is_same(stored, record.memory):
        raise RefusedError(
            f"{record.place}: the id {stored.id!r} is already here with other text, so nothing was "
            "saved. To keep both, import with --id-prefix; to follow the file, with --sync."
        )
    return stored is not None


def _is_same(stored: Memory, given: Memory) -> bool:
    is_redacted_copy = stored.updated_at == given.updated_at and masks(
        given.content, stored.content
    )
    return stored.content == given.content or is_redacted_copy
