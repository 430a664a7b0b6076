"""Fitting the points that each sign gives."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from training.ranking.examples import Example
from uasek_vec.inference.models import Models
from uasek_vec.search import ranking, reranking
from uasek_vec.search.evidence import IN_THE_PERIOD
from uasek_vec.search.tasks import SUITS

Weights = dict[str, float]

# The data has too few identifiers to fit one, and an exact match must simply win. Nor has it
# questions that are only about a period. The map is fitted to add 1, but to tasks alone.
FIXED = {"identifier": 7.0, IN_THE_PERIOD: 14.0, SUITS: 0.45}
SIGNS = [name for name in ranking.weights() if name not in reranking.SIGNS]
# So that no kind of data decides everything by its size.
SUITE_WEIGHTS = {
    "LoCoMo": 1.5,
    "History": 1.5,
    "Notes": 1.0,
    "XQuAD same": 0.25,
    "XQuAD across": 0.3,
    "Written notes": 0.2,
    "Written instructions": 0.2,
}
_LONGEST_LIST = 40


def softmax_fit(
    lists: list[tuple[np.ndarray, np.ndarray]], start: np.ndarray, bounds: list[tuple] | None = None
) -> np.ndarray:
    """Weights that make each list's gains most likely. A list is (signs, gains)."""
    signs, gains = map(np.concatenate, zip(*lists, strict=True))
    sizes = [len(each) for _, each in lists]
    edges = np.cumsum([0, *sizes[:-1]])
    totals, signs = np.add.reduceat(gains, edges), signs.astype(float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        points = signs @ weights
        odds = np.exp(points)
        sums = np.add.reduceat(odds, edges)
        value = totals @ np.log(sums) - gains @ points + 0.05 * weights @ weights
        return value, (odds * np.repeat(totals / sums, sizes) - gains) @ signs + 0.1 * weights

    return minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x


def points(example: Example, weights: Weights) -> np.ndarray:
    return sum(weights.get(name, 0) * sign for name, sign in example.evidence.signs.items())


def fit_first_stage(taught: Sequence[Example]) -> Weights:
    bounds = [(FIXED.get(name, -20), FIXED.get(name, 20)) for name in SIGNS]
    weights = np.array([FIXED.get(name, 8.0 * (name == "meaning")) for name in SIGNS])
    matrices = [
        np.array([each.evidence.signs.get(name, 0 * each.gains) for name in SIGNS]).T
        for each in taught
    ]
    for _ in range(2):  # Which passage stands for a memory depends on the weights.
        lists = []
        for each, signs in zip(taught, matrices, strict=True):
            best = each.best_of_each_memory(signs @ weights)[:_LONGEST_LIST]
            lists.append((signs[best], each.gains[best] * SUITE_WEIGHTS[each.suite]))
        weights = softmax_fit(lists, weights, bounds)
    return {name: round(float(weight), 2) for name, weight in zip(SIGNS, weights, strict=True)}


def add_second_opinion(example: Example, weights: Weights, models: Models) -> None:
    """To its signs, as a search would."""
    contenders = reranking.contenders(own := points(example, weights))
    texts = [example.texts[each] for each in contenders]
    for name, read in reranking.cross_encode(example.query, texts, own[contenders], models).items():
        example.evidence.signs[name] = 0 * example.gains
        example.evidence.signs[name][contenders] = read


def fit_second_stage(taught: Sequence[Example], first: Weights) -> Weights:
    """Each cross-encoder's weight, beside a weight of 1 for the first stage."""
    weights = {}
    for name in reranking.SIGNS:
        lists = []
        for each in taught:
            if (sign := each.evidence.signs.get(name)) is not None:
                own = points(each, first)
                best = each.best_of_each_memory(own + sign / 2)
                if len(read := best[sign[best] != 0]):
                    gains = each.gains[read] * SUITE_WEIGHTS[each.suite]
                    lists.append((np.c_[own, sign][read], gains))
        of_first, of_second = softmax_fit(lists, np.array([0.5, 0.2]))
        weights[name] = round(float(of_second / of_first), 2)
    return weights
