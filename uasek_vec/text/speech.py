"""Telling a turn of a conversation from a note that only starts with a label."""

import re

_SPEAKER = re.compile(r"^\w{1,24}(?:: |：)")
_CHAT = re.compile(
    r"(?:User|Assistant): |"
    r"[^\W\d][\w ]{0,23}(?:: |：).{0,200}?(?:[!?！？我你]|\b(?:I|[Mm][ey]|[Yy]our?|[Yy]o)\b)"
)
CHAT_CHARACTERS = 240
"""`is_chat` reads no further."""


def is_chat(text: str) -> bool:
    """A turn of a transcript; or a speaker's name, then something personal."""
    return bool(_CHAT.match(text))


def has_speaker(text: str) -> bool:
    return bool(_SPEAKER.match(text))


def without_speaker(text: str) -> str:
    return _SPEAKER.sub("", text)
