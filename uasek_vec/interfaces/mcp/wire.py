"""Standard input and output, as lines of JSON-RPC."""

import json
import os
import re
from collections import deque
from contextlib import suppress
from pathlib import Path

from uasek_vec.text.decoding import printable

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Lines:
    """It takes both for itself, so that stray prints miss them. And on Windows, loading a library
    waits for any read of standard input."""

    def __init__(self) -> None:
        reading, writing = os.dup(0), os.dup(1)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._in = os.fdopen(reading, encoding="utf-8", errors="replace")
        self.out = os.fdopen(writing, "w", encoding="utf-8", newline="\n")
        self.again = deque[str]()
        """To be read before any more."""

    def readline(self) -> str:
        return self.again.popleft() if self.again else whole_characters(self._in.readline())


def whole_characters(message: str) -> str:
    """A model's text may end in half an emoji, which the SDK would refuse as a parse error."""
    if _ESCAPED_SURROGATE.search(message):
        with suppress(ValueError, RecursionError):
            written = json.dumps(json.loads(message), ensure_ascii=False)
            return printable(written) + "\n"
    return message
