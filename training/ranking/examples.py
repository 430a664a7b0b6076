"""Queries put to real stores, with the evidence that each gathered and the right answers."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import data
from training.ranking import corpus
from uasek_vec import MemoryStore
from uasek_vec.search import ranking, reranking
from uasek_vec.search.evidence import Evidence
from uasek_vec.search.retrieval import Retriever
from uasek_vec.storage.filters import where

SMALL_STORES, SHARE_ALSO_IN_A_SMALL_STORE = (1, 2, 4, 8, 16), 0.4
IDLE_IN_A_BENCHMARK = 20


class Example(NamedTuple):
    project: str
    suite: str
    fold: int
    is_whole_store: bool
    """Otherwise it was asked of a few memories only, as in a new store."""
    query: str
    evidence: Evidence
    vectors: np.ndarray
    memories: np.ndarray
    is_talk: np.ndarray
    texts: list[str]
    """As a cross-encoder reads them."""
    gains: np.ndarray
    """For each passage, its memory's share of the query's relevant ones."""

    @property
    def is_written(self) -> bool:
        return self.suite.startswith("Written")

    def best_of_each_memory(self, points: np.ndarray) -> np.ndarray:
        return ranking.best_of_each_memory(points, self.memories)


def examples(stores: Path) -> Iterator[Example]:
    """The benchmark's months and instruction files are never among them."""
    random.seed(0)
    for each in corpus.written():
        yield from _of_corpus(each, stores)
    for each in [*data.locomo(), *data.history(), *data.xquad(), *data.notes()]:
        idle = random.sample(corpus.idle(), IDLE_IN_A_BENCHMARK)
        yield from _of_corpus(each._replace(suites=each.suites | {"Idle": idle}), stores)


def _of_corpus(project: data.Corpus, stores: Path) -> Iterator[Example]:
    (root := stores / project.name.replace("/", "-")).mkdir(parents=True, exist_ok=True)
    outdates = {each["id"]: each.pop("outdates", []) for each in project.memories}
    queries = [(suite, query) for suite, some in project.suites.items() for query in some]
    with MemoryStore(root) as store:
        if not store.stats().memories:
            store.save_many(project.memories)
        with store._caller.call() as call, call.finding(sys.maxsize) as finder:
            retriever, catalog = Retriever(call.embedder(), call.models, finder), finder.catalog
            everything, owners = catalog.allowed(where()), catalog.rows["memory"]
            all_texts = ["", *reranking.texts_in_context(everything.ids, catalog)]
            for suite, query in queries:
                ids = list(query["relevant"])
                for each in ids:  # An outdated note brings its update with it.
                    ids += set(outdates.get(each, [])) - set(ids)
                needed = [call.memories.seq_of(each) for each in ids if each in outdates]
                choices = [everything]
                if random.random() < SHARE_ALSO_IN_A_SMALL_STORE:
                    few = random.choices(owners[1:], k=random.choice(SMALL_STORES))
                    few[0] = needed[0] if needed and random.random() < 0.5 else few[0]
                    choices.append(everything.among(np.flatnonzero(np.isin(owners, few))))
                for allowed in choices:
                    found = retriever.evidence(query["query"], 10, allowed)
                    if found.vector is None or not len(passages := found.passages):
                        continue
                    yield Example(
                        project=project.name,
                        suite=_family_of(suite),
                        fold=project.fold_of(query),
                        is_whole_store=allowed is everything,
                        query=query["query"],
                        evidence=found,
                        vectors=catalog.vectors(passages),
                        memories=owners[passages],
                        is_talk=catalog.snapshot.runs.is_talk[passages],
                        texts=[all_texts[each] for each in passages],
                        gains=np.isin(owners[passages], needed) / max(len(query["relevant"]), 1),
                    )


def _family_of(suite: str) -> str:
    if suite.startswith("XQuAD"):
        return "XQuAD same" if suite[-5:-3] == suite[-2:] else "XQuAD across"
    return suite
