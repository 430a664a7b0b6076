"""Errors for someone at the page, who types no commands and has seen no argument's name."""

import re

from uasek_vec.errors import (
    InvalidInputError,
    NotAllowedError,
    NotFoundError,
    RefusedError,
    UasekError,
)

_FIELDS = {
    "content": "The text",
    "title": "The title",
    "when": "“When it matters”",
    "tags": "The list of tags",
    "tag": "The tag",
    "metadata": "The metadata",
    "importance": "The importance",
    "source": "The source",
    "reason": "The reason",
    "query": "The search",
    "where": "The filter",
}
_FIELD = re.compile(r"^`(\w+)(\.\d+)?`")
_ID_AFTER_TITLE = re.compile(r"(?<=”) \([^()]+\)")
# A title may have full stops and backticks of its own.
_SENTENCE = re.compile(r"(?:“[^”]*”|.)+?(?:\.(?= |$)|$)", re.DOTALL)
_TITLE = re.compile("“[^”]*”")


def for_people(error: UasekError) -> str:
    """A fault of the disk or of a model keeps its advice, since only a command can mend it."""
    message = str(error)
    if isinstance(error, NotAllowedError) and "sub-agent" in message:
        return "This panel was opened for a sub-agent, so it can only read and propose."
    if isinstance(error, NotFoundError) and "`" in message:
        return "It is no longer there: it was settled or erased elsewhere."
    if not isinstance(error, InvalidInputError | RefusedError):
        return message
    message = _ID_AFTER_TITLE.sub("", _FIELD.sub(_label, message))
    first, *rest = _SENTENCE.findall(message) or [""]
    return "".join([first, *(each for each in rest if "`" not in _TITLE.sub("", each))])


def _label(field: re.Match[str]) -> str:
    return "A tag" if field[1] == "tags" and field[2] else _FIELDS.get(field[1], field[0])
