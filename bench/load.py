"""One resident process under load: slow work beside the hook, many clients and many projects."""

import json
import multiprocessing
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, cycle
from pathlib import Path

from bench import data, measure
from bench.processes import MEMORY, call, resident_megabytes, stop_resident
from uasek_vec import MemoryStore
from uasek_vec.interfaces.client import Client

_HOOKS = 200
_CLIENTS, _ROUNDS, _SECONDS = 8, 3, 5
_PROJECTS = 10
_SEARCHES = {
    "the hook's recall": lambda client, query: client.call("recall", prompt=query),
    "`--fast`": lambda client, query: client.call("search", query=query, fast=True),
    "default": lambda client, query: client.call("search", query=query),
}


def run(scratch: Path) -> None:
    os.environ["TMPDIR"] = str(scratch)  # For a resident of its own.
    records, original = list(_notes(2 * measure.MEMORIES)), scratch / "original"
    with MemoryStore(original) as store:
        store.save_many(records[: measure.MEMORIES])
        with store._caller.call() as inside, inside.db.write():  # So that idle is idle.
            for job in inside.jobs.all():
                inside.jobs.advance(job, job.last)
    numbers = count()

    def copy() -> Path:
        return shutil.copytree(original, scratch / f"project-{next(numbers)}")

    more = scratch / "more.jsonl"
    more.write_text("\n".join(map(json.dumps, records[measure.MEMORIES :])))
    try:
        hook_beside_slow_work(copy, more)
        many_clients(copy)
        many_projects([copy() for _ in range(_PROJECTS)])
    finally:
        stop_resident()
        del os.environ["TMPDIR"]
    growth_of_a_save(scratch)


def hook_beside_slow_work(copy: Callable[[], Path], more: Path) -> None:
    prompts, log = _mixed_queries(0), more.with_name("log.txt")
    log.write_text(log_of(2_000_000))

    def beside(root: Path, *command: object, most: int = 10**6) -> list[float]:
        """Hooks one after another, for as long as the command runs."""
        for _ in range(30):
            _hook(root, next(prompts))
        with log.open() as stdin:
            start = [MEMORY, "--root", root, *command] if command else ["sleep", "3600"]
            work = subprocess.Popen(start, stdin=stdin, stdout=subprocess.DEVNULL)
        times = []
        while work.poll() is None and len(times) < most:
            times.append(_hook(root, next(prompts)))
        assert not work.poll(), f"{command} failed"
        work.kill()
        return times

    imported = copy()
    cases = {
        "idle": beside(copy(), most=_HOOKS),
        "a 2 MB save": beside(copy(), "save", "-"),
        "a scan": beside(copy(), "conflicts", "--scan", most=2 * _HOOKS),
        "an import of 10,000": beside(imported, "import", more),
        "the judging that follows it": beside(imported, most=_HOOKS),
    }
    with MemoryStore(imported) as store:
        assert store.conflicts.list().unchecked, "the judging ended before its measurement did"
    stop_resident()
    cuts = {name: statistics.quantiles(times, n=20) for name, times in cases.items()}
    data.print_table(
        f"The prompt hook, as a whole process, at {measure.MEMORIES:,} memories",
        ["during", "hooks", "p50 ms", "p95 ms", "slowest ms", "p95 over idle"],
        [
            [
                name,
                len(cases[name]),
                *map(round, (c[9], c[18], max(cases[name]))),
                _times(c[18] / cuts["idle"][18]),
            ]
            for name, c in cuts.items()
        ],
    )


def many_clients(copy: Callable[[], Path]) -> None:
    """One and many take turns, so that both meet the same state of the store and the machine."""
    rows, asked = [], count()
    with ProcessPoolExecutor(_CLIENTS, multiprocessing.get_context("spawn")) as clients:
        for name in _SEARCHES:
            ask = partial(_search_for_a_while, copy(), name)

            def rate(how_many: int, ask: Callable[[float, int], int] = ask) -> float:
                at = partial(ask, time.time() + 1)
                return sum(clients.map(at, [next(asked) for _ in range(how_many)])) / _SECONDS

            rate(_CLIENTS)
            rounds = [(rate(1), rate(_CLIENTS)) for _ in range(_ROUNDS)]
            one, many = map(statistics.median, zip(*rounds, strict=True))
            rows.append([name, round(one), round(many), _times(many / one)])
    stop_resident()
    data.print_table(
        f"Searches a second through the resident, on {os.cpu_count()} cores",
        ["", "1 client", f"{_CLIENTS} clients", "ratio"],
        rows,
    )


def many_projects(roots: list[Path]) -> None:
    prompts = _mixed_queries(0)
    for root in roots * 20:
        _hook(root, next(prompts))
    searched = resident_megabytes()
    for root in roots:
        call(MEMORY, "--root", root, "save", "The staging server listens on port 8080.")
        call(MEMORY, "--root", root, "save", "The staging server listens on port 9090.")
        call(MEMORY, "--root", root, "search", next(prompts))
        call(MEMORY, "--root", root, "search", "¿Qué puerto usa el servidor de pruebas?")
    in_turn = statistics.median(_hook(root, next(prompts)) for root in roots * 5)
    alone = statistics.median(_hook(roots[0], next(prompts)) for _ in roots * 5)
    data.print_table(
        f"{len(roots)} projects of {measure.MEMORIES:,} memories each, in one resident",
        ["peak MB, after hooks", "peak MB, with every model", "hook in turn, over one project"],
        [[searched, resident_megabytes(), _times(in_turn / alone)]],
    )


def growth_of_a_save(scratch: Path) -> None:
    sizes, spawning = (200_000, 600_000, 2_000_000), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawning, max_tasks_per_child=1) as fresh:
        found = list(fresh.map(partial(_save_a_log, scratch), sizes))
    seconds, megabytes = found[0]
    data.print_table(
        "Saving a log into a store of 8 notes",
        ["KB", "growth of the text", "seconds", "growth", "peak MB", "growth"],
        [
            [
                size // 1000,
                _times(size / sizes[0]),
                s,
                _times(s / seconds),
                round(mb),
                _times(mb / megabytes),
            ]
            for size, (s, mb) in zip(sizes, found, strict=True)
        ],
    )


def log_of(size: int) -> str:
    chance, lines = random.Random(size), []
    while len(lines) * 70 < size:
        lines.append(
            f"2026-03-{chance.randint(1, 28):02} 10:{chance.randint(0, 59):02}:07 "
            f"{chance.choice(['INFO', 'WARN', 'ERROR'])} worker-{chance.randint(1, 40)} finished "
            f"job {chance.getrandbits(32):08x} on port {chance.randint(1024, 9999)} in "
            f"{chance.randint(1, 900)} ms."
        )
    return "\n".join(lines)[:size]


def _notes(how_many: int) -> Iterator[data.Record]:
    """Without speakers or episodes, since chat is hardly judged."""
    for record in data.many_memories(how_many):
        yield {"id": record["id"], "content": record["content"].partition(": ")[2] or "Empty."}


def _save_a_log(scratch: Path, size: int) -> tuple[float, float]:
    with MemoryStore(scratch / f"log-{size}") as store:
        for number in range(8):
            store.save(f"Worker {number} listens on port {8000 + number}.")
        text, start = log_of(size), time.perf_counter()
        store.save(text)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def _search_for_a_while(root: Path, name: str, start: float, seed: int) -> int:
    client, queries, done = Client(root), _mixed_queries(seed), 0
    _SEARCHES[name](client, next(queries))
    time.sleep(max(start - time.time(), 0))
    while time.time() < start + _SECONDS:
        _SEARCHES[name](client, next(queries))
        done += 1
    assert "store" not in vars(client), "the resident did not answer"
    return done


def _mixed_queries(seed: int) -> Iterator[str]:
    queries = data.timing_queries(1_500)
    return cycle(random.Random(seed).sample(queries, len(queries)))


def _hook(root: Path, prompt: str) -> float:
    start = time.perf_counter()
    said = call(MEMORY, "--root", root, "hook", "prompt", stdin=json.dumps({"prompt": prompt}))
    assert not said.stderr, said.stderr  # A hook that fails still exits with 0.
    return 1000 * (time.perf_counter() - start)


def _times(ratio: float) -> str:
    return f"{ratio:.2f}×"
