"""The store's end of an import and an export, whose files may be on another machine."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Protocol, Self

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from uasek_vec import limits, times
from uasek_vec.engine.call import Call
from uasek_vec.engine.operations import Group, operation
from uasek_vec.memories.bulk import Located, save_many
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Memory
from uasek_vec.results import BulkResult
from uasek_vec.storage.origins import Sighting
from uasek_vec.transfer.reading import Changes
from uasek_vec.transfer.recutting import Recut, as_stored, earlier_forms
from uasek_vec.transfer.syncing import SyncedFile, sync

_FileName = Annotated[str, Field(max_length=limits.PATH_CHARACTERS)]


class Arrival(BaseModel):
    """A memory's fields, with where they were read."""

    fields: dict[str, Any]
    where: str = "A record"
    file: _FileName = ""
    heading_length: Annotated[int, Field(ge=0, le=limits.CONTENT_BYTES)] = 0
    part: _FileName | None = None
    is_replayed: bool = False


class RecutArrival(Arrival):
    earlier: list[Arrival] = []
    """What an earlier release made of the same lines."""


class Arrived(BulkResult):
    synced: Changes | None = None


class Everything(BaseModel):
    memories: list[Memory]


class Elsewhere(Protocol):
    """A store on a server."""

    root: Path
    scope: str | None

    def scoped(self, name: str) -> Self: ...

    def export(self) -> Iterable[Memory]: ...

    def receive(
        self, records: Iterable[Located], files: Mapping[str, SyncedFile] | None, dry_run: bool
    ) -> Arrived: ...


def take_in(
    call: Call,
    records: Iterable[Located],
    files: Mapping[str, SyncedFile] | None,
    dry_run: bool,
    progress: OnProgress = silent,
) -> Arrived:
    """With `files`, which may be filled as the records are read, the store follows those."""
    records = as_stored(call, records)
    if files is None:
        return Arrived(**dict(save_many(call, records, dry_run=dry_run, progress=progress)))
    saved, changes = sync(call, records, files, dry_run=dry_run, progress=progress)
    return Arrived(**dict(saved), synced=changes)


def packed(record: Located) -> dict[str, Any]:
    """As an `Arrival`. A time with no zone is this machine's."""
    fields = {k: times.to_utc(v) if isinstance(v, datetime) else v for k, v in record.items()}
    place = {"where": record.where, **(record.sighting or Sighting(""))._asdict()}
    if earlier := earlier_forms(record):
        place["earlier"] = list(map(packed, earlier))
    return {"fields": to_jsonable_python(fields), **place, "is_replayed": record.is_replayed}


def receive(
    call: Call,
    records: list[RecutArrival],
    files: dict[_FileName, SyncedFile] | None = None,
    dry_run: bool = False,
) -> Arrived:
    """What `memory import` sends, once it has read its files. Programs use `save_many`."""
    return take_in(call, map(_unpacked, records), files, dry_run)


def export(call: Call) -> Everything:
    """Every memory as it is now, archived ones too, oldest first."""
    return Everything(memories=list(call.memories.matching()))


class Carrying(Group):
    receive = operation(receive, "main")
    export = operation(export, "anyone")


def _unpacked(arrival: Arrival) -> Located:
    record = Located(arrival.where, arrival.fields)
    record.sighting = Sighting(arrival.file, arrival.heading_length, arrival.part)
    record.is_replayed = arrival.is_replayed
    if isinstance(arrival, RecutArrival) and arrival.earlier:
        return Recut(record, list(map(_unpacked, arrival.earlier)))
    return record
