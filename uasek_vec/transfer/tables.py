"""CSV and TSV, as spreadsheets and people save them."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.bulk import Located
from uasek_vec.transfer.fields import tags_in_cell
from uasek_vec.transfer.reading import Reading
from uasek_vec.transfer.source import UnknownFormatError

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_NO_DELIMITER = "\x1f"
_RULE = re.compile(r"[-=:+`\s]*")
_TOTAL = re.compile(r"(?i)(?:grand )?(?:total(?:es|s)?|sum|合计|总计):?[\d.,%\s]*")


class Header(NamedTuple):
    fields: int
    """How many of its columns are known."""
    line: int
    delimiter: str


def find_header(reading: Reading) -> Header | None:
    """Of the first lines that have a content column, the one with the most known columns."""
    best, best_rank, widest = None, (1, False, 0), 0
    for number, line in enumerate(reading.source.head.split("\n")[:_LINES_ABOVE_HEADER], start=1):
        # With one column, a comma in a row is part of its text.
        delimiter = reading.delimiter or max(_NO_DELIMITER + _DELIMITERS, key=line.count)
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        cells = [cell.strip().lower() for cell in row if cell.strip()]
        known = reading.names.known(cells)
        # A lone `note` in a row no wider than those above it is a value, not a name.
        rank = (len(known), "content" in cells, len(cells) if len(cells) > widest else 0)
        if "content" in known and rank > best_rank:
            best, best_rank = Header(len(known), number, delimiter), rank
        widest = max(widest, len(cells))
    return best


def read_table(reading: Reading) -> Iterator[Located]:
    source, report, header = reading.source, reading.report, find_header(reading)
    if header is None:
        first = source.head.strip().split("\n")[0][:100]
        raise UnknownFormatError(
            f"{source.name} has no header with a `content` column; it starts with {first!r}. "
            "Add a header row, or name the column that holds the text with --column content=NAME."
        )
    for number, line in enumerate(source.head.split("\n")[: header.line - 1], start=1):
        if any(map(str.isalnum, line)) and not line.startswith(("sep=", "```")):
            report.skip("line above the header", source.place(number))
    rows = _rows(reading, header)
    where, names = next(rows, (source.name, []))
    columns = reading.names.positions(tuple(names), where)
    used = set(columns.values())
    for where, cells in rows:
        if any(cells[len(names) :]):
            raise InvalidInputError(
                f"{where} has {len(cells)} cells, but the header has {len(names)}. Put quotes "
                "around text that holds the delimiter, or name another with --delimiter."
            )
        filled = {at: cell for at, cell in enumerate(cells) if cell}
        record = Located(
            where, {field: filled[at] for field, at in columns.items() if at in filled}
        )
        if cells == names:
            report.skip("repeated header", where)
        elif _TOTAL.fullmatch("".join(cells)) and len(names) > 1:
            report.skip("row of totals", where)
        elif "content" not in record:
            report.skip("row without content", where)
        else:
            report.ignore(names[at] or f"column {at + 1}" for at in filled if at not in used)
            if "tags" in record:
                record["tags"] = tags_in_cell(record["tags"])
            yield record


def _rows(reading: Reading, header: Header) -> Iterator[tuple[str, list[str]]]:
    """From the header on, without those that are empty or only draw a line."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.CONTENT_BYTES))
    quoted = header.delimiter != "\t" or _quotes_enclose_cells(reading, header)
    rows = _parser(reading, header, quoted)
    line = header.line
    try:
        for row in rows:
            if not all(map(_RULE.fullmatch, row)):
                cells = [unicodedata.normalize("NFC", cell.strip()) for cell in row]
                yield reading.source.place(line), cells
            line = header.line + rows.line_num
    except csv.Error as error:
        raise InvalidInputError(
            f"{reading.source.place(line)} has a quote that is not closed, or a cell that is too "
            f'long ({error}). Put the cell in quotes, and write a quote inside it as "".'
        ) from None


def _quotes_enclose_cells(reading: Reading, header: Header) -> bool:
    """Spreadsheets quote the cells of a TSV file. To most scripts a quote is only text."""
    try:
        deque(_parser(reading, header, quoted=True), maxlen=0)
    except csv.Error as error:
        return "expected after" not in str(error)
    return True


def _parser(reading: Reading, header: Header, quoted: bool) -> "Reader":
    return csv.reader(
        islice(reading.source.lines(), header.line - 1, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
