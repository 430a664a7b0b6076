"""Readings of the store that only the panel needs."""

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from uasek_vec import times
from uasek_vec.engine.workspace import Operations, operation
from uasek_vec.governance.reflections.ledger import META_FOLDER
from uasek_vec.records import Label, Memory
from uasek_vec.results import History, MemoryList
from uasek_vec.search import weighting
from uasek_vec.storage.catalog import STORES
from uasek_vec.store import Limit

_CURVE_POINTS = 81
_DAYS_AHEAD = 365


class Pulse(BaseModel):
    signature: str
    """Differs from the last one if anything that the panel shows may have changed."""


class Decay(BaseModel):
    now: float
    idle_days: float
    span_days: float
    curve: list[float]
    """At even steps over `span_days` from the last use, if it is not used again."""


class Detail(History):
    decay: Decay


class Views(Operations):
    @operation(writes=False)
    def pulse(self) -> Pulse:
        database, meta = self._workspace.db, self._workspace.folder / META_FOLDER
        others_commits = database.value("PRAGMA data_version")
        own_changes = database.connection.total_changes
        drafts = meta.exists() and meta.stat().st_mtime_ns
        return Pulse(signature=f"{database.generation} {others_commits} {own_changes} {drafts}")

    @operation(writes=False)
    def detail(self, id: Label) -> Detail:
        table = self._workspace.memories
        with self._workspace.db.read():
            memory = table.find(id)
            return Detail(memory=memory, versions=table.versions(memory.id), decay=_decay(memory))

    @operation(writes=False)
    def archived(self, limit: Limit, offset: NonNegativeInt = 0) -> MemoryList:
        """A page of archived memories, the latest to be archived first."""
        database = self._workspace.db
        sql = """SELECT seq FROM memories WHERE archived_at IS NOT NULL AND kind = 'memory'
                 ORDER BY archived_at DESC, seq DESC"""
        with database.read():
            seqs = [seq for (seq,) in database.execute(sql)]
            page = seqs[offset : offset + limit]
            found = self._workspace.memories.by_seq(page)
        return MemoryList(memories=[found[seq] for seq in page], total=len(seqs))


def _decay(memory: Memory) -> Decay:
    idle = max((times.now() - memory.last_accessed_at).total_seconds() / times.DAY, 0)
    days = np.linspace(0, idle + _DAYS_AHEAD, _CURVE_POINTS)
    curve = weighting.decay(STORES.index(memory.store), days * times.DAY, memory.access_count)
    return Decay(
        now=weighting.decay_of(memory), idle_days=idle, span_days=days[-1], curve=curve.tolist()
    )
