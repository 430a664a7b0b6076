"""From a file, a folder or a stream to saved memories: all of them, or none."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.files import explained
from uasek_vec.memories.bulk import Located
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import new_memory, split_tags
from uasek_vec.store import MemoryStore
from uasek_vec.transfer.dates import DateOrder, Dates
from uasek_vec.transfer.fields import TIMES, Names, tidy
from uasek_vec.transfer.folders import NOT_MEMORIES, files_in
from uasek_vec.transfer.formats import READERS, detect
from uasek_vec.transfer.reading import Reading
from uasek_vec.transfer.report import ImportResult, Report
from uasek_vec.transfer.source import SAMPLE_BYTES, Source, UnknownFormatError, settled_encoding

_PREVIEWED = 5
_PREVIEWED_FIELDS = {"title", "content", "tags", "store", "source", "importance", "created_at"}
_OTHER_FORMAT_NAMES = {"jsonl": "json", "tsv": "csv", "md": "markdown"}


def import_path(
    memories: MemoryStore,
    path: str | os.PathLike[str] | BinaryIO,
    *,
    dry_run: bool = False,
    id_prefix: str = "",
    store: str | None = None,
    tags: Sequence[str] | str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    delimiter: str | None = None,
    columns: Mapping[str, str] | None = None,
    progress: OnProgress = silent,
) -> ImportResult:
    """Save the memories in a file, a folder or a binary stream, as `memory import` does.

    `store` is for those that name none, and `tags` are added to all. `columns` maps a memory's
    fields to the file's own names for them.
    """
    if date_order not in (None, "dmy", "mdy"):
        raise InvalidInputError(f"The date order cannot be {date_order!r}. Use dmy or mdy.")
    defaults = new_memory({"content": "Only to check these.", "store": store, "tags": tags})
    run = _Import(
        names=Names(columns or {}),
        format=format and _checked_format(format),
        encoding=encoding and _checked_encoding(encoding),
        delimiter=delimiter and _checked_delimiter(delimiter),
        date_order=date_order,
        id_prefix=id_prefix,
        store=defaults.store,
        tags=defaults.tags,
    )
    saved = memories.save_many(run.records(path), dry_run=dry_run, progress=progress)
    report = run.report
    if not run.first:
        report.warn("No memories were found in it.")
    return ImportResult(
        formats=report.formats,
        added=saved.added,
        already_there=saved.already_there,
        skipped=sum(each.count for each in report.skipped.values()),
        skipped_reasons=list(report.skipped.values()),
        ignored_fields=report.ignored,
        dry_run=dry_run,
        preview=[
            new_memory(record).model_dump(mode="json", include=_PREVIEWED_FIELDS)
            for record in run.first
            if dry_run
        ],
        warnings=report.warnings + saved.warnings,
    )


@dataclass
class _Import:
    names: Names
    format: str | None
    encoding: str | None
    delimiter: str | None
    date_order: DateOrder | None
    id_prefix: str
    store: str
    tags: list[str]
    report: Report = field(default_factory=Report)
    first: list[Located] = field(default_factory=list)

    def records(self, given: str | os.PathLike[str] | BinaryIO) -> Iterator[Located]:
        try:
            with _on_disk(given, self.encoding) as (path, name):
                if path.is_dir():
                    yield from self._of_folder(path)
                else:
                    yield from self._of_file(Source(path, name, path.name, self.encoding))
        except InvalidInputError as error:
            raise InvalidInputError(f"{error} Nothing was saved.") from None

    def _of_folder(self, folder: Path) -> Iterator[Located]:
        for path in files_in(folder, self.report):
            source = Source(path, str(path), path.relative_to(folder).as_posix(), self.encoding)
            try:
                yield from self._of_file(source)
            except UnknownFormatError:
                self.report.skip(NOT_MEMORIES, source.name)
        if not self.report.formats:
            raise InvalidInputError(
                f"{folder} has no Markdown, JSON or CSV file with memories. "
                "Import one of its files to see why."
            )

    def _of_file(self, source: Source) -> Iterator[Located]:
        reading = Reading(source, self.names, self.report, self.delimiter)
        format_name = self.format or detect(reading)
        read = READERS[format_name]

        def every_date() -> Iterator[object]:
            for record in read(reading._replace(report=Report())):
                yield from map(record.get, TIMES)

        dates = Dates(self.date_order, every_date)
        for record in read(reading):
            tidy(record, dates)
            self._apply_options(record)
            if len(self.first) < _PREVIEWED:
                self.first.append(record)
            yield record
        self.report.found(format_name)
        if not self.encoding and not source.encoding.startswith("utf"):
            self.report.warn(
                f"{source.name} is not UTF-8, and was read as {source.encoding}. "
                "If its text looks wrong, name the encoding with --encoding."
            )

    def _apply_options(self, record: Located) -> None:
        if record.get("store") is None:
            record["store"] = self.store
        if self.tags and isinstance(own := split_tags(record.get("tags")), list):
            record["tags"] = own + self.tags
        for name in ("id", "replaced_by"):
            if self.id_prefix and isinstance(record.get(name), str):
                record[name] = self.id_prefix + record[name]


@contextmanager
def _on_disk(
    given: str | os.PathLike[str] | BinaryIO, encoding: str | None
) -> Iterator[tuple[Path, str]]:
    """A path that can be read more than once, and its name. A pipe is copied to a file."""
    with ExitStack() as stack:
        name = str(given) if isinstance(given, str | os.PathLike) else "standard input"
        with explained(f"read {name}"):
            if isinstance(given, str | os.PathLike):
                path = Path(os.path.expanduser(given))  # noqa: PTH111 (the other one can raise)
                if not name or not path.exists():
                    raise NotFoundError(f"There is no file or folder {name!r}. Check the path.")
                if path.is_file() or path.is_dir():
                    yield path, name
                    return
                given = stack.enter_context(path.open("rb"))
            start = given.read(SAMPLE_BYTES)
            settled_encoding(start, name, encoding)  # So that endless noise is refused at once.
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stdin")
            with path.open("wb") as copy:
                copy.write(start)
                shutil.copyfileobj(given, copy)
        yield path, name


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
