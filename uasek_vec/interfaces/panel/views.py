"""Readings of the store that only the panel needs."""

import threading

import numpy as np
from pydantic import BaseModel

from uasek_vec import times
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.engine import Engine
from uasek_vec.engine.operations import Group, operation
from uasek_vec.files import file_signature
from uasek_vec.governance.reflections.ledger import META_FOLDER
from uasek_vec.memories.browsing import history
from uasek_vec.records import Label, Limit, Memory, Offset
from uasek_vec.results import History, MemoryList
from uasek_vec.search import weighting
from uasek_vec.storage.database import Database
from uasek_vec.storage.filters import ARCHIVED
from uasek_vec.storage.snapshot import STORES

_CURVE_POINTS = 81
_DAYS_AHEAD = 365


class Decay(BaseModel):
    now: float
    idle_days: float
    span_days: float
    curve: list[float]
    """At even steps over `span_days` from the last use, if it is not used again."""


class Detail(History):
    decay: Decay
    personal: bool


def detail(call: Call, id: Label) -> Detail:
    found = history(call, id)
    return Detail(**dict(found), decay=_decay(found.memory), personal=call.place.is_personal)


def archived(call: Call, limit: Limit, offset: Offset = 0) -> MemoryList:
    """A page of archived memories, the latest to be archived first."""
    with call.db.read():
        page = call.memories.latest((ARCHIVED,), limit, offset, by="archived_at")
        return MemoryList(memories=page, total=call.memories.count((ARCHIVED,)))


class Views(Group):
    detail = operation(detail, "anyone", panel=True, by_id=True)
    archived = operation(archived, "anyone", panel=True)


class Pulse:
    """On a connection of its own, since each sees only the commits of others."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._database, self._turn = engine, Database(engine.path), threading.Lock()

    def signature(self) -> str:
        """Differs from the last one if anything that the panel shows may have changed."""
        with self._turn, our_errors(self._engine):
            drafts = file_signature(self._engine.folder / META_FOLDER)
            return f"{self._database.change_mark()} {drafts}"

    def close(self) -> None:
        self._database.close()


def _decay(memory: Memory) -> Decay:
    idle = max((times.now() - memory.last_accessed_at).total_seconds() / times.DAY, 0)
    days = np.linspace(0, idle + _DAYS_AHEAD, _CURVE_POINTS)
    curve = weighting.decay(STORES.index(memory.store), days * times.DAY, memory.access_count)
    return Decay(
        now=weighting.decay_of(memory), idle_days=idle, span_days=days[-1], curve=curve.tolist()
    )
