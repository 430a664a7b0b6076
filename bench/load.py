"""One resident process under load: slow work beside the hook, many clients and many projects."""

import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, lru_cache, partial
from itertools import count, cycle
from pathlib import Path

from bench import data, measure
from bench.processes import MEMORY, call, resident_megabytes, stop_resident
from uasek_vec import MemoryStore
from uasek_vec.interfaces.client import Client

_HOOKS = 200
_CLIENTS, _ROUNDS, _SECONDS = 8, 3, 5
_LEAD_SECONDS = 2
_PROJECTS = 10


def run(scratch: Path) -> None:
    os.environ["TMPDIR"] = str(scratch)  # For a resident of its own.
    notes = list(_notes(2 * measure.MEMORIES))
    of_notes = copies_of(scratch / "notes", notes[: measure.MEMORIES])
    more = scratch / "more.jsonl"
    more.write_text("\n".join(map(json.dumps, notes[measure.MEMORIES :])))
    try:
        hook_beside_slow_work(of_notes, more)
        many_clients(copies_of(scratch / "chat", data.many_memories(measure.MEMORIES)))
        many_projects(
            {1_000: copies_of(scratch / "few", notes[:1_000]), measure.MEMORIES: of_notes}
        )
    finally:
        stop_resident()
        del os.environ["TMPDIR"]
    growth_of_a_save(scratch)


def copies_of(root: Path, records: Iterable[data.Record]) -> Callable[[], Path]:
    """Makes stores that hold `records`, and have no background work left."""
    with MemoryStore(root) as store:
        store.save_many(records)
        with store._caller.call() as inside, inside.db.write():
            for job in inside.jobs.all():
                inside.jobs.advance(job, job.last)
    return lambda: shutil.copytree(root, root.with_suffix(f".{os.urandom(4).hex()}"))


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
        for name in _CLIENT_KINDS:
            ask = partial(_search_for_a_while, copy(), name)

            def rate(how_many: int, ask: Callable[[float, int], float] = ask) -> float:
                at = partial(ask, time.time() + _LEAD_SECONDS)
                return sum(clients.map(at, [next(asked) for _ in range(how_many)]))

            rate(_CLIENTS), rate(_CLIENTS)  # To warm up.
            rounds = [(rate(1), rate(_CLIENTS)) for _ in range(_ROUNDS)]
            one, many = map(statistics.median, zip(*rounds, strict=True))
            rows.append([name, one, many, _times(many / one)])
    stop_resident()
    data.print_table(
        f"Searches a second at {measure.MEMORIES:,} memories, on {os.cpu_count()} cores",
        ["", "1 client", f"{_CLIENTS} clients", "ratio"],
        rows,
    )


def many_projects(copies: dict[int, Callable[[], Path]]) -> None:
    rows, prompts = [], _mixed_queries(0)
    for size, copy in copies.items():
        roots = [copy() for _ in range(_PROJECTS)]
        for root in roots * 20:
            _hook(root, next(prompts))
        after_hooks = resident_megabytes()
        for root in roots:
            call(MEMORY, "--root", root, "save", "The staging server listens on port 8080.")
            call(MEMORY, "--root", root, "save", "The staging server listens on port 9090.")
            call(MEMORY, "--root", root, "search", next(prompts))
            call(MEMORY, "--root", root, "search", "¿Dónde fueron de vacaciones con los niños?")
        in_turn = statistics.median(_hook(root, next(prompts)) for root in roots * 5)
        alone = statistics.median(_hook(roots[0], next(prompts)) for _ in roots * 5)
        rows.append([f"{size:,}", after_hooks, resident_megabytes(), _times(in_turn / alone)])
        stop_resident()
    data.print_table(
        f"{_PROJECTS} projects in one resident",
        ["memories in each", "peak MB, hooks", "peak MB, every model", "hook, over one project"],
        rows,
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
    return seconds, measure.peak_megabytes()


_CLIENT_KINDS: dict[str, Callable[[Path], Callable[[str], object]]] = {
    "`memory hook prompt`": lambda root: partial(_hook, root),
    "`memory search`": lambda root: partial(call, MEMORY, "--root", root, "search"),
    "`memory search --fast`": lambda root: partial(
        call, MEMORY, "--root", root, "search", "--fast"
    ),
    "Python, a process each": lambda root: MemoryStore(root).search,
    "Python, a process each, `fast`": lambda root: partial(MemoryStore(root).search, fast=True),
    "an open client of the resident": lambda root: partial(_ask, Client(root), False),
    "an open client of the resident, `fast`": lambda root: partial(_ask, Client(root), True),
}


def _ask(client: Client, fast: bool, query: str) -> None:
    client.call("search", query=query, fast=fast)
    assert "store" not in vars(client), "the resident did not answer"


@lru_cache(1)
def _client(root: Path, kind: str) -> Callable[[str], object]:
    return _CLIENT_KINDS[kind](root)


def _search_for_a_while(root: Path, kind: str, start: float, seed: int) -> float:
    """Searches a second."""
    search, queries, done = _client(root, kind), _mixed_queries(seed), 0
    search(next(queries))
    time.sleep(max(start - time.time(), 0))
    while time.time() < start + _SECONDS:
        search(next(queries))
        done += 1
    return done / (time.time() - start)


@cache
def _queries() -> list[str]:
    return data.timing_queries(700)


def _mixed_queries(seed: int) -> Iterator[str]:
    queries = _queries()
    return cycle(random.Random(seed).sample(queries, len(queries)))


def _hook(root: Path, prompt: str) -> float:
    start = time.perf_counter()
    said = call(MEMORY, "--root", root, "hook", "prompt", stdin=json.dumps({"prompt": prompt}))
    assert not said.stderr, said.stderr  # A hook that fails still exits with 0.
    return 1000 * (time.perf_counter() - start)


def _times(ratio: float) -> str:
    return f"{ratio:.2f}×"
