"""The stores that one panel shows: its own and, for a project, the personal one and each scope."""

import threading
from typing import Any

from pydantic_core import from_json

from uasek_vec.engine.call import our_errors
from uasek_vec.engine.engine import Engine
from uasek_vec.engine.operations import perform
from uasek_vec.errors import NotFoundError, StorageError
from uasek_vec.files import file_signature
from uasek_vec.governance.reflections.ledger import META_FOLDER
from uasek_vec.interfaces.client import Client, Reply
from uasek_vec.interfaces.panel.views import Views
from uasek_vec.places import scopes_in
from uasek_vec.storage.database import Database

PERSONAL, SCOPE = "personal", "scope:"


class Space:
    def __init__(self, client: Client) -> None:
        self.client, caller = client, client.local_store._caller
        self._views, self._pulses = Views(caller), [_Pulse(caller.engine)]
        self._agents = caller.place.agents_folder(caller.settings)
        if caller.place.kind == "project":  # Its searches and its inbox take that in.
            self._pulses.append(_Pulse(caller.personal.engine, may_fail=True))

    def view(self, name: str, arguments: dict[str, Any]) -> Reply:
        reply: Reply = from_json(perform(self._views, name, arguments))
        return reply

    def signature(self) -> str:
        """Differs from the last one if anything that the panel shows may have changed."""
        from_hooks = map(file_signature, sorted(self._agents.glob("*/")))  # Offers, and new turns.
        return " ".join([*(each.signature() for each in self._pulses), *map(str, from_hooks)])

    def close(self) -> None:
        for each in self._pulses:
            each.close()


class Spaces:
    """By name: the panel's own has none, and the others are `personal` and `scope:NAME`."""

    def __init__(self, client: Client) -> None:
        self._own, self._turn = client, threading.Lock()
        self._open = {"": Space(client)}

    def others(self) -> list[str]:
        """A panel that was opened on a scope, or on the personal store, reaches nothing else."""
        if (place := self._own.place).kind != "project":
            return []
        return [PERSONAL, *(SCOPE + name for name in sorted(scopes_in(place.folder)))]

    def named(self, name: str) -> Space:
        with self._turn:
            if name not in self._open:
                if name not in self.others():
                    raise NotFoundError(f"This panel shows no store named {name!r:.60}.")
                scope = None if name == PERSONAL else name.removeprefix(SCOPE)
                client = Client(self._own.root, self._own.role, scope=scope, personal=not scope)
                self._open[name] = Space(client)
            return self._open[name]

    def close(self) -> None:
        for name, space in self._open.items():
            space.close()
            if name:
                space.client.close()


class _Pulse:
    """On a connection of its own, since each sees only the commits of others."""

    def __init__(self, engine: Engine, *, may_fail: bool = False) -> None:
        self._engine, self._database, self._turn = engine, Database(engine.path), threading.Lock()
        self._may_fail = may_fail

    def signature(self) -> str:
        try:
            with self._turn, our_errors(self._engine):
                drafts = file_signature(self._engine.folder / META_FOLDER)
                return f"{self._database.change_mark()} {drafts}"
        except StorageError as error:
            if not self._may_fail:
                raise
            return str(error)

    def close(self) -> None:
        self._database.close()
