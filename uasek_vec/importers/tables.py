"""CSV and TSV, as spreadsheets and people save them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.importers.fields import tags_in_cell
from uasek_vec.importers.reading import Reading
from uasek_vec.importers.source import UnknownFormatError
from uasek_vec.memory.bulk import Located

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_RULE = re.compile(r"[-=:+\s]*")


class Header(NamedTuple):
    fields: int
    """How many of its columns are known."""
    line: int
    delimiter: str


def find_header(reading: Reading) -> Header | None:
    """Of the first lines that have a content column, the one with the most known columns."""
    best = None
    for number, line in enumerate(reading.source.head.split("\n")[:_LINES_ABOVE_HEADER], start=1):
        for delimiter in reading.delimiter or sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            known = reading.names.known(cells)
            if "content" in known and len(known) > (best.fields if best else 0):
                best = Header(len(known), number, delimiter)
    return best


def read_table(reading: Reading) -> Iterator[Located]:
    source, report, header = reading.source, reading.report, find_header(reading)
    if header is None:
        first = source.head.strip().split("\n")[0][:100]
        raise UnknownFormatError(
            f"{source.name} has no header with a `content` column; it starts with {first!r}. "
            "Add a header row, or name the column that holds the text with --column content=NAME."
        )
    rows = _rows(reading, header)
    where, names = next(rows, (source.name, []))
    try:
        columns = reading.names.match(tuple(names))
    except InvalidInputError as error:
        raise InvalidInputError(f"{where}: {error}") from None
    unused = sorted(set(range(len(names))) - set(columns.values()))
    for where, cells in rows:
        if any(cells[len(names) :]):
            raise InvalidInputError(
                f"{where} has {len(cells)} cells, but the header has {len(names)}. Put quotes "
                "around text that holds the delimiter, or name another with --delimiter."
            )
        cells += [""] * (len(names) - len(cells))
        record = Located(where, {field: cells[at] for field, at in columns.items() if cells[at]})
        if cells == names:
            report.skip("repeated header", where)
        elif "content" not in record:
            report.skip("row without content", where)
        else:
            filled = (at for at in unused if cells[at] not in ("", "memory"))
            report.ignore(names[at] or f"column {at + 1}" for at in filled)
            if "tags" in record:
                record["tags"] = tags_in_cell(record["tags"])
            yield record


def _rows(reading: Reading, header: Header) -> Iterator[tuple[str, list[str]]]:
    """From the header on, without those that are empty or only draw a line."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.CONTENT_BYTES))
    lines = islice(reading.source.lines(), header.line - 1, None)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line
    try:
        for row in rows:
            if not all(map(_RULE.fullmatch, row)):
                yield reading.source.place(line), [cell.strip() for cell in row]
            line = header.line + rows.line_num
    except csv.Error as error:
        raise InvalidInputError(
            f"{reading.source.place(line)} has a quote that is not closed, or a cell that is too "
            f'long ({error}). Put the cell in quotes, and write a quote inside it as "".'
        ) from None
