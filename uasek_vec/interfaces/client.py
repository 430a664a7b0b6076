"""One way to reach a store: through its resident process if possible, else in this one."""

import json
import os
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uasek_vec import residence
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, ProjectFolder, Role, Settings, bundled
from uasek_vec.files import file_id
from uasek_vec.interfaces.resident import link

if TYPE_CHECKING:
    from uasek_vec.store import MemoryStore

Reply = dict[str, Any]

OPERATIONS_FILE = bundled("schemas") / "operations.json"


@cache
def operation_table() -> dict[str, dict[str, Any]]:
    """`MemoryStore`'s, as `make schemas` wrote it: importing the store takes too long."""
    table: dict[str, dict[str, Any]] = json.loads(OPERATIONS_FILE.read_bytes())
    return table


class Client:
    """Safe to share between threads. It imports the store only if it has to run it."""

    def __init__(self, root: Path, role: Role = "main") -> None:
        self.root, self.role = root, role
        self.settings = Settings.from_environment()
        self._folder = ProjectFolder(root)

    @cached_property
    def store(self) -> "MemoryStore":
        """The store, opened in this process."""
        from uasek_vec.store import MemoryStore

        return MemoryStore(self.root, role=self.role, settings=self.settings)

    def call(self, operation: str, /, **arguments: Any) -> Reply:
        """The result of a `MemoryStore` operation, such as `save` or `candidates.accept`."""
        self._folder.require_in_place()
        declared, request = operation_table().get(operation), None
        if declared and declared["resident"]:
            request = os.urandom(12).hex()
            try:
                return self._ask_resident(operation, arguments, request)
            except link.UnreachableError as error:
                if not error.was_sent:
                    request = None
                elif "touch" in declared["arguments"]:
                    arguments["touch"] = False  # It may have been counted already.

        from uasek_vec.engine.operations import Request, perform

        once = Request(request) if request else None
        reply: Reply = json.loads(perform(self.store, operation, arguments, once))
        return reply

    def start_background_work(self) -> None:
        """Have the resident process look at the store, as after an import in this one."""
        with suppress(link.UnreachableError):
            self._ask_resident(None, {}, "")

    def close(self) -> None:
        if "store" in self.__dict__:
            self.store.close()

    def _ask_resident(self, operation: str | None, arguments: Reply, request: str) -> Reply:
        database = self.root / MEMORY_FOLDER / DATABASE_FILE
        if not residence.is_enabled() or not os.access(database, os.R_OK):
            raise link.UnreachableError(was_sent=False)
        store = {"root": str(self.root), "file": file_id(database), "settings": self.settings}
        work = {"operation": operation, "arguments": arguments, "request": request}
        return link.ask({**store, "role": self.role, **work})
