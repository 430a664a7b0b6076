"""Turns that wait to be captured, a file each. A hook leaves one, and does not wait for a model."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from uasek_vec.capture.turns import Turn
from uasek_vec.config import Settings
from uasek_vec.files import write_text
from uasek_vec.places import Place


class Inbox:
    def __init__(self, place: Place, settings: Settings) -> None:
        self._folder = place.agents_folder(settings) / "inbox"

    def add(self, turn: Turn) -> None:
        """The same turn again takes the same file."""
        path = self._folder / f"{turn.started:018.6f}-{'ended' if turn.ended else 'begun'}.json"
        write_text(path, json.dumps(turn._asdict()), private=True, durable=False)

    def files(self) -> list[Path]:
        """Oldest first."""
        with suppress(OSError):
            names = sorted(os.listdir(self._folder))  # noqa: PTH208 (each search looks)
            return [self._folder / name for name in names if name.endswith(".json")]
        return []

    def turns(self) -> Iterator[tuple[Path, Turn]]:
        for file in self.files():
            try:
                yield file, Turn(**json.loads(file.read_bytes()))
            except FileNotFoundError:  # Another process has just taken it in.
                pass
            except (ValueError, TypeError):  # Left empty by a power cut.
                file.unlink(missing_ok=True)
