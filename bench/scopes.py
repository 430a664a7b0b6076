"""A search in one of 10,000 scopes, beside the same search in a store of that scope's memories."""

import random
import shutil
import time
from itertools import islice
from pathlib import Path

import numpy as np

from bench import data
from uasek_vec import MemoryStore
from uasek_vec.files import folder_bytes
from uasek_vec.places import SCOPE_NAME_FILE

SCOPES, MEMORIES = 10_000, 100
_DIFFERENT, _QUERIES, _WARM_UP = 10, 300, 30


def run(scratch: Path) -> None:
    crowded = MemoryStore(scratch / "crowded")
    alone = _fill(crowded, scratch)
    unopened = iter(random.Random(0).sample(range(_DIFFERENT, SCOPES), SCOPES - _DIFFERENT))
    rows = []
    for name, options in (("default", {}), ("`fast`", {"fast": True})):
        times: list[list[float]] = []
        same = 0
        for query in data.timing_queries(_WARM_UP + _QUERIES):
            number = next(unopened)
            found, took = [], []
            for way in ("alone", "first", "again"):
                start = time.perf_counter()
                store = (
                    alone[number % _DIFFERENT] if way == "alone" else crowded.scoped(f"{number}")
                )
                # A use would change the order in the store that many queries are put to.
                hits = store.search(query, 10, touch=False, **options).hits
                took.append(1000 * (time.perf_counter() - start))
                found.append([hit.memory.id for hit in hits])
            times.append(took)
            same += found[0] == found[1] == found[2]
        middle, tail = np.percentile(times[_WARM_UP:], [50, 95], axis=0)
        ratios = middle[1] / middle[0], tail[1] / tail[0], middle[2] / middle[0]
        rows.append([name, *middle[:2], *(f"{r:.2f}×" for r in ratios), f"{same}/{len(times)}"])
    header = ["", "store of 100, p50 ms", "a scope's first search, p50 ms", "ratio", "at p95"]
    data.print_table(
        f"{SCOPES:,} scopes of {MEMORIES} memories, in {folder_bytes(crowded.root) / 1e9:.1f} GB",
        [*header, "its next search", "same hits, in order"],
        rows,
    )


def _fill(crowded: MemoryStore, scratch: Path) -> list[MemoryStore]:
    """A few scopes are imported, and the rest are copies of their files."""
    records, alone = data.many_memories(_DIFFERENT * MEMORIES), []
    for number in range(_DIFFERENT):
        own = list(islice(records, MEMORIES))
        alone.append(MemoryStore(scratch / f"alone-{number}"))
        for store in (alone[-1], crowded.scoped(f"{number}")):
            store.save_many(own)
            store.conflicts.scan()
            store.close()
    place = crowded._caller.place
    for number in range(_DIFFERENT, SCOPES):
        folder = place.scoped(f"{number}").folder
        shutil.copytree(place.scoped(f"{number % _DIFFERENT}").folder, folder)
        (folder / SCOPE_NAME_FILE).write_text(f"{number}")
    assert len(crowded.scopes().scopes) == SCOPES
    for store in alone:
        for query in data.timing_queries(_WARM_UP):
            store.search(query, touch=False)
    return alone
