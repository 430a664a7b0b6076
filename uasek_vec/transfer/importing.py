"""From a file, a folder or a stream to saved memories: all of them, or none."""

import codecs
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.files import explained, file_signature
from uasek_vec.memories.bulk import Located
from uasek_vec.pacing import paced
from uasek_vec.places import checked_scope
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Memory, new_memory, split_tags
from uasek_vec.storage.origins import Sighting
from uasek_vec.store import MemoryStore
from uasek_vec.text.decoding import printable
from uasek_vec.transfer import syncing
from uasek_vec.transfer.carrying import Arrived, Elsewhere, take_in
from uasek_vec.transfer.dates import DateOrder, Dates
from uasek_vec.transfer.fields import (
    TIMES,
    Names,
    flat_part,
    is_situation,
    tidy,
    without_others_privacy,
)
from uasek_vec.transfer.formats import NOT_MEMORIES, READERS, detect, files_in
from uasek_vec.transfer.reading import ImportResult, Reading, Report
from uasek_vec.transfer.recutting import earlier_forms
from uasek_vec.transfer.source import SAMPLE_BYTES, Source, UnknownFormatError, settled_encoding

_PREVIEWED = 5
_PREVIEWED_FIELDS = {"title", "content", "tags", "store", "source", "importance", "created_at"}
_IN_EVERY_EXPORT = {"id", "store", "last_accessed_at", "access_count"}
_OTHER_FORMAT_NAMES = {"jsonl": "json", "tsv": "csv", "md": "markdown"}


def import_path(
    memories: MemoryStore | Elsewhere,
    path: str | os.PathLike[str] | BinaryIO,
    *,
    dry_run: bool = False,
    sync: bool = False,
    id_prefix: str = "",
    store: str | None = None,
    tags: Sequence[str] | str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    delimiter: str | None = None,
    columns: Mapping[str, str] | None = None,
    as_scopes: bool = False,
    progress: OnProgress = silent,
) -> ImportResult:
    """Save the memories in a file, a folder or a binary stream, as `memory import` does.

    `store` is for those that name none, and `tags` are added to all. `columns` maps a memory's
    fields to the file's own names for them. With `sync`, what came from these files before is
    edited or archived to match them. With `as_scopes`, each goes into the scope of its owner.
    """
    if date_order not in (None, "dmy", "mdy"):
        raise InvalidInputError(f"The date order cannot be {date_order!r}. Use dmy or mdy.")
    if as_scopes and (sync or memories.scope):
        raise InvalidInputError(
            "--as-scopes chooses each memory's scope. Leave out --scope and --sync."
        )
    defaults = new_memory({"content": "Only to check these.", "store": store, "tags": tags})
    names, report = Names(columns or {}), Report()
    format = format and _checked_format(format)
    encoding = encoding and _checked_encoding(encoding)
    delimiter = delimiter and _checked_delimiter(delimiter)
    first: list[Located] = []
    followed: dict[str, syncing.SyncedFile] = {}

    def read(source: Source) -> Iterator[Located]:
        file = _name_in(memories.root, source, sync)
        signature = file_signature(source.path) or ""
        reading = Reading(source, names, report, delimiter, as_scopes)
        for record in _of_file(reading, format, date_order):
            for form in (record, *earlier_forms(record)):
                _apply_options(form, defaults, id_prefix)
                if not form.is_replayed:
                    form.sighting = (form.sighting or Sighting(file))._replace(file=file)
            if len(first) < _PREVIEWED:
                first.append(record)
            yield record
        followed[file] = syncing.SyncedFile(source.label, signature)

    records = _of_each_file(path, encoding, read, report)
    scopes = _by_scope(records) if as_scopes else {}
    if as_scopes:
        saved = _into_scopes(memories, scopes, dry_run, progress)
    else:
        saved = _into(memories, records, followed if sync else None, dry_run, progress)
    if not first:
        report.warn("No memories were found in it.")
    return report.result(
        added=saved.added,
        already_there=saved.already_there,
        dry_run=dry_run,
        preview=[
            new_memory(record).model_dump(mode="json", include=_PREVIEWED_FIELDS)
            for record in first
            if dry_run
        ],
        warnings=saved.warnings,
        synced=saved.synced,
        scopes=len(scopes.keys() - {None}),
    )


def _into(
    memories: MemoryStore | Elsewhere,
    records: Iterable[Located],
    files: Mapping[str, syncing.SyncedFile] | None,
    dry_run: bool,
    progress: OnProgress = silent,
) -> Arrived:
    if not isinstance(memories, MemoryStore):
        return memories.receive(records, files, dry_run)
    with paced(), memories._caller.call("main") as call:
        return take_in(call, records, files, dry_run, progress)


def _by_scope(records: Iterable[Located]) -> dict[str | None, list[Located]]:
    scopes = defaultdict[str | None, list[Located]](list)
    for record in records:
        name = str(record.scope) if type(record.scope) is int else record.scope
        try:
            scopes[None if name is None else checked_scope(name)].append(record)
        except InvalidInputError as error:
            raise InvalidInputError(f"{record.where}: {error} Nothing was saved.") from None
    if list(scopes) == [None]:
        raise InvalidInputError(
            "No memory in it has a `scope` or a mem0 owner, so nothing was saved. "
            "Leave out --as-scopes; `memory --scope NAME import` fills one scope."
        )
    return scopes


def _into_scopes(
    memories: MemoryStore | Elsewhere,
    scopes: Mapping[str | None, list[Located]],
    dry_run: bool,
    progress: OnProgress,
) -> Arrived:
    """Each scope is a write of its own, so all are checked before any is written."""
    for only_check in (True,) if dry_run else (True, False):
        total = Arrived()
        for done, (name, records) in enumerate(scopes.items()):
            progress(
                "Checking the scopes" if only_check else "Filling the scopes", done, len(scopes)
            )
            saved = _into(memories.scoped(name) if name else memories, records, None, only_check)
            total.added += saved.added
            total.already_there += saved.already_there
            total.warnings += saved.warnings
    return total


def _name_in(root: Path, source: Source, sync: bool) -> str:
    """By which a file is known from one import to the next. Empty if it cannot be followed."""
    if source.is_copy or source.size > limits.SYNCED_BYTES:
        if not sync:
            return ""
        cause = "is not a file" if source.is_copy else f"is over {limits.SYNCED_BYTES:,} bytes"
        raise InvalidInputError(f"{source.name} {cause}, so it cannot be synced. Leave out --sync.")
    path, root = source.path.resolve(), root.resolve()
    return printable((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())


def _of_each_file(
    given: str | os.PathLike[str] | BinaryIO,
    encoding: str | None,
    read: Callable[[Source], Iterator[Located]],
    report: Report,
) -> Iterator[Located]:
    try:
        with _on_disk(given, encoding) as (path, name, is_copy):
            if not path.is_dir():
                yield from read(Source(path, name, path.name, encoding, is_copy))
                return
        for file in files_in(path, report):
            source = Source(file, str(file), file.relative_to(path).as_posix(), encoding)
            try:
                yield from read(source)
            except UnknownFormatError:
                report.skip(NOT_MEMORIES, source.name)
        if not report.formats:
            raise InvalidInputError(
                f"{path} has no Markdown, JSON or CSV file with memories. "
                "Import one of its files to see why."
            )
    except InvalidInputError as error:
        raise InvalidInputError(f"{error} Nothing was saved.") from None


def _of_file(reading: Reading, format: str | None, order: DateOrder | None) -> Iterator[Located]:
    source, format = reading.source, format or detect(reading)

    def every_date() -> Iterator[object]:
        for record in READERS[format](reading.unreported()):
            without_others_privacy(record)
            yield from map(record.get, TIMES)

    dates = Dates(order, every_date)
    for record in READERS[format](reading):
        for form in (record, *earlier_forms(record)):
            _make_storable(form, dates, reading.report)
        yield record
    reading.report.found(format)
    if not source.chosen_encoding and not source.encoding.startswith("utf"):
        reading.report.warn(
            f"{source.name} is not UTF-8, and was read as {source.encoding}. "
            "If its text looks wrong, name the encoding with --encoding."
        )


def _make_storable(record: Located, dates: Dates, report: Report) -> None:
    report.ignore(without_others_privacy(record))
    tidy(record, dates)
    has_others_when = "when" in record and not record.keys() >= _IN_EVERY_EXPORT
    if has_others_when and not is_situation(record["when"]) and record.pop("when"):
        report.ignore(["when"])
    if "metadata" in record:
        record["metadata"], is_whole = flat_part(record["metadata"])
        report.ignore([] if is_whole else ["metadata"])


def _apply_options(record: Located, defaults: Memory, id_prefix: str) -> None:
    if record.get("store") is None:
        record["store"] = defaults.store
    if defaults.tags and isinstance(own := split_tags(record.get("tags")), list):
        record["tags"] = own + defaults.tags
    for name in ("id", "replaced_by"):
        if id_prefix and isinstance(record.get(name), str):
            record[name] = id_prefix + record[name]


@contextmanager
def _on_disk(
    given: str | os.PathLike[str] | BinaryIO, encoding: str | None
) -> Iterator[tuple[Path, str, bool]]:
    """A path that can be read more than once, its name, and whether it is a pipe's copy."""
    with ExitStack() as stack:
        name = str(given) if isinstance(given, str | os.PathLike) else "standard input"
        with explained(f"read {name}"):
            if isinstance(given, str | os.PathLike):
                path = Path(os.path.expanduser(given))  # noqa: PTH111 (the other one can raise)
                if not name or not path.exists():
                    raise NotFoundError(f"There is no file or folder {name!r}. Check the path.")
                if path.is_file() or path.is_dir():
                    yield path, name, False
                    return
                given = stack.enter_context(path.open("rb"))
            start = given.read(SAMPLE_BYTES)
            settled_encoding(start, name, encoding)  # So that endless noise is refused at once.
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stdin")
            with path.open("wb") as copy:
                copy.write(start)
                shutil.copyfileobj(given, copy)
        yield path, name, True


def _checked_format(name: str) -> str:
    known = _OTHER_FORMAT_NAMES.get(name.lower(), name.lower())
    if known not in READERS:
        raise InvalidInputError(f"The format cannot be {name!r}. Use one of: {', '.join(READERS)}.")
    return known


def _checked_encoding(name: str) -> str:
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        raise InvalidInputError(
            f"{name!r} is not a text encoding. Use a name such as utf-8, cp1252 or gb18030."
        ) from None
    return codecs.lookup(name).name


def _checked_delimiter(written: str) -> str:
    delimiter = "\t" if written.lower() in ("tab", "\\t") else written
    if len(delimiter) != 1 or delimiter in '"\r\n ':
        raise InvalidInputError(f"The delimiter cannot be {written!r}. Give one character, or tab.")
    return delimiter
