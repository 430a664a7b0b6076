"""How time, disk and memory grow with the store. Each size runs in a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from bench import data, measure
from uasek_vec import MemoryStore
from uasek_vec.inference.runtime import Embedder

REAL_VECTORS_UP_TO = 100_000
SEARCHES = {
    "default": {},
    "fast": {"fast": True},
    "fast, a tag on 10%": {"fast": True, "tag": "tenth"},
    "fast, a tag on 1%": {"fast": True, "tag": "hundredth"},
    "fast, one year": {"fast": True, "since": "2022-07-01", "until": "2023-06-30"},
}


def run(scratch: Path) -> None:
    small, large = (_in_own_process(scratch, size) for size in (10_000, 100_000))
    rows = [[name, small[name], large[name], f"{large[name] / small[name]:.1f}×"] for name in small]
    data.print_table("Scale", ["", "10,000", "100,000", "growth"], rows)


def run_million(scratch: Path) -> None:
    measured = _in_own_process(scratch, 1_000_000)
    data.print_table("With synthetic vectors", ["", "1,000,000"], measured.items())


def _in_own_process(scratch: Path, size: int) -> dict[str, float]:
    command = [sys.executable, "-m", "bench.scale", scratch / str(size), str(size)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _synthetic(store: MemoryStore) -> mock._patch:
    """Passages get a blend of two real vectors and some noise. Queries are really embedded."""
    turns = [memory["content"] for corpus in data.locomo() for memory in corpus.memories]
    real, chance = (
        store._caller.engine.models.embedder.embed_passages(turns),
        np.random.default_rng(0),
    )

    def blend(embedder: Embedder, texts: Sequence[str]) -> np.ndarray:
        first, second = real[chance.integers(len(real), size=(2, len(texts)))]
        vectors = (
            0.7 * first + 0.3 * second + 0.01 * chance.standard_normal(first.shape, np.float32)
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return mock.patch.object(Embedder, "embed_passages", blend)


def _measure(root: Path, size: int) -> dict[str, float]:
    store, results = MemoryStore(root), {}

    def note_memory(stage: str, done: int, total: int | None) -> None:
        if stage == "Indexing":
            results.setdefault("peak MB, import before indexing", measure.peak_megabytes())

    load = partial(store.save_many, data.many_memories(size), progress=note_memory)
    start = time.process_time()
    if size > REAL_VECTORS_UP_TO:
        with _synthetic(store):
            load()
    else:
        load()
    results["import, CPU seconds"] = time.process_time() - start
    store.close()  # Which folds the write-ahead log in. Its next use opens it again.
    results["disk MB"] = store.stats().disk_bytes / 1e6
    for name, options in SEARCHES.items():
        search = partial(store.search, limit=10, touch=False, **options)
        results[f"p50 ms, {name}"] = measure.latencies(search)[0]
    results["peak MB, all"] = measure.peak_megabytes()
    return results


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]), int(sys.argv[2]))))
