"""Long-term memory for AI agents and the people who work with them.

What is named here is the public interface. Everything else in the package may change.
"""

from typing import TYPE_CHECKING

from uasek_vec.config import Settings
from uasek_vec.errors import (
    ChangedError,
    InvalidInputError,
    ModelError,
    NotFoundError,
    RefusedError,
    StorageError,
    UasekError,
)

if TYPE_CHECKING:
    from uasek_vec.asynchronous import AsyncMemoryStore
    from uasek_vec.context import ProjectContext
    from uasek_vec.records import Memory
    from uasek_vec.results import Conflict, ForgetResult, Hit, SaveResult, SearchResult
    from uasek_vec.store import MemoryStore
    from uasek_vec.transfer.conversations import import_conversations
    from uasek_vec.transfer.exporting import ExportResult, export_path
    from uasek_vec.transfer.importing import import_path
    from uasek_vec.transfer.reading import ImportResult

__version__ = "0.2.0"
__all__ = [
    "AsyncMemoryStore",
    "ChangedError",
    "Conflict",
    "ExportResult",
    "ForgetResult",
    "Hit",
    "ImportResult",
    "InvalidInputError",
    "Memory",
    "MemoryStore",
    "ModelError",
    "NotFoundError",
    "ProjectContext",
    "RefusedError",
    "SaveResult",
    "SearchResult",
    "Settings",
    "StorageError",
    "UasekError",
    "export_path",
    "import_conversations",
    "import_path",
]
_HOMES = (
    "records",
    "results",
    "store",
    "transfer.importing",
    "transfer.exporting",
    "transfer.conversations",
    "context",
    "asynchronous",
)


def __getattr__(name: str) -> object:
    """Import the heavy names at first use, so that the command line starts quickly."""
    from importlib import import_module

    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"uasek_vec.{home}"), name, None):
            return found
    raise AttributeError(f"module 'uasek_vec' has no attribute {name!r}")
