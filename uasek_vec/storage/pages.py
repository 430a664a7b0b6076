"""Reading rows straight from the pages of a damaged SQLite file.

SQLite reads nothing without the first page, and no row of a table without the pages above it.
Here each page stands alone. Freed pages are zeroed (`secure_delete`), so no deleted row returns.
The layout is that of https://www.sqlite.org/fileformat2.html.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from uasek_vec.storage.connections import PAGE_BYTES

_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR = 13, 10, 2
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT = 7
_UNREADABLE = (ValueError, LookupError, struct.error)


class PageRow(NamedTuple):
    rowid: int | None
    """None in an index, or in a table without rowids."""
    values: list[Any]


class Pages:
    """A database file, as the commits in its write-ahead log have changed it."""

    def __init__(self, file: BinaryIO, log: BinaryIO) -> None:
        self._file, self._log = file, log
        self._count = -(-file.seek(0, io.SEEK_END) // PAGE_BYTES)
        self._logged: dict[int, int] = {}
        self._read_log()

    def rows(self) -> Iterator[PageRow]:
        """Of every table and index, unlabelled. Any of them may hold wrong values."""
        for number in sorted({*range(2, self._count + 1), *self._logged}):
            page = self._page(number)
            if page[0] in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR):
                pointers = 12 if page[0] == _INDEX_INTERIOR else 8
                cells = min(int.from_bytes(page[3:5]), PAGE_BYTES // 4)
                for start in struct.unpack_from(f">{cells}H", page, pointers):
                    with suppress(*_UNREADABLE):
                        yield self._row(page, start)

    def _read_log(self) -> None:
        self._log.seek(0)
        salt, pending = self._log.read(_LOG_HEADER_BYTES)[16:24], {}
        while len(frame := self._log.read(_FRAME_HEADER_BYTES + PAGE_BYTES)) > PAGE_BYTES:
            number, pages_at_commit, frame_salt = struct.unpack_from(">II8s", frame)
            if frame_salt == salt:
                pending[number] = self._log.tell() - PAGE_BYTES
                if pages_at_commit:
                    self._count = min(self._count, pages_at_commit)
                    self._logged.update(pending)
                    pending = {}

    def _page(self, number: int) -> bytes:
        source = self._log if number in self._logged else self._file
        source.seek(self._logged.get(number, (number - 1) * PAGE_BYTES))
        return source.read(PAGE_BYTES).ljust(PAGE_BYTES, b"\0")

    def _row(self, page: bytes, start: int) -> PageRow:
        size, at = _varint(page, start + 4 * (page[0] == _INDEX_INTERIOR))
        rowid, most = None, (PAGE_BYTES - 12) * 64 // 255 - 23
        if page[0] == _TABLE_LEAF:
            (rowid, at), most = _varint(page, at), PAGE_BYTES - 35
        if size <= most:
            return PageRow(rowid, _decode(page[at : at + size]))
        least = (PAGE_BYTES - 12) * 32 // 255 - 23
        here = least + (size - least) % (PAGE_BYTES - 4)
        here = here if here <= most else least
        record, link = bytearray(page[at : at + here]), page[at + here : at + here + 4]
        seen = set()
        while len(record) < size:
            if not (number := int.from_bytes(link)) or number in seen:
                raise ValueError("its chain of overflow pages is broken")
            seen.add(number)
            overflow = self._page(number)
            link = overflow[:4]
            record += overflow[4:]
        return PageRow(rowid, _decode(bytes(record[:size])))


def _decode(record: bytes) -> list[Any]:
    header_end, at = _varint(record, 0)
    values: list[Any] = []
    position = header_end
    while at < header_end:
        kind, at = _varint(record, at)
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
            continue
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == _FLOAT else _INTEGER_BYTES[kind]
        data, position = record[position : position + size], position + size
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        elif kind == _FLOAT:
            values.append(struct.unpack(">d", data)[0])
        else:
            values.append(int.from_bytes(data, signed=True))
    if position != len(record):
        raise ValueError("its header and its size disagree")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value and where it ends. Nothing in a store needs the ninth byte."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("the number is too long")
