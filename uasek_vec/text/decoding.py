"""Bytes to text. The prompt hook imports this, so it stays light."""

import json
import re

from uasek_vec.errors import InvalidInputError

MARK = "\ufeff"
UNDECODED = re.compile("[\ud800-\udfff]")
# UTF-32 comes before UTF-16, whose mark it starts with.
_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_WESTERN = r"(?:[\x00-\x7f]|[\xa0-\xff€‚„…‘’“”•–—™Œœ]{1,3}(?![^\x00-\x7f]))*+"


def decode(data: bytes, name: object, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, less its byte-order mark. Anything else is refused, as `name`."""
    try:
        return data.decode(unicode_encoding(data), errors).removeprefix(MARK)
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            f"{name} is not UTF-8 text (see byte {error.start}). Save it as UTF-8."
        ) from None


def printable(text: str) -> str:
    """File names and JSON may hold halves of characters, which cannot be stored or shown."""
    return UNDECODED.sub("\ufffd", text)


def unicode_encoding(data: bytes) -> str:
    """Without a mark, UTF-16 and UTF-32 are told by the zeros in text that starts in ASCII."""
    is_wide = data[:4].count(0) > 1
    return marked_encoding(data) or (json.detect_encoding(data) if is_wide else "utf-8")


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a byte-order mark names, with its byte order."""
    return next((name for name in _MARKED if start.startswith(MARK.encode(name))), None)


def likely_encoding(sample: bytes) -> str:
    """UTF-8, unless it is plainly what Windows writes in Western Europe, America or China.

    charset-normalizer and chardet always pick something: on a few lines they take Korean for
    Chinese, or UTF-8 with one bad byte for Windows-1252.
    """
    as_utf8 = sample.decode(errors="replace")
    broken = as_utf8.count("\ufffd") - sample.count("\ufffd".encode())
    whole = len(as_utf8) - len(sample.decode("ascii", "ignore")) - broken
    if broken <= whole or as_utf8.find("\ufffd") == len(as_utf8) - 1:
        return "utf-8"
    if re.fullmatch(_WESTERN, sample.decode("cp1252", "replace")):
        return "cp1252"
    # Common Chinese characters are in these rows of GB 2312. Korean stops at row C8.
    rows = [pair[0] for pair in re.findall(rb"[\x81-\xfe].", sample, re.DOTALL)]
    common = sum(row in (0xA1, 0xA3) or 0xB0 <= row <= 0xD7 for row in rows)
    is_chinese = common > 0.9 * len(rows) and any(0xC8 < row <= 0xD7 for row in rows)
    return "gb18030" if is_chinese else "utf-8"
