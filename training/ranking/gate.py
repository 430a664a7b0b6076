"""Fit what decides on an offer: python -m training.ranking.gate [FOLDER FOR THE STORES]

The two maps are fitted on the model-written projects. The weights are fitted on those, on chat,
on commit messages and on paragraphs. The benchmark's months and instruction files are left out.
"""

import json
import random
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from bench import data
from training.ranking import corpus
from uasek_vec import MemoryStore
from uasek_vec.search import offering, ranking
from uasek_vec.search.evidence import Evidence
from uasek_vec.search.retrieval import Retriever
from uasek_vec.storage.filters import where

FOLDS = 5
MOST_QUERIES, IDLE_IN_A_BENCHMARK = 60, 20
SMALL_STORES, SHARE_ALSO_IN_A_SMALL_STORE = (1, 2, 4, 8, 16), 0.4
# In the data most prompts need a note, and in use most do not.
WEIGHT_OF_NEEDING_NONE = 3
CONTENDERS = 8
MAP_PENALTY = 1 / 60


class Example(NamedTuple):
    project: str
    is_written: bool
    is_whole_store: bool
    prompt: str
    evidence: Evidence
    vectors: np.ndarray
    memories: np.ndarray
    is_talk: np.ndarray
    is_needed: np.ndarray


def examples(stores: Path) -> Iterator[Example]:
    for each in corpus.written():
        [queries] = each.suites.values()
        yield from _of_corpus(each, queries, stores, is_written=True)
    for each in [*data.locomo(), *data.history(), *data.xquad(), *data.notes()]:
        queries = [query for suite in each.suites.values() for query in suite]
        queries = random.sample(queries, min(len(queries), MOST_QUERIES))
        queries += random.sample(corpus.idle(), IDLE_IN_A_BENCHMARK)
        yield from _of_corpus(each, queries, stores, is_written=False)


def _of_corpus(
    project: data.Corpus, queries: list[data.Record], stores: Path, *, is_written: bool
) -> Iterator[Example]:
    (root := stores / project.name.replace("/", "-")).mkdir(exist_ok=True)
    outdates = {each["id"]: each.pop("outdates", []) for each in project.memories}
    with MemoryStore(root) as store:
        if not store.stats().memories:
            store.save_many(project.memories)
        with store._caller.call() as call, call.finding(sys.maxsize) as finder:
            retriever, catalog = Retriever(call.embedder(), call.models, finder), finder.catalog
            everything, owners = catalog.allowed(where()), catalog.rows["memory"]
            for query in queries:
                # An outdated note brings its update with it.
                ids = list(query["relevant"])
                for each in ids:
                    ids += set(outdates.get(each, [])) - set(ids)
                needed = [call.memories.seq_of(each) for each in ids]
                choices = [everything]
                if random.random() < SHARE_ALSO_IN_A_SMALL_STORE:
                    few = random.choices(owners[1:], k=random.choice(SMALL_STORES))
                    few[0] = needed[0] if needed and random.random() < 0.5 else few[0]
                    choices.append(everything.among(np.flatnonzero(np.isin(owners, few))))
                for allowed in choices:
                    found = retriever.evidence(query["query"], 3, allowed)
                    if found.vector is not None and len(found.passages):
                        memories = owners[found.passages]
                        yield Example(
                            *(project.name, is_written, allowed is everything, query["query"]),
                            *(found, catalog.vectors(found.passages), memories),
                            catalog.snapshot.runs.is_talk[found.passages],
                            np.isin(memories, needed),
                        )


def fold_of(text: str) -> int:
    return zlib.crc32(text.encode()) % FOLDS


def fit_task_to_note(taught: list[Example], prompt: np.ndarray, note: np.ndarray) -> np.ndarray:
    """What, added to a search's points, makes the needed notes likeliest."""

    def padded(arrays: Iterator[np.ndarray], value: float) -> torch.Tensor:
        tensors = [torch.tensor(each, dtype=torch.float32) for each in arrays]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, value)

    prompts = padded((each.evidence.vector - prompt for each in taught), 0)
    notes = padded((each.vectors - note for each in taught), 0)
    points = padded((offering.POINTS_SHARE * ranking.points(x.evidence) for x in taught), -50)
    gains = padded((each.is_needed / each.is_needed.sum() for each in taught), 0)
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
    once = {each.prompt: each for each in taught}.values()
    vectors, needs = [x.evidence.vector for x in once], [x.is_needed.any() for x in once]
    return LogisticRegression(C=10, max_iter=500).fit(vectors, needs).coef_[0]


def main(stores: Path) -> None:
    random.seed(0)
    everything = list(examples(stores))
    written = [each for each in everything if each.is_written and each.is_whole_store]
    prompt = np.mean([each.evidence.vector for each in written], axis=0)
    note = np.mean([each.vectors.mean(0) for each in written], axis=0)
    tasks = [each for each in written if each.is_needed.any()]
    matrices = [
        fit_task_to_note([x for x in tasks if fold_of(x.project) != fold], prompt, note)
        for fold in range(FOLDS)
    ]
    directions = [
        fit_needs_notes([x for x in written if fold_of(x.prompt) != fold]) for fold in range(FOLDS)
    ]

    rows, labels, costs = [], [], []
    for each in everything:
        # Maps that have not seen it, or the weights would trust them too much.
        unseen = matrices[fold_of(each.project)], directions[fold_of(each.prompt)]
        mapped = offering.Maps(prompt, note, *unseen).signs(each.evidence.vector, each.vectors)
        signs = offering.signs(each.evidence, mapped, each.memories, each.is_talk)
        order = np.argsort(-signs["share of the odds"])
        best = order[np.sort(np.unique(each.memories[order], return_index=True)[1])][:CONTENDERS]
        rows += list(np.array(list(signs.values())).T[best])
        labels += list(each.is_needed[best])
        costs += [1 if each.is_needed.any() else WEIGHT_OF_NEEDING_NONE] * len(best)
    model = LogisticRegression(C=10, fit_intercept=False, max_iter=500).fit(rows, labels, costs)

    maps = offering.Maps(prompt, note, np.mean(matrices, axis=0), np.mean(directions, axis=0))
    np.savez(offering.MAPS_FILE, **{k: v.astype(np.float16) for k, v in maps._asdict().items()})
    weights = {name: round(float(w), 2) for name, w in zip(signs, model.coef_[0], strict=True)}
    fit = {"about": "Made by training/ranking/gate.py.", "weights": weights}
    offering.WEIGHTS_FILE.write_text(json.dumps(fit, indent=2) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
