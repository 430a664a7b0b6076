"""What a user waits for: whole processes, from start to exit."""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench import data, measure
from uasek_vec import residence

MEMORY = str(Path(sys.executable).parent / "memory")


def run(ours: Path, baseline: Path) -> None:
    queries = iter(data.timing_queries(200))

    def search(**environment: str) -> None:
        call(MEMORY, "--root", ours, "search", next(queries), **environment)

    def hook() -> None:
        event = {"hook_event_name": "UserPromptSubmit", "prompt": next(queries), "cwd": str(ours)}
        call(MEMORY, "--root", ours, "hook", "prompt", stdin=json.dumps(event))

    script = median_ms(lambda: measure.in_own_process("one-search", "baseline", baseline), 3)
    times = {
        "the baseline, as a script": script,
        "`memory search`, first (starts the resident)": median_ms(search, 5, stop_resident),
        "`memory search`, repeated": median_ms(search, 21),
        "`memory hook prompt`": median_ms(hook, 21),
    }
    megabytes = resident_megabytes()
    stop_resident()
    times["`memory search`, resident off"] = median_ms(lambda: search(UASEK_RESIDENT="0"), 5)
    data.print_table(
        f"Whole processes at {measure.MEMORIES:,} memories",
        ["", "median ms", "times quicker than the baseline"],
        [[name, round(each), script / each] for name, each in times.items()],
    )
    bare = median_ms(lambda: call(sys.executable, "-c", "import typer"), 21)
    helping = median_ms(lambda: call(MEMORY, "--help"), 21)
    data.print_table(
        "Start-up and memory",
        ["`memory --help` ms", "Python and typer ms", "ratio", "resident's peak MB"],
        [[helping, bare, f"{helping / bare:.2f}×", megabytes]],
    )


def call(*command: object, stdin: str = "", **environment: str) -> subprocess.CompletedProcess:
    arguments, environment = list(map(str, command)), os.environ | environment
    return subprocess.run(
        arguments, input=stdin.encode(), env=environment, check=True, capture_output=True
    )


def median_ms(action: Callable[[], object], runs: int, before: Callable[[], object] = int) -> float:
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def stop_resident() -> None:
    if process := residence.process_id():
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGTERM)
        while residence.process_id():
            time.sleep(0.05)
        time.sleep(0.5)


def resident_megabytes() -> object:
    return measure.peak_megabytes_of(residence.process_id())
