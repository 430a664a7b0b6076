"""Where each kind of store is: a project's, a scope's, and the user's personal one.

Each is a folder with a database of its own. That is the wall between scopes: no statement, count
or cache can reach from one into another.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from uasek_vec import limits
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, STATE_FILE, Settings
from uasek_vec.errors import InvalidInputError
from uasek_vec.worktrees import counterpart

SCOPES_FOLDER = ".scopes"  # No long task's folder can start with a dot.
SCOPE_NAME_FILE = ".scope"
AGENTS_FOLDER = "agents"


class Place(NamedTuple):
    root: Path
    """The checkout whose files and state are meant."""
    folder: Path
    """The store's own files."""
    kind: Literal["project", "scope", "personal"] = "project"
    scope: str | None = None

    @classmethod
    def of_project(cls, root: Path) -> "Place":
        """A linked worktree keeps a store that it already has."""
        own, shared = root / MEMORY_FOLDER, shared_folder(root)
        if own == shared or own.resolve() == shared.resolve():  # People link the one to the other.
            return cls(root, shared)
        has_own = any(os.path.lexists(own / each) for each in (DATABASE_FILE, SCOPES_FOLDER))
        return cls(root, own if has_own else shared)

    @classmethod
    def personal(cls, settings: Settings) -> "Place":
        return cls(home_of(settings), home_of(settings) / "personal", "personal")

    def scoped(self, name: str) -> "Place":
        folder = self.project_folder / SCOPES_FOLDER / digest(checked_scope(name))
        return Place(self.root, folder, "scope", name)

    @property
    def is_personal(self) -> bool:
        return self.kind == "personal"

    @property
    def unscoped(self) -> "Place":
        """The store that a scope is in. Any other is its own."""
        return Place(self.root, self.project_folder) if self.kind == "scope" else self

    @property
    def database(self) -> Path:
        return self.folder / DATABASE_FILE

    @property
    def project_folder(self) -> Path:
        return self.folder.parent.parent if self.kind == "scope" else self.folder

    @property
    def worktree(self) -> str:
        """The root, if the store is another checkout's. Else empty."""
        is_shared = not self.is_personal and self.project_folder != self.root / MEMORY_FOLDER
        return str(self.root) if is_shared else ""

    def backups(self, settings: Settings) -> Path:
        """The automatic ones. A project's folder there holds those of its scopes too."""
        return self._within(home_of(settings) / "backups")

    def agents_folder(self, settings: Settings) -> Path:
        """What this user's hooks keep. It is outside the project, where nothing can commit it."""
        return self._within(home_of(settings) / AGENTS_FOLDER)

    def _within(self, folder: Path) -> Path:
        name = self.project_folder.parent.parent.name[:40].lstrip(".")
        name = "personal" if self.is_personal else name
        own = folder / f"{name}-{digest(str(self.project_folder))[:12]}"
        return own / SCOPES_FOLDER / self.folder.name if self.kind == "scope" else own


def shared_folder(root: Path) -> Path:
    """A folder inside a worktree shares only if it is a project, and not just a named place."""
    if (other := counterpart(root)) != root:
        marks = (root / ".git", root / STATE_FILE, other / MEMORY_FOLDER)
        root = other if any(map(os.path.lexists, marks)) else root
    return root / MEMORY_FOLDER


def home_of(settings: Settings) -> Path:
    return Path(settings.home or str(Settings.from_environment().home))


def scopes_in(folder: Path) -> Iterator[str]:
    """The names of those in a store's folder, or in the folder of its backups."""
    for file in (folder / SCOPES_FOLDER).glob(f"[!.]*/{SCOPE_NAME_FILE}"):
        with suppress(FileNotFoundError):  # It has just been erased.
            name = file.read_bytes().decode(errors="replace")
            if digest(name) == file.parent.name:
                yield name


def checked_scope(name: object) -> str:
    """An empty name is refused, so that a missing user id cannot mean everyone's store."""
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    if not is_text or not 0 < len(str(name)) <= limits.SCOPE_CHARACTERS:
        raise InvalidInputError(
            f"`scope` cannot be {name!r:.60}. Give a name of 1 to {limits.SCOPE_CHARACTERS} "
            "printable characters, with no space at either end."
        )
    return str(name)


def digest(text: str) -> str:
    """As a file's name, which no file system could confuse with another text's."""
    import hashlib  # Few hooks need OpenSSL.

    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
