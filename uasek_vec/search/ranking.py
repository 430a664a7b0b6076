"""From evidence to relevance, by the weights in `models/ranking.json`."""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray

from uasek_vec.config import bundled
from uasek_vec.inference.runtime import Floats
from uasek_vec.records import Memory
from uasek_vec.search.evidence import IN_THE_PERIOD, Evidence
from uasek_vec.storage.passages import Ids

WEIGHTS_FILE = bundled("models") / "ranking.json"

# Points are log-odds. These spread them over 0 to 1, so that bounded weights stay small changes.
_MIDPOINT = 7.0
_SPREAD = 3.6

_LEAST_SUPPORT = 0.65
_SUPPORT = {"meaning": 1.0, "words": 0.6, "every word": 0.4, "identifier": 1.0, IN_THE_PERIOD: 1.0}


@cache
def weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes())["weights"])


def points(evidence: Evidence) -> Floats:
    return _weighted(evidence, weights())


def best_of_each_memory(points: Floats, memories: Ids) -> Ids:
    """The positions of the passages that stand for their memories, best first."""
    order = np.argsort(-points, kind="stable")
    return order[np.sort(np.unique(memories[order], return_index=True)[1])]


def relevance(points: Floats) -> Floats:
    result: Floats = 1 / (1 + np.exp((_MIDPOINT - points) / _SPREAD))
    return result


def is_weak(evidence: Evidence) -> NDArray[np.bool_]:
    """Judged on a passage's own text: good company and the right date do not make an answer."""
    return _weighted(evidence, _SUPPORT) < _LEAST_SUPPORT


def _weighted(evidence: Evidence, by_sign: dict[str, float]) -> Floats:
    factors = np.array([by_sign.get(name, 0) for name in evidence.signs], np.float32)
    total: Floats = factors @ np.array(list(evidence.signs.values()), np.float32)
    return total


def explain(
    evidence: Evidence, position: int, relevance: float, memory: Memory, decay: float
) -> dict[str, float]:
    """The points that each sign gave one passage, then what its score was made from."""
    given = {name: weights()[name] * sign[position] for name, sign in evidence.signs.items()}
    factors = {name: value for name, value in given.items() if abs(value) >= 0.005}
    factors |= {"relevance": relevance, "importance": memory.importance, "decay": decay}
    return {name: round(float(value), 3) for name, value in factors.items()}
