"""Measuring one system, in a process of its own: `python -m bench.measure TASK SYSTEM FOLDER`."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bench import data
from bench.systems import BASELINE_MODEL, SYSTEMS

MEMORIES = 10_000
_WARM_UP, _TIMED = 30, 300
# XQuAD's other crossings are measured by `bench.quality`, for uasek-vec alone.
SUITES = (
    "History",
    "LoCoMo",
    "Notes",
    *(f"XQuAD {each}→{each}" for each in data.LANGUAGES),
    "XQuAD en→zh",
)


def in_own_process(
    task: str, system: str, folder: Path, python: Path | str = sys.executable, **environment: str
) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(
        [python, "-m", "bench.measure", task, system, folder],
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise SystemExit(f"Measuring {system} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def download_baseline() -> None:
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(BASELINE_MODEL, device="cpu")


def latencies(
    search: Callable[[str], object], queries: Sequence[str] = (), warm: Callable[[], object] = int
) -> list[float]:
    """p50 and p95 in milliseconds, of queries that are each asked once. `warm` ends the warm-up."""
    queries, times = queries or data.timing_queries(_WARM_UP + _TIMED), []
    for query in queries[:_WARM_UP]:
        search(query)
    warm()
    for query in queries[_WARM_UP:]:
        start = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - start))
    cuts = statistics.quantiles(times, n=20)
    return [cuts[9], cuts[18]]


def peak_megabytes() -> float:
    """Of this process. On Linux, `getrusage` would count the peak of the one that started it."""
    if sys.platform == "linux":
        return peak_megabytes_of(os.getpid())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def peak_megabytes_of(process: int | None) -> object:
    status = Path(f"/proc/{process}/status")
    if not status.exists():
        return "not measured"
    return int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024


def recall(system: str, folder: Path) -> dict[str, dict[str, list[float]]]:
    """Mode -> suite -> recall at 1, 5 and 10."""
    found: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for corpus in [*data.history(), *data.locomo(), *data.xquad(), *data.notes()]:
        (folder / corpus.name).mkdir()
        measured = SYSTEMS[system](folder / corpus.name)
        measured.load(corpus.memories)
        for suite, queries in corpus.suites.items():
            for mode in measured.modes if suite in SUITES else ():
                for query in queries:
                    measured.leave_out(corpus.fold_of(query))
                    ids = measured.search(query["query"], mode)
                    found[mode][suite].append([data.recall(ids, query, k) for k in (1, 5, 10)])
    return {
        mode: {
            suite: list(map(statistics.fmean, zip(*rows, strict=True)))
            for suite, rows in suites.items()
        }
        for mode, suites in found.items()
    }


def speed(system: str, folder: Path) -> dict[str, Any]:
    """Memories imported a second, with the model loaded, and each mode's latencies."""
    records, measured = list(data.many_memories(MEMORIES)), SYSTEMS[system](folder)
    measured.load(records[:1])
    start = time.perf_counter()
    measured.load(records[1:])
    rate = (MEMORIES - 1) / (time.perf_counter() - start)
    # No mode is asked what another has been, so that none gains from a cache.
    queries = data.timing_queries((_WARM_UP + _TIMED) * len(measured.modes))
    modes, paths = {}, {}
    for number, mode in enumerate(reversed(measured.modes)):
        search = partial(measured.search, mode=mode)
        modes[mode] = latencies(search, queries[number :: len(measured.modes)], measured.path_taken)
        paths[mode] = measured.path_taken()
    return {"import": rate if measured.loads_its_own_way else None, "modes": modes, "paths": paths}


def one_search(system: str, folder: Path) -> list[str]:
    """What a script that answers one query does."""
    return SYSTEMS[system](folder).search("What did they say about the road trip?", "default")


if __name__ == "__main__":
    task, system, folder = sys.argv[1:]
    tasks = {"recall": recall, "speed": speed, "one-search": one_search}
    print(f"\n{json.dumps(tasks[task](system, Path(folder)))}", flush=True)
