"""How well conflicts are found through save and search, and what that costs."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from uasek_vec import MemoryStore
from uasek_vec.memories import saving, searching

LANGUAGES = {"en": "English", "zh": "Chinese", "es": "Spanish", "cross": "mixed"}

Flag = frozenset[str]
"""The contents of two memories."""


def run(data: Path) -> None:
    pairs = _rows(data / "conflicts" / "dev.jsonl")
    texts = [pair[side] for side in "ab" for pair in pairs]
    queries = [pair["a"] for pair in pairs]
    times: dict[str, list[float]] = {}

    with _fresh_store() as store:
        with _timing(saving, "check_saved") as times["a save"]:
            saves = [store.save(text) for text in texts]
        conflicts = _flags(each for saved in saves for each in saved.conflicts)
        duplicates = _flags(each for saved in saves for each in saved.duplicates)
        conflicts |= _search_for_each(store, queries)

    with _fresh_store() as store:
        store.save_many({"content": text} for text in texts)
        with _timing(searching, "with_what_is_current") as times["a first search after an import"]:
            imported = _search_for_each(store, queries)
        with _timing(searching, "with_what_is_current") as times["the same search again"]:
            _search_for_each(store, queries)

    with _timing(searching, "with_what_is_current") as times["a first search of LoCoMo"]:
        raised = list(_locomo_searches(data / "locomo"))

    print(f"| {len(pairs)} pairs in one store | precision | recall | F1 |\n|---|---|---|---|")
    print(_scores("conflicts, by save and search", conflicts, pairs, "conflict"))
    for code, language in LANGUAGES.items():
        own = [pair for pair in pairs if pair["lang"] == code]
        print(_scores(f"- {language}", conflicts, own, "conflict"))
    print(_scores("conflicts, by import and search", imported, pairs, "conflict"))
    print(_scores("duplicates, by save", duplicates, pairs, "duplicate"))
    share = statistics.mean(raised)
    print(f"\nLoCoMo: {sum(raised)} of {len(raised)} searches raise a conflict ({share:.1%}).")
    print("\n| time added to | median ms | 95th percentile ms |\n|---|---|---|")
    for name, seconds in times.items():
        median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        print(f"| {name} | {median * 1000:.1f} | {slow * 1000:.1f} |")


def _scores(name: str, flags: set[Flag], pairs: list[dict], label: str) -> str:
    """A flag between texts of different pairs is false, in the language of each."""
    texts = {pair[side] for pair in pairs for side in "ab"}
    flags = {flag for flag in flags if flag & texts}
    true = {frozenset((pair["a"], pair["b"])) for pair in pairs if pair["label"] == label}
    found = len(flags & true)
    precision, recall = found / max(len(flags), 1), found / len(true)
    return (
        f"| {name} | {precision:.2f} | {recall:.2f} | {2 * found / (len(flags) + len(true)):.2f} |"
    )


def _search_for_each(store: MemoryStore, queries: list[str]) -> set[Flag]:
    results = (store.search(query, touch=False) for query in queries)
    return _flags(each for result in results for each in result.conflicts)


def _locomo_searches(folder: Path) -> Iterator[bool]:
    for memories in sorted(folder.glob("*.memories.jsonl")):
        with _fresh_store() as store:
            store.save_many(_rows(memories))
            for row in _rows(memories.with_name(memories.name.replace("memories", "queries"))):
                yield bool(store.search(row["query"], 10, touch=False).conflicts)


def _flags(findings) -> set[Flag]:
    return {frozenset(memory.content for memory in each.memories) for each in findings}


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@contextmanager
def _fresh_store() -> Iterator[MemoryStore]:
    with tempfile.TemporaryDirectory() as root, MemoryStore(root) as store:
        yield store


@contextmanager
def _timing(module: object, name: str) -> Iterator[list[float]]:
    """The seconds that each call of a function takes."""
    function, seconds = getattr(module, name), []

    def timed(*arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - start)
        return result

    with mock.patch.object(module, name, timed):
        yield seconds
