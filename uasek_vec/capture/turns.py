"""A turn of a conversation: as the host has it, and as much of it as may be kept."""

from pathlib import Path
from typing import NamedTuple

from uasek_vec.capture.tools import ToolUse, in_project


class Turn(NamedTuple):
    """It holds no paste, no secret and nothing private, so it may be written down."""

    host: str
    conversation: str
    started: float
    words: str
    ended: float = 0
    """0 while it is under way."""
    gist: str = ""
    files: tuple[str, ...] = ()
    checkout: str = ""
    """Where to look for what its commands changed, if it ran any."""
    is_read: bool = False
    """Whether its words have been looked through already, as it began."""


class Exchange:
    """A prompt and what followed it, straight from a transcript. It is never stored."""

    def __init__(self, host: str, conversation: str, folder: str, prompt: str, at: float) -> None:
        self.host, self.conversation, self.folder = host, conversation, folder
        self.prompt, self.reply = prompt, ""
        self.started = self.ended = at
        self.uses: dict[object, ToolUse] = {}
        """By the id of the call. One that failed is taken out."""

    def changed_files(self, root: Path) -> list[str]:
        changed = [path for use in self.uses.values() for path in use.changed]
        return in_project(changed, self.folder, root)
