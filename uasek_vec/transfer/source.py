"""A file to import, as text: whatever its encoding and its line ends."""

import io
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.files import explained
from uasek_vec.text.decoding import UNDECODED, likely_encoding, marked_encoding, printable

SAMPLE_BYTES = 65_536

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Office document. Save it as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF. Save its text as Markdown",
    b"SQLite format 3\x00": "a database. Export the memories with the tool that wrote it",
}


class UnknownFormatError(InvalidInputError):
    """The file does not hold memories in any format that is read."""


class Source:
    """Can be read any number of times, also at once."""

    def __init__(
        self, path: Path, name: str, label: str, encoding: str | None = None, is_copy: bool = False
    ) -> None:
        self.path, self.chosen_encoding, self.is_copy = path, encoding, is_copy
        self.name = printable(name)
        """What messages call it."""
        self.label = printable(label)[-limits.LABEL_CHARACTERS :]
        """Its path inside the folder that is imported."""

    @cached_property
    def encoding(self) -> str:
        with explained(f"read {self.name}"), self.path.open("rb") as file:
            sample = file.read(SAMPLE_BYTES)
            if settled := settled_encoding(sample, self.name, self.chosen_encoding):
                return settled
            while sample and sample.isascii():
                sample = file.read(SAMPLE_BYTES)
            return likely_encoding(sample + file.readline(SAMPLE_BYTES))

    @cached_property
    def head(self) -> str:
        """Enough of the start to tell the format by."""
        with explained(f"read {self.name}"), self._open("replace") as file:
            return file.read(SAMPLE_BYTES).lstrip("\ufeff")

    @cached_property
    def size(self) -> int:
        with explained(f"read {self.name}"):
            return self.path.stat().st_size

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def lines(self, *, checked: bool = True, longest: int = limits.LINE_BYTES) -> Iterator[str]:
        """Each ends in LF. Unless they are `checked`, bytes that are not text stay in them."""
        number = 0
        with explained(f"read {self.name}"), self._open("surrogateescape") as file:
            try:
                while line := file.readline(longest + 1):
                    number += 1
                    if len(line) > longest:
                        raise InvalidInputError(
                            f"{self.place(number)} is over {longest:,} characters. Split it."
                        )
                    if checked:
                        self.check(line, number)
                    # Files that were joined have a mark inside, and DOS ends one with Ctrl-Z.
                    yield line.lstrip("\ufeff").rstrip("\x1a")
            except UnicodeError:
                raise self._not_text(f"{self.name}, after line {number},") from None

    def text(self, most_bytes: int, advice: str) -> str:
        if self.size > most_bytes:
            raise InvalidInputError(f"{self.name} is over {most_bytes:,} bytes. {advice}")
        return "".join(self.lines(longest=most_bytes))

    def check(self, line: str, number: int) -> None:
        if not line.isascii() and UNDECODED.search(line):
            raise self._not_text(self.place(number))

    def _not_text(self, where: str) -> InvalidInputError:
        return InvalidInputError(
            f"{where} is not {self.encoding.upper()} text. Save the file as UTF-8, or name its "
            "encoding with --encoding (such as cp1252, gb18030 or big5)."
        )

    def _open(self, errors: str) -> io.TextIOWrapper:
        return self.path.open(encoding=self.encoding, errors=errors)


def settled_encoding(start: bytes, name: str, chosen: str | None) -> str | None:
    """The encoding that a file's first bytes or the user settle. Refuses what is not text."""
    if marked := marked_encoding(start):
        return marked
    for mark, what in _NOT_TEXT.items():
        if start.startswith(mark):
            raise UnknownFormatError(f"{name} is {what}.")
    if chosen and chosen not in ("utf-16", "utf-32"):  # Those two leave the byte order open.
        return chosen
    # Only the first line counts: a log that a crash cut short may have zeros further on.
    if b"\x00" not in start[: start.find(b"\n") + 2 if b"\n" in start else None]:
        return None
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) // 20, 4 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    raise UnknownFormatError(f"{name} is not a text file. Export the memories as JSON or CSV.")
