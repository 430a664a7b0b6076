"""Long-term memory for AI agents and the people who work with them.

What is named here is the public interface. Everything else in the package may change.
"""

from typing import TYPE_CHECKING

from uasek_vec.config import Settings
from uasek_vec.errors import (
    InvalidInputError,
    ModelError,
    NotFoundError,
    RefusedError,
    StorageError,
    UasekError,
)

if TYPE_CHECKING:
    from uasek_vec.memory.store import MemoryStore
    from uasek_vec.records import Memory
    from uasek_vec.results import Conflict, ForgetResult, Hit, SaveResult, SearchResult

__version__ = "0.1.0"
__all__ = [
    "Conflict",
    "ForgetResult",
    "Hit",
    "InvalidInputError",
    "Memory",
    "MemoryStore",
    "ModelError",
    "NotFoundError",
    "RefusedError",
    "SaveResult",
    "SearchResult",
    "Settings",
    "StorageError",
    "UasekError",
]


def __getattr__(name: str) -> object:
    """Import the heavy names at first use, so that the command line starts quickly."""
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module 'uasek_vec' has no attribute {name!r}")
    home = {"MemoryStore": "memory.store", "Memory": "records"}.get(name, "results")
    return getattr(import_module(f"uasek_vec.{home}"), name)
