"""Fits `models/ranking.json`, and shows what each sign is worth on data left out of the fit.

Run it as `python -m bench.fit_ranking [--write]`. There are five folds: each holds one LoCoMo
conversation, and a fifth of XQuAD's paragraphs and of the notes.
"""

import json
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bench import data
from uasek_vec import MemoryStore
from uasek_vec.config import bundled
from uasek_vec.search import ranking, reranking
from uasek_vec.search.retrieval import Retriever
from uasek_vec.storage.filters import where

FOLDS = 5
SECOND_STAGE = ["cross-encoder", "multilingual cross-encoder"]
# The data has too few identifiers to fit this, and an exact match must simply win. Nor has it
# questions that are only about a period.
FIXED = {"identifier": 10.0, "in the period": 20.0}
SIGNS = [name for name in ranking.weights() if name not in SECOND_STAGE]
GROUPS = {
    "keywords": ["keyword score", "words", "words just before", "words nearby", "identifier"],
    "neighbours' words": ["words just before", "words nearby"],
    "neighbours' meaning": ["question before", "two before", "next"],
    "the episode's best": ["episode"],
    "place in the episode": ["late in episode", "only asks"],
    "the speaker": ["other speaker"],
    "time phrases": ["saved then", "about then", "says when"],
}
COLUMNS = [("LoCoMo", 5), ("LoCoMo", 10), ("XQuAD same", 1), ("XQuAD across", 1), ("Notes", 1)]
# XQuAD has far more questions than the rest, and must not decide everything.
SUITE_WEIGHTS = {"LoCoMo": 1.0, "XQuAD same": 0.25, "XQuAD across": 0.3, "Notes": 1.0}


class Example(NamedTuple):
    suite: str
    fold: int
    query: str
    finder: Retriever
    passages: np.ndarray
    signs: np.ndarray
    memories: np.ndarray
    gains: np.ndarray
    """For each passage, its memory's share of the query's relevant ones."""


def examples(stores: ExitStack) -> Iterator[Example]:
    for number, corpus in enumerate([*data.locomo(), *data.xquad(), *data.notes()]):
        store = stores.enter_context(
            MemoryStore(stores.enter_context(tempfile.TemporaryDirectory()))
        )
        store.save_many(corpus.memories)
        call = stores.enter_context(store._caller.call())
        finder = Retriever(call.embedder(), call.models, stores.enter_context(call.finding()))
        for suite, queries in corpus.suites.items():
            if suite.startswith("XQuAD"):
                suite = "XQuAD same" if suite[-5:-3] == suite[-2:] else "XQuAD across"
            for query in queries:
                found = finder.evidence(query["query"], 10, finder.catalog.allowed(where()))
                absent = np.zeros(len(found.passages))
                signs = np.array([found.signs.get(name, absent) for name in SIGNS]).T
                memories = finder.catalog.rows["memory"][found.passages]
                known = filter(call.memories.get, query["relevant"])
                relevant = np.isin(memories, [call.memories.seq_of(each) for each in known])
                part = number if suite == "LoCoMo" else zlib.crc32(query["relevant"][0].encode())
                gains = relevant / len(query["relevant"])
                yield Example(
                    suite,
                    part % FOLDS,
                    query["query"],
                    finder,
                    found.passages,
                    signs,
                    memories,
                    gains,
                )


def best_of_each_memory(example: Example, points: np.ndarray) -> np.ndarray:
    order = np.argsort(-points, kind="stable")
    return order[np.sort(np.unique(example.memories[order], return_index=True)[1])]


def softmax_fit(
    lists: list[tuple[np.ndarray, np.ndarray]], start: np.ndarray, bounds: list[tuple] | None = None
) -> np.ndarray:
    """Weights that make each list's gains most likely. A list is (signs, gains)."""
    signs, gains = map(np.concatenate, zip(*lists, strict=True))
    sizes = [len(each) for _, each in lists]
    edges = np.cumsum([0, *sizes[:-1]])
    totals = np.add.reduceat(gains, edges)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        points = signs @ weights
        odds = np.exp(points)
        sums = np.add.reduceat(odds, edges)
        value = totals @ np.log(sums) - gains @ points + 0.05 * weights @ weights
        return value, (odds * np.repeat(totals / sums, sizes) - gains) @ signs + 0.1 * weights

    return minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x


def fit_first_stage(training: list[Example], without: list[str]) -> np.ndarray:
    pinned = FIXED | dict.fromkeys(without, 0.0)
    bounds = [(pinned.get(name, -20), pinned.get(name, 20)) for name in SIGNS]
    weights = np.array([pinned.get(name, 8.0 * (name == "meaning")) for name in SIGNS])
    for _ in range(2):  # Which passage stands for a memory depends on the weights.
        lists = []
        for each in training:
            best = best_of_each_memory(each, each.signs @ weights)
            lists.append((each.signs[best], each.gains[best] * SUITE_WEIGHTS[each.suite]))
        weights = softmax_fit(lists, weights, bounds)
    return weights


def second_opinion(example: Example, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The contenders, and for every passage its points and each cross-encoder's score."""
    signs, contenders = np.c_[points, np.zeros((len(points), 2))], reranking.contenders(points)
    if len(contenders) > 1:
        finder, ids = example.finder, example.passages[contenders]
        texts = reranking.texts_in_context(ids, finder.catalog)
        name, scores = reranking.cross_encode(example.query, texts, finder.models)
        signs[contenders, 1 + SECOND_STAGE.index(name)] = scores
    return contenders, signs


def fit_second_stage(training: list[tuple[Example, np.ndarray, np.ndarray]]) -> np.ndarray:
    """Each cross-encoder's weight, beside a weight of 1 for the first stage."""
    weights = np.ones(3)
    for column in (1, 2):
        lists = []
        for each, contenders, signs in training:
            if signs[:, column].any():
                best = best_of_each_memory(each, signs[:, 0] + signs[:, column] / 2)
                best = best[np.isin(best, contenders)]
                lists.append((signs[best][:, [0, column]], each.gains[best]))
        first, second = softmax_fit(lists, np.array([0.5, 0.2]))
        weights[column] = second / first
    return weights


def recalls(everything: list[Example], points: list[np.ndarray]) -> list[float]:
    found = defaultdict(list)
    for each, its_points in zip(everything, points, strict=True):
        gains = each.gains[best_of_each_memory(each, its_points)]
        for suite, k in COLUMNS:
            if suite == each.suite:
                found[suite, k].append(100 * gains[:k].sum())
    return [float(np.mean(found[column])) for column in COLUMNS]


def held_out_points(everything: list[Example], without: list[str]) -> list[np.ndarray]:
    by_fold = [
        fit_first_stage([each for each in everything if each.fold != fold], without)
        for fold in range(FOLDS)
    ]
    return [each.signs @ by_fold[each.fold] for each in everything]


def main() -> None:
    with ExitStack() as stores:
        everything = list(examples(stores))
        first = held_out_points(everything, [])
        opinions = [
            (e, *second_opinion(e, points)) for e, points in zip(everything, first, strict=True)
        ]
    by_fold = [fit_second_stage([o for o in opinions if o[0].fold != f]) for f in range(FOLDS)]
    rows = [
        ["default", *recalls(everything, [signs @ by_fold[e.fold] for e, _, signs in opinions])],
        ["`--fast`: no cross-encoder", *recalls(everything, first)],
    ]
    for name, without in GROUPS.items():
        rows.append(
            [f"`--fast` without {name}", *recalls(everything, held_out_points(everything, without))]
        )
    header = ["", *(f"{suite} @{k}" for suite, k in COLUMNS)]
    data.print_table("Recall on folds left out of the fit", header, rows)

    fitted = [*fit_first_stage(everything, []), *fit_second_stage(opinions)[1:]]
    weights = {n: round(float(w), 2) for n, w in zip(SIGNS + SECOND_STAGE, fitted, strict=True)}
    text = json.dumps({"about": "Made by bench/fit_ranking.py.", "weights": weights}, indent=2)
    print(f"\n{text}")
    if "--write" in sys.argv:
        (bundled("models") / "ranking.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
