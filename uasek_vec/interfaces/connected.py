"""This machine's settings for a project, as `connect` found them, for its hooks and its server.

Hosts filter a server's environment, and a file that a team commits cannot hold one machine's
paths. They are kept in the user's data folder, so that no repository can set them.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from uasek_vec.config import find_root, user_data
from uasek_vec.files import write_text
from uasek_vec.places import digest, shared_folder

SCOPE_OF = "scope of "
"""Followed by a host's name. It is kept here, since a committed hook can take no new option."""


def hosts_root(given: str | os.PathLike[str] | None, folder: str | None) -> Path:
    """The root for a process that a host started: its working directory may be anywhere."""
    if not given and not os.environ.get("UASEK_ROOT") and folder:
        with suppress(OSError, ValueError):
            os.chdir(folder)
    return find_root(given)


def apply_settings(root: Path | None) -> dict[str, str]:
    """Where the environment has none of its own. Returns them all."""
    settings = _in_force(root)
    os.environ.update({n: v for n, v in settings.items() if n.isupper() and n not in os.environ})
    return settings


def apply_home(root: Path) -> None:
    """For a command that must find what the hooks keep, from whichever shell it is run."""
    if home := _in_force(root).get("UASEK_HOME"):
        os.environ.setdefault("UASEK_HOME", home)


def saved_settings(root: Path | None) -> dict[str, str]:
    """With None, those for every project."""
    with suppress(OSError, ValueError):
        return dict(json.loads(_file(root).read_bytes()))
    return {}


def save_settings(root: Path | None, settings: dict[str, str]) -> None:
    if settings:
        write_text(_file(root), json.dumps(settings, indent=2) + "\n", private=True)
    else:
        _file(root).unlink(missing_ok=True)


def _in_force(root: Path | None) -> dict[str, str]:
    return saved_settings(None) | saved_settings(root)


def _file(root: Path | None) -> Path:
    name = digest(str(shared_folder(root))) if root else "user"
    return user_data() / "connections" / f"{name}.json"
