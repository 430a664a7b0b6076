"""Calling a store's operations by name, with JSON in and out."""

import json
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from uasek_vec.errors import InvalidInputError
from uasek_vec.store import MemoryStore


def perform(
    store: MemoryStore, name: str, arguments: Mapping[str, Any], request: str | None = None
) -> str:
    """Run `search`, `conflicts.resolve` or any other `@operation`, and return its result as JSON.

    A `request` id makes it safe to send again: its writes are applied at most once.
    """
    method = attrgetter(name)(store)
    if not getattr(method, "is_operation", False):
        raise InvalidInputError(f"There is no operation named {json.dumps(name)}.")

    def run() -> str:
        return str(method(**arguments).model_dump_json())

    if request is None:
        return run()
    with store._workspace.using(writes=False):
        return store._workspace.db.once(request, run)
