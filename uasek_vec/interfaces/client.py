"""One way to reach a store: through its resident process if possible, else in this one."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, Role, Settings
from uasek_vec.interfaces.resident import link

if TYPE_CHECKING:
    from uasek_vec.store import MemoryStore

Reply = dict[str, Any]

# These run a model, so they are worth starting a resident process for.
_RESIDENT_OPERATIONS = {
    "save",
    "search",
    "context",
    "recall",
    "edit",
    "restore",
    "forget",
    "candidates.accept",
}
_COUNT_AS_USE = {"search", "context"}


class Client:
    """Safe to share between threads. It imports the store only if it has to run it."""

    def __init__(self, root: Path, role: Role = "main") -> None:
        self.root, self.role = root, role
        self.settings = Settings.from_environment()

    @cached_property
    def store(self) -> "MemoryStore":
        """The store, opened in this process."""
        from uasek_vec.store import MemoryStore

        return MemoryStore(self.root, role=self.role, settings=self.settings)

    def call(self, operation: str, **arguments: Any) -> Reply:
        """The result of a `MemoryStore` operation, such as `save` or `candidates.accept`."""
        request = None
        if operation in _RESIDENT_OPERATIONS and self._may_use_resident():
            request = os.urandom(12).hex()
            message = {"operation": operation, "arguments": arguments, "request": request}
            try:
                return link.ask(self.root, self.settings, {**message, "role": self.role})
            except link.UnreachableError as error:
                if error.was_sent and operation in _COUNT_AS_USE:
                    arguments["touch"] = False  # It may have been counted already.

        from uasek_vec.interfaces.operations import perform

        reply: Reply = json.loads(perform(self.store, operation, arguments, request))
        return reply

    def close(self) -> None:
        if "store" in self.__dict__:
            self.store.close()

    def _may_use_resident(self) -> bool:
        return link.is_enabled() and os.access(self.root / MEMORY_FOLDER / DATABASE_FILE, os.R_OK)
