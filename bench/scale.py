"""How time, disk and memory grow with the store. Each step runs in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from bench import data, measure
from bench.systems import Ours
from uasek_vec import MemoryStore
from uasek_vec.inference.runtime import Embedder

REAL_VECTORS_UP_TO = 100_000
SEARCHES = {
    "`--fast`": {"mode": "fast"},
    "`--fast`, a tag on 10%": {"mode": "fast", "tag": "tenth"},
    "`--fast`, a tag on 1%": {"mode": "fast", "tag": "hundredth"},
    "`--fast`, one year": {"mode": "fast", "since": "2022-07-01", "until": "2023-06-30"},
    "default": {"mode": "default"},
}


def run(scratch: Path, size: int = 100_000) -> None:
    sizes = measure.MEMORIES, size
    small, large = (_step("fill", scratch, each) for each in sizes)
    for measured, each in zip((small, large), sizes, strict=True):
        measured |= _step("search", scratch, each)
    rows = [
        [name, small[name], large[name], "" if "path" in name else f"{large[name] / value:.1f}×"]
        for name, value in small.items()
    ]
    data.print_table("Scale", ["", *(f"{each:,}" for each in sizes), "growth"], rows)

    with _chroma_server(scratch / "server") as (url, process):
        _step("index", scratch, size, UASEK_CHROMA_URL=url)
        served = _step("search", scratch, size, UASEK_CHROMA_URL=url)
        served["the server's peak MB"] = measure.peak_megabytes_of(process)
    data.print_table("With a Chroma server", ["", f"{size:,}"], served.items())


def _step(name: str, scratch: Path, size: int, **environment: str) -> dict[str, float]:
    command = [sys.executable, "-m", "bench.scale", name, scratch / str(size)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | environment)
    return json.loads(done.stdout)


@contextmanager
def _chroma_server(folder: Path) -> Iterator[tuple[str, int]]:
    """Its address and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    chroma = Path(sys.executable).parent / "chroma"
    command = [chroma, "run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", server.pid
        finally:
            server.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _synthetic(store: MemoryStore) -> mock._patch:
    """Passages get a blend of two real vectors and some noise. Queries are really embedded."""
    turns = [memory["content"] for corpus in data.locomo() for memory in corpus.memories]
    real = store._caller.engine.models.embedder.embed_passages(turns)
    chance = np.random.default_rng(0)

    def blend(embedder: Embedder, texts: Sequence[str]) -> np.ndarray:
        first, second = real[chance.integers(len(real), size=(2, len(texts)))]
        vectors = (
            0.7 * first + 0.3 * second + 0.01 * chance.standard_normal(first.shape, np.float32)
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return mock.patch.object(Embedder, "embed_passages", blend)


def _fill(root: Path) -> dict[str, float]:
    store, size, results = MemoryStore(root), int(root.name), {}

    def note_memory(stage: str, done: int, total: int | None) -> None:
        if stage == "Indexing":
            results.setdefault("peak MB of an import, before indexing", measure.peak_megabytes())

    with _synthetic(store) if size > REAL_VECTORS_UP_TO else nullcontext():
        start = time.process_time()
        store.save_many(data.many_memories(size), progress=note_memory)
    results["import, CPU seconds"] = time.process_time() - start
    store.close()  # Which folds the write-ahead log in. Its next use opens it again.
    return results | {"disk MB": store.stats().disk_bytes / 1e6}


def _index(root: Path) -> int:
    return MemoryStore(root)._caller.engine.index.catch_up(print)


def _search(root: Path) -> dict[str, object]:
    """The first kind meets every query for the first time; the others find its terms cached."""
    ours, results = Ours(root), {}
    for name, options in SEARCHES.items():
        p50, p95 = measure.latencies(partial(ours.search, **options), warm=ours.path_taken)
        results[f"p50 ms, {name}"] = p50
        if len(results) == 1:
            results[f"p95 ms, {name}"] = p95
            results["its path"] = ours.path_taken()
            results["peak MB after it"] = measure.peak_megabytes()
    return results | {"peak MB after all": measure.peak_megabytes()}


if __name__ == "__main__":
    step = {"fill": _fill, "index": _index, "search": _search}[sys.argv[1]]
    print(json.dumps(step(Path(sys.argv[2]))))
