"""Clients that search and save for a minute: over HTTP, and as threads beside the store."""

import http.client
import json
import random
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench import data
from bench.processes import MEMORY
from uasek_vec import MemoryStore, UasekError
from uasek_vec.engine.operations import perform

CLIENTS, SECONDS, MEMORIES = 32, 60, 2_000
_FEW_THREADS, _SAVE_EVERY, _WARM_UP_SECONDS = 4, 5, 5

Ask = Callable[[str, dict[str, Any]], dict[str, Any]]


class Outcome(NamedTuple):
    rate: float
    slow_ms: float
    errors: int
    saved: list[str]


def run(scratch: Path) -> None:
    with MemoryStore(scratch / "start") as store:
        store.save_many(data.many_memories(MEMORIES))
        store.conflicts.scan()
        token = store.tokens.add("bench").token
    rows, roots = [], (shutil.copytree(store.root, scratch / f"{n}") for n in count())
    for name, fast in (("default searches", False), ("`fast` searches", True)):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            many = fresh.submit(_in_process, next(roots), CLIENTS, fast).result()
            served = _over_http(root := next(roots), token, fast)
            few = fresh.submit(_in_process, next(roots), _FEW_THREADS, fast).result()
        with MemoryStore(root) as after:
            lost = set(served.saved) - {memory.id for memory in after.export()}
        ratio = f"{served.rate / max(many.rate, few.rate):.2f}×"
        figures = [many.rate, few.rate, served.rate, ratio, round(served.slow_ms)]
        rows.append([name, *figures, served.errors, f"{len(lost)} of {len(served.saved):,}"])
    header = ["", f"{CLIENTS} threads", f"{_FEW_THREADS} threads", f"{CLIENTS} HTTP clients"]
    data.print_table(
        "Calls a second, of which one in five is a save",
        [*header, "over the better", "p95 ms", "errors", "saves lost"],
        rows,
    )


def _in_process(root: Path, threads: int, fast: bool) -> Outcome:
    with MemoryStore(root) as store:

        def ask(operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
            return json.loads(perform(store, operation, arguments))

        return _load([ask] * threads, fast)


def _over_http(root: Path, token: str, fast: bool) -> Outcome:
    command = [MEMORY, "--root", str(root), "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().removeprefix("http://")
            connections = (http.client.HTTPConnection(address) for _ in range(CLIENTS))
            return _load([partial(_post, each, token) for each in connections], fast)
        finally:
            server.terminate()


def _post(
    connection: http.client.HTTPConnection, token: str, operation: str, arguments: dict[str, Any]
) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": random.randbytes(16).hex()}
    connection.request("POST", f"/v1/{operation}", json.dumps(arguments).encode(), headers)
    reply = connection.getresponse()
    body = json.loads(reply.read())
    if reply.status != 200:
        raise UasekError(body["error"])
    return body


def _load(clients: list[Ask], fast: bool) -> Outcome:
    queries = data.timing_queries(700)
    turns = iter(list(islice(data.many_memories(20_000), MEMORIES, None)))
    start, saved, errors = time.monotonic() + _WARM_UP_SECONDS, [], []

    def keep_asking(seed: int) -> list[float]:
        ask, chance, took = clients[seed], random.Random(seed), []
        for number in count(seed):
            if (asked_at := time.monotonic()) > start + SECONDS:
                break
            try:
                if number % _SAVE_EVERY:
                    ask("search", {"query": chance.choice(queries), "fast": fast})
                else:
                    turn = {"content": next(turns)["content"], "store": "episodic"}
                    saved.append(ask("save", turn)["memory"]["id"])
            except (UasekError, OSError, http.client.HTTPException) as error:
                errors.append(error)
            else:
                if start < (now := time.monotonic()) <= start + SECONDS:
                    took.append(1000 * (now - asked_at))
        return took

    with ThreadPoolExecutor(len(clients)) as pool:
        took = [each for own in pool.map(keep_asking, range(len(clients))) for each in own]
    return Outcome(len(took) / SECONDS, float(np.percentile(took, 95)), len(errors), saved)
