"""Whether to capture. It is kept in the user's own folder, where no repository can set it."""

from contextlib import suppress
from pathlib import Path

from uasek_vec.capture.conversations import Conversations
from uasek_vec.config import Settings
from uasek_vec.files import write_text
from uasek_vec.places import AGENTS_FOLDER, Place, home_of


def is_on(place: Place, settings: Settings) -> bool:
    return bool(chosen(place, settings))


def chosen(place: Place | None, settings: Settings) -> bool | None:
    """For a project; or, with None, for all of them. None if the user has not said."""
    with suppress(OSError):
        return _file(place, settings).read_bytes().strip() == b"on"
    if place is None or (everywhere := chosen(None, settings)) is None:
        return None
    # Or any folder that an agent was started in would get a store.
    return everywhere and (_is_project(place) or None)


def choose(place: Place | None, settings: Settings, *, on: bool) -> None:
    """To turn it off for the user is to turn it off in each project too."""
    write_text(_file(place, settings), "on\n" if on else "off\n", private=True)
    if place is None and not on:
        for file in _file(None, settings).parent.glob("*/capture"):
            if file.read_bytes().strip() == b"on":
                file.unlink()
    if place and not on:
        for _ in Conversations(place, settings).take_turns():
            pass  # Their words are to be kept no longer.


def _is_project(place: Place) -> bool:
    return (place.root / ".git").exists() or place.project_folder.exists()


def _file(place: Place | None, settings: Settings) -> Path:
    if place is None:
        return home_of(settings) / AGENTS_FOLDER / "capture"
    return place.unscoped.agents_folder(settings) / "capture"
