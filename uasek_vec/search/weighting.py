"""Importance and decay. Both are bounded, so they settle close calls and bury nothing."""

from typing import Any

import numpy as np

from uasek_vec import times
from uasek_vec.config import STORES, Store
from uasek_vec.records import Memory

HALF_LIFE_DAYS: dict[Store, float] = {
    "core": 730,
    "episodic": 30,
    "semantic": 180,
    "procedural": 365,
    "vault": float("inf"),
}

# The most that each can take off a score.
_IMPORTANCE_SHARE = 0.12
_DECAY_SHARE = 0.06
_CORE_SHARE = 0.03

_HALF_LIVES = np.array([HALF_LIFE_DAYS[store] for store in STORES])


def decay_of(memory: Memory) -> float:
    """From 1 when just used towards 0. Each doubling of its uses adds a half-life."""
    idle = (times.now() - memory.last_accessed_at).total_seconds()
    return float(decay(STORES.index(memory.store), idle, memory.access_count))


def decay(store_code: Any, idle_seconds: Any, uses: Any) -> Any:
    """Of numbers or of arrays. A clock that was set back counts as no time passed."""
    half_life = _HALF_LIVES[store_code] * (1 + np.log2(uses + 1))
    # Hyperbolic, so that of two old memories the fresher still comes first.
    return 1 / (1 + np.maximum(idle_seconds, 0) / times.DAY / half_life)


def decay_of_rows(rows: Any) -> Any:
    """Now, for rows of the catalog."""
    idle_seconds = (times.to_microseconds(times.now()) - rows["last_used"]) / 1e6
    return decay(rows["store"], idle_seconds, rows["uses"])


def weight(store_code: Any, importance: Any, decayed: Any) -> Any:
    """What relevance is multiplied by: from about 0.8 to 1."""
    return (
        (1 - _IMPORTANCE_SHARE * (1 - importance))
        * (1 - _DECAY_SHARE * (1 - decayed))
        * (1 - _CORE_SHARE * (store_code != STORES.index("core")))
    )
