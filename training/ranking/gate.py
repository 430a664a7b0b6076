"""Fitting the maps of a task's vector, and the weights that decide on an offer."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from bench.data import FOLDS, fold_of
from training.ranking.examples import Example
from uasek_vec.search import offering, ranking
from uasek_vec.search.tasks import Maps

MOST_OF_A_BENCHMARK = 80
# In the data most prompts need a note, and in use most do not.
WEIGHT_OF_NEEDING_NONE = 3
CONTENDERS = 8
MAP_PENALTY = 1 / 60


def fit_task_to_note(taught: list[Example], prompt: np.ndarray, note: np.ndarray) -> np.ndarray:
    """What, added to a search's points, makes the needed notes likeliest."""

    def padded(arrays: Iterator[np.ndarray], value: float) -> torch.Tensor:
        tensors = [torch.tensor(each, dtype=torch.float32) for each in arrays]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, value)

    prompts = padded((each.evidence.vector - prompt for each in taught), 0)
    notes = padded((each.vectors - note for each in taught), 0)
    points = padded((ranking.points(x.evidence) for x in taught), -50)
    gains = padded((each.gains / each.gains.sum() for each in taught), 0)
    matrix = torch.zeros(len(prompt), len(note), requires_grad=True)
    optimizer = torch.optim.LBFGS([matrix], max_iter=20, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        odds = (points + (notes @ (prompts @ matrix)[:, :, None])[:, :, 0]).log_softmax(1)
        total = MAP_PENALTY * matrix.square().sum() - (odds * gains).sum()
        total.backward()
        return total

    optimizer.step(loss)
    return matrix.detach().numpy()


def fit_needs_notes(taught: list[Example]) -> np.ndarray:
    once = {each.query: each for each in taught}.values()
    vectors, needs = [x.evidence.vector for x in once], [x.gains.any() for x in once]
    return LogisticRegression(C=10, max_iter=500).fit(vectors, needs).coef_[0]


def fit_maps(everything: Sequence[Example]) -> tuple[Maps, list[dict[str, np.ndarray]]]:
    """On the written projects alone. Also each example's signs, by maps that have not seen it."""
    written = [each for each in everything if each.is_written and each.is_whole_store]
    prompt = np.mean([each.evidence.vector for each in written], axis=0)
    note = np.mean([each.vectors.mean(0) for each in written], axis=0)
    tasks = [each for each in written if each.gains.any()]
    matrices = [
        fit_task_to_note([x for x in tasks if x.fold != fold], prompt, note)
        for fold in range(FOLDS)
    ]
    directions = [
        fit_needs_notes([x for x in written if fold_of(x.query) != fold]) for fold in range(FOLDS)
    ]
    unseen = [
        Maps(prompt, note, matrices[each.fold], directions[fold_of(each.query)]).signs(
            each.evidence.vector, each.vectors, each.is_talk
        )
        for each in everything
    ]
    return Maps(prompt, note, np.mean(matrices, axis=0), np.mean(directions, axis=0)), unseen


def fit_offers(
    everything: Sequence[Example], mapped: Sequence[dict[str, np.ndarray]]
) -> dict[str, float]:
    of_project = defaultdict(list)
    for each, its_signs in zip(everything, mapped, strict=True):
        of_project[each.project, each.suite == "Idle"].append((each, its_signs))
    rows, labels, costs = [], [], []
    for some in of_project.values():
        most = len(some) if some[0][0].is_written else min(len(some), MOST_OF_A_BENCHMARK)
        for each, its_signs in random.sample(some, most):
            signs = offering.signs(each.evidence, its_signs, each.memories, each.is_talk)
            best = each.best_of_each_memory(signs["share of the odds"])[:CONTENDERS]
            rows += list(np.array(list(signs.values())).T[best])
            labels += list(each.gains[best] > 0)
            costs += [1 if each.gains.any() else WEIGHT_OF_NEEDING_NONE] * len(best)
    model = LogisticRegression(C=10, fit_intercept=False, max_iter=500).fit(rows, labels, costs)
    return {name: round(float(w), 2) for name, w in zip(signs, model.coef_[0], strict=True)}
