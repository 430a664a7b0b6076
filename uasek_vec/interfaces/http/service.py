"""Running a visitor's operation, in their scope and role, and at most once."""

import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from uasek_vec import times
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.operations import Group, Operation, Request, operations_of
from uasek_vec.errors import InvalidInputError, NotFoundError, StorageError, UasekError
from uasek_vec.inference.download_policy import downloading
from uasek_vec.interfaces.client import Reply
from uasek_vec.interfaces.http.gate import Visitor
from uasek_vec.interfaces.http.protocol import KEY_KEPT_SECONDS, SCOPE_HEADER
from uasek_vec.interfaces.tending import TendedStores
from uasek_vec.places import digest
from uasek_vec.storage.receipts import Receipt
from uasek_vec.store import MemoryStore
from uasek_vec.transfer.carrying import Carrying

_MOST_REMEMBERED = 1_000
"""Of the replies to purges, which the database cannot hold."""

_log = logging.getLogger("uasek_vec")


def served_operations(caller: Caller) -> dict[str, Operation]:
    """With the owner's, so that a call to one is told why it is refused."""
    groups: list[Group] = [MemoryStore._of(caller), Carrying(caller)]
    return {name: each for group in groups for name, each in operations_of(group).items()}


class Service:
    """Shared by threads."""

    def __init__(self, served: Caller) -> None:
        self.served, self._operations = served, served_operations(served)
        self._stores = TendedStores(_note_failure)
        self._turns = WeakValueDictionary[str, threading.Semaphore]()
        self._lock, self._purges = threading.Lock(), OrderedDict[str, Receipt]()

    def close(self) -> None:
        self._stores.close()

    def run(
        self, visitor: Visitor, name: str, arguments: Mapping[str, Any], key: str | None = None
    ) -> str:
        """Returns the result as JSON. Call it in a context of its own."""
        if (declared := self._operations.get(name)) is None:
            raise NotFoundError(f"There is no operation named {name!r:.60}. See /openapi.json.")
        if "scope" in arguments and not declared.owner:
            raise InvalidInputError(f"`scope` is no argument. Send the header {SCOPE_HEADER}.")
        place = self.served.place
        place = place if visitor.scope is None else place.scoped(visitor.scope)
        times.users_zone.set(visitor.zone)
        wanted = Caller(place, visitor.role, self.served.settings, is_remote=True)
        with self._stores.using(wanted) as caller, downloading("an embedder now"):
            try:
                if key is None:
                    return str(declared.run(caller, (), arguments).model_dump_json())
                asked = digest(json.dumps([name, arguments], sort_keys=True))
                request_id = digest(json.dumps([visitor.token, visitor.scope, key]))
                request = Request(request_id, asked=asked, kept_seconds=KEY_KEPT_SECONDS)
                return self._once(caller, name, arguments, request)
            except StorageError as error:
                _log.warning("%s failed. %s", name, error)
                raise

    def _once(self, caller: Caller, name: str, arguments: Mapping[str, Any], sent: Request) -> str:
        """A retry waits for its first try, if that is still under way."""
        declared = self._operations[name]
        with self._lock:
            turn = self._turns.setdefault(sent.id, threading.Semaphore())
        with turn:
            if not declared.rewrites:
                return str(declared.run(caller, (), arguments, sent).model_dump_json())
            if (receipt := self._purges.get(sent.id)) is None:
                reply = declared.run(caller, (), arguments).model_dump_json()
                receipt = self._purges[sent.id] = Receipt(reply, sent.asked)
                if len(self._purges) > _MOST_REMEMBERED:
                    self._purges.popitem(last=False)
            return sent.reply_in(receipt)


class Visit(NamedTuple):
    """What an MCP tool calls, in the place of a `Client`."""

    service: Service
    visitor: Visitor

    def call(self, operation: str, /, **arguments: Any) -> Reply:
        try:
            reply: Reply = json.loads(self.service.run(self.visitor, operation, arguments))
        except UasekError as error:
            raise UasekError(self.service.served.without_paths(str(error))) from error
        return reply


def _note_failure(work: str, error: BaseException) -> None:
    _log.warning("%s failed with %s", work, type(error).__name__)
