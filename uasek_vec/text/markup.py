"""Putting users' text where people and agents will read it: in Markdown, or on a terminal."""

import re

# What would start a block, a tag or a link. Inline code and emphasis are harmless, and stay.
_MARKUP = re.compile(r"^(?=[#>=~+*`_-])|(?=[<\\])|(?<=\])(?=[(:])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def without_controls(text: str) -> str:
    """So that it cannot move a cursor, recolour a screen or turn other text around."""
    return _CONTROLS.sub("\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def plain(text: str) -> str:
    """One line that cannot change the structure of the page around it."""
    return _MARKUP.sub(r"\\", one_line(text))
