"""One way to reach a store: on a server, through the resident process, or in this one."""

import json
import os
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uasek_vec import residence
from uasek_vec.config import ProjectFolder, Role, Settings, bundled
from uasek_vec.errors import InvalidInputError
from uasek_vec.files import file_id
from uasek_vec.interfaces.resident import link
from uasek_vec.places import Place, checked_scope

if TYPE_CHECKING:
    from uasek_vec.interfaces.http.remote import Remote
    from uasek_vec.store import MemoryStore

Reply = dict[str, Any]

OPERATIONS_FILE = bundled("schemas") / "operations.json"
TAKE_IN_PERSONAL = ("search", "context", "recall")
"""The operations that read the personal store as well as the project's."""


@cache
def operation_table() -> dict[str, dict[str, Any]]:
    """`MemoryStore`'s, as `make schemas` wrote it: importing the store takes too long."""
    table: dict[str, dict[str, Any]] = json.loads(OPERATIONS_FILE.read_bytes())
    return table


class Client:
    """Safe to share between threads. It imports the store only if it has to run it."""

    def __init__(
        self,
        root: Path,
        role: Role = "main",
        *,
        scope: str | None = None,
        personal: bool = False,
        local: bool = False,
    ) -> None:
        """With `personal`, its store is the personal one. With `local`, it is no server's."""
        if personal and scope is not None:
            raise InvalidInputError("The personal store has no scopes. Choose one or the other.")
        self.root, self.role, self.scope = root, role, scope
        self.settings = Settings.from_environment()
        self._folder, self._is_personal = ProjectFolder(root), personal
        self.server: Remote | None = None
        if scope is not None:
            checked_scope(scope)
        if not (personal or local) and (url := os.environ.get("UASEK_SERVER")):
            from uasek_vec.interfaces.http import remote

            self.server = remote.Remote(self, url, scope)

    @property
    def place(self) -> Place:
        """Found anew each time, since a worktree's store may be merged into the shared one."""
        if self._is_personal:
            return Place.personal(self.settings)
        project = Place.of_project(self.root)
        return project if self.scope is None else project.scoped(self.scope)

    @cached_property
    def store(self) -> "MemoryStore":
        """The local store, opened in this process."""
        from uasek_vec.engine.caller import Caller
        from uasek_vec.store import MemoryStore

        return MemoryStore._of(Caller(self.place, self.role, self.settings, reads_personal=True))

    @property
    def local_store(self) -> "MemoryStore":
        """For what cannot be done through a server."""
        if self.server:
            raise self.server.refusal()
        return self.store

    @property
    def local(self) -> "Client":
        """Of this machine's store, where what is captured stays even if a server has the rest."""
        return self._local if self.server else self

    def personal_beside(self) -> "Client | None":
        """The personal store, if there is one and this client's searches take it in."""
        is_read = self.scope is None and not self._is_personal
        return self._personal if is_read and self._personal.place.database.exists() else None

    def call(self, operation: str, /, **arguments: Any) -> Reply:
        """The result of a `MemoryStore` operation, such as `save` or `candidates.accept`."""
        if self.server and arguments.get("personal") and self.scope is None:
            return self._personal.call(operation, **arguments)
        if self.server:
            return self.server.call(operation, arguments)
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
            if not self.server:
                self._ask_resident(None, {}, "")

    def start_capture(self) -> None:
        """Have the resident process take in what hooks have left, and do not wait for it."""
        if residence.is_enabled():
            place = self.place
            link.tell(self._message(place, place.database, "capture.status", {}, ""))

    def close(self) -> None:
        for name in vars(self).keys() & {"store", "_personal", "_local"}:
            getattr(self, name).close()

    @cached_property
    def _personal(self) -> "Client":
        return Client(self.root, self.role, personal=True)

    @cached_property
    def _local(self) -> "Client":
        return Client(self.root, self.role, scope=self.scope, local=True)

    def _ask_resident(self, operation: str | None, arguments: Reply, request: str) -> Reply:
        place = self.place
        database, may_be_personal = place.database, operation in TAKE_IN_PERSONAL
        if may_be_personal and not database.exists() and (personal := self.personal_beside()):
            database = personal.place.database
        if not residence.is_enabled() or not os.access(database, os.R_OK):
            raise link.UnreachableError(was_sent=False)
        return link.ask(self._message(place, database, operation, arguments, request))

    def _message(
        self, place: Place, database: Path, operation: str | None, arguments: Reply, request: str
    ) -> Reply:
        store = {
            "place": [str(place.root), str(place.folder), place.kind, place.scope],
            "file": [str(database), file_id(database) or ()],
            "settings": self.settings,
        }
        work = {"operation": operation, "arguments": arguments, "request": request}
        return {**store, "role": self.role, **work}
