"""Where things are, and the settings. Every command imports this, so it stays light."""

import os
import sys
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.worktrees import counterpart

Role = Literal["main", "sub"]
Store = Literal["core", "episodic", "semantic", "procedural", "vault"]
STORES: tuple[Store, ...] = get_args(Store)

MEMORY_FOLDER = Path(".agents", "memory")
DATABASE_FILE = "memory.sqlite3"
STATE_FILE = Path("project-memory", "state.json")
ADAPTERS_FOLDER = Path("ai", "handoff")
"""Of the instructions that are written for each model provider."""
OFF = ("0", "off", "false", "no")
"""The ways to turn a setting off."""
PACK_TOKENS = 2_000
"""A context pack's budget, unless one is given."""
FEWEST_PACK_TOKENS = 50
HOOK_BYTES = 9_500
"""The most that a hook adds: Claude Code and Codex cut what is over 10,000."""


class Settings(NamedTuple):
    """What can be set from outside. Each field has an environment variable."""

    models: str
    """UASEK_MODELS: the folder of compiled models."""
    embedder: str | None = None
    """UASEK_EMBEDDER: a sentence-transformers model, by name or folder."""
    chroma_url: str | None = None
    """UASEK_CHROMA_URL: a Chroma server to hold the index."""
    chroma_token: str | None = None
    """UASEK_CHROMA_TOKEN: its bearer token."""
    chroma_ca: str | None = None
    """UASEK_CHROMA_CA: a certificate file to trust for it."""
    home: str | None = None
    """UASEK_HOME: the folder of the personal store and the automatic backups."""
    automatic_backups: bool = True
    """UASEK_AUTOMATIC_BACKUPS: 0 turns them off."""

    @classmethod
    def from_environment(cls) -> "Settings":
        def read(name: str) -> str | None:
            return os.environ.get(f"UASEK_{name}") or None

        embedder, authority = read("EMBEDDER"), read("CHROMA_CA")
        return cls(
            models=str(absolute(read("MODELS") or user_cache() / "models")),
            embedder=embedder and model_name(embedder),
            chroma_url=read("CHROMA_URL"),
            chroma_token=read("CHROMA_TOKEN"),
            chroma_ca=authority and str(absolute(authority)),
            home=str(absolute(read("HOME") or user_data())),
            automatic_backups=(read("AUTOMATIC_BACKUPS") or "").lower() not in OFF,
        )


def find_root(given: str | os.PathLike[str] | None = None) -> Path:
    """The given folder, else UASEK_ROOT, else the nearest with a store or a repository."""
    if chosen := given or os.environ.get("UASEK_ROOT"):
        root = absolute(chosen)
        if root.is_file():
            raise InvalidInputError(f"The root {root} is a file. Give a project's folder.")
        return root
    here = Path.cwd()
    for folder in (here, *here.parents):
        marks = (folder / STATE_FILE, folder / ".git", folder / MEMORY_FOLDER)
        if any(map(Path.exists, marks)) or (counterpart(folder) / MEMORY_FOLDER).exists():
            return folder
    return here


class ProjectFolder:
    """A root that is made if it never was, but not made again once it has gone."""

    def __init__(self, path: Path) -> None:
        self.path, self._was_there = path, path.is_dir()

    def require_in_place(self) -> None:
        if self.path.is_dir():
            self._was_there = True
        elif self._was_there:
            raise NotFoundError(
                f"The project's folder {self.path} has been moved or deleted, so nothing was done. "
                "Start again from its new place, and run `memory connect` there for each agent."
            )


def absolute(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().resolve()


def model_name(name_or_folder: str) -> str:
    """A name that means the same model from any working directory."""
    folder = absolute(name_or_folder)
    return str(folder) if folder.is_dir() else name_or_folder


def user_cache() -> Path:
    return _users_folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches")


def user_data() -> Path:
    return _users_folder("XDG_DATA_HOME", "~/.local/share", "~/Library/Application Support")


def _users_folder(variable: str, on_linux: str, on_macos: str) -> Path:
    """Not platformdirs: it adds 2 ms to each hook, and on macOS XDG_CACHE_HOME would move this."""
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        base = on_macos
    else:
        base = os.environ.get(variable) or on_linux
    return Path(base).expanduser() / "uasek-vec"


def hosts_path(usual: str) -> Path:
    """Where a host keeps what is by default at `usual` in the user's home, as `.codex/sessions`."""
    top, _, inside = usual.partition("/")
    if top in (".claude", ".claude.json") and (moved := os.environ.get("CLAUDE_CONFIG_DIR")):
        return Path(moved, inside if top == ".claude" else top)
    if top == ".codex" and (moved := os.environ.get("CODEX_HOME")):
        return Path(moved, inside)
    if top == ".gemini" and (moved := os.environ.get("GEMINI_CLI_HOME")):
        return Path(moved, usual)  # This one stands for the home itself.
    return Path.home() / usual


def bundled(folder: Literal["models", "schemas"]) -> Path:
    """A data folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder
