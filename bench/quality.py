"""How much is found, how well off-topic queries are told apart, and what compiling costs."""

import statistics
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bench import data, measure
from bench.systems import Ours
from uasek_vec import MemoryStore, Settings
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.models import Models

_COLUMNS = {
    "History @5": ("History", 1),
    "LoCoMo @5": ("LoCoMo", 1),
    "LoCoMo @10": ("LoCoMo", 2),
    **{f"{suite} @1": (suite, 0) for suite in measure.SUITES if suite.startswith("XQuAD")},
    "Notes @1": ("Notes", 0),
    "Notes @5": ("Notes", 1),
}


def run(scratch: Path) -> None:
    recalls = {
        system: measure.in_own_process("recall", system, scratch / system)
        for system in ("uasek-vec", "baseline")
    }
    print_recall(recalls)
    _crossings(scratch / "uasek-vec")
    _sittings(scratch / "uasek-vec")
    _weak_hits(scratch / "uasek-vec")
    _compiled_against_original()


def print_recall(recalls: dict[str, Any]) -> None:
    rows = [
        [data.label(system, mode), *(suites[suite][k] for suite, k in _COLUMNS.values())]
        for system, modes in recalls.items()
        for mode, suites in modes.items()
    ]
    data.print_table("Recall", ["", *_COLUMNS], rows)


def _crossings(stores: Path) -> None:
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for corpus in data.xquad():
        ours = Ours(stores / corpus.name)
        for suite in corpus.suites.keys() - measure.SUITES:
            for query, mode in product(corpus.suites[suite], ours.modes):
                ours.leave_out(corpus.fold_of(query))
                found[suite, mode].append(data.recall(ours.search(query["query"], mode), query, 1))
    rows = [
        [suite, *(statistics.fmean(found[suite, mode]) for mode in Ours.modes)]
        for suite in sorted({suite for suite, _ in found})
    ]
    data.print_table("Recall@1 on the other crossings, question→text", ["", *Ours.modes], rows)


def _sittings(stores: Path) -> None:
    """The sittings of a conversation rank as their best turns do, among the first 200 hits."""
    found = []
    for corpus in data.locomo():
        ours = Ours(stores / corpus.name)
        sitting = {memory["id"]: memory["source"] for memory in corpus.memories}
        for query in corpus.suites["LoCoMo"]:
            ours.leave_out(corpus.fold_of(query))
            ranked = dict.fromkeys(map(sitting.get, ours.search(query["query"], "fast", 200)))
            needed = {"relevant": {sitting.get(each, each) for each in query["relevant"]}}
            found.append(data.recall(list(ranked), needed, 10))
    data.print_table("LoCoMo by sitting", ["recall@10, `--fast`"], [[statistics.fmean(found)]])


def _weak_hits(stores: Path) -> None:
    """XQuAD's questions in each language are off-topic for a LoCoMo store."""
    off_topic = [query for queries in data.xquad()[0].suites.values() for query in queries]
    own_answered, others_all_weak = [], []
    corpora = data.locomo()
    for number, corpus in enumerate(corpora):
        with MemoryStore(stores / corpus.name) as store:

            def all_weak(query: data.Record, store: MemoryStore = store) -> bool:
                hits = store.search(query["query"], touch=False, judge=False).hits
                return all(hit.weak for hit in hits)

            own_answered += [not all_weak(query) for query in corpus.suites["LoCoMo"]]
            others_all_weak += map(all_weak, off_topic[number :: 2 * len(corpora)])
    header = ["own questions with a hit that is not weak", "off-topic ones with only weak hits"]
    shares = [100 * statistics.fmean(each) for each in (own_answered, others_all_weak)]
    data.print_table("Weak hits on LoCoMo stores, in percent", header, [shares])


def _compiled_against_original() -> None:
    """By cosine alone, on whole memories."""
    from uasek_vec.inference.converting.originals import OriginalEmbedder

    original = OriginalEmbedder(manifest()["embedder"]).model
    compiled = Models(Settings.from_environment().models).embedder
    rows = []
    for name, embed in (("original", original.encode), ("compiled", compiled.embed_passages)):
        row = [name]
        for corpora, suite, k in (
            (data.locomo(), "LoCoMo", 10),
            (data.xquad()[:1], "XQuAD en→en", 1),
        ):
            recalls = []
            for corpus in corpora:
                queries = corpus.suites[suite]
                vectors = embed([memory["content"] for memory in corpus.memories])
                cosines = embed([query["query"] for query in queries]) @ vectors.T
                for query, order in zip(queries, np.argsort(-cosines)[:, :k], strict=True):
                    recalls.append(
                        data.recall([corpus.memories[at]["id"] for at in order], query, k)
                    )
            row.append(statistics.fmean(recalls))
        rows.append(row)
    data.print_table("The embedder alone", ["", "LoCoMo @10", "XQuAD en→en @1"], rows)
