"""One memory in full."""

import numpy as np
from pydantic import BaseModel

from uasek_vec import times
from uasek_vec.config import STORES
from uasek_vec.engine.call import Call
from uasek_vec.interfaces.panel.markdown import Node, tree_of
from uasek_vec.interfaces.panel.views.lists import Row, marked
from uasek_vec.memories.browsing import history
from uasek_vec.records import Label, Memory
from uasek_vec.results import History
from uasek_vec.search import weighting
from uasek_vec.storage.filters import ARCHIVED, Condition

_CURVE_POINTS = 81
_DAYS_AHEAD = 365
_MOST_REPLACED = 5


class Decay(BaseModel):
    now: float
    idle_days: float
    span_days: float
    curve: list[float]
    """At even steps over `span_days` from the last use, if it is not used again."""


class Detail(History, Row):
    decay: Decay
    personal: bool
    blocks: list[Node] | None
    """Its text as Markdown, unless it is too long for that."""
    newer: Memory | None
    """What outdates it, or has replaced it."""
    replaced: list[Memory]
    """Some that were archived in its favour."""


def detail(call: Call, id: Label) -> Detail:
    with call.db.read():
        found = history(call, id)
        memory, (row,) = found.memory, marked(call, [found.memory])
        in_its_favour = ARCHIVED, Condition("replaced_by", "=", memory.id)
        return Detail(
            **dict(found) | dict(row),
            decay=_decay(memory),
            personal=call.place.is_personal,
            blocks=tree_of(memory.content),
            newer=call.memories.get(row.outdated_by or memory.replaced_by or ""),
            replaced=call.memories.latest(in_its_favour, _MOST_REPLACED, by="archived_at"),
        )


def _decay(memory: Memory) -> Decay:
    idle = max((times.now() - memory.last_accessed_at).total_seconds() / times.DAY, 0)
    days = np.linspace(0, idle + _DAYS_AHEAD, _CURVE_POINTS)
    curve = weighting.decay(STORES.index(memory.store), days * times.DAY, memory.access_count)
    return Decay(
        now=weighting.decay_of(memory), idle_days=idle, span_days=days[-1], curve=curve.tolist()
    )
