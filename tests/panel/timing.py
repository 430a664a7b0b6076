"""Times the panel in Chromium on 100,000 memories: `python -m tests.panel.timing FOLDER`.

A folder without a store is first filled with random words and synthetic vectors.
"""

import os
import random
import statistics
import sys
import time
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np

from tests.conftest import REPOSITORY, engine_of
from tests.panel.harness import chromium, serving
from uasek_vec import MemoryStore, times
from uasek_vec.config import STORES
from uasek_vec.inference.runtime import Embedder

MEMORIES = 100_000
WORDS = sorted({word for word in (REPOSITORY / "LICENSE").read_text().split() if word.isalpha()})


def fill(store):
    chance, noise, now = random.Random(0), np.random.default_rng(0), times.now()
    centres = engine_of(store).models.embedder.embed_passages(WORDS)

    def synthetic(embedder, texts):
        vectors = centres[noise.integers(len(centres), size=(3, len(texts)))].sum(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    with mock.patch.object(Embedder, "embed_passages", synthetic):
        store.save_many(
            {
                "content": " ".join([*chance.choices(WORDS, k=20), str(number)]),
                "store": chance.choice(STORES),
                "tags": [f"area-{number % 10}", f"topic-{number % 997}"],
                "created_at": now - timedelta(minutes=10 * number),
            }
            for number in range(MEMORIES)
        )


def measure(page, name, action, changing, runs=7):
    """The median time from `action` until the element `changing` has been drawn anew."""
    seconds = []
    for run in range(runs):
        page.evaluate("css => window.before = document.querySelector(css)", changing)
        start = time.perf_counter()
        action(run)
        page.wait_for_function(
            "css => ![null, window.before].includes(document.querySelector(css))", arg=changing
        )
        seconds.append(time.perf_counter() - start)
    print(f"| {name} | {1000 * statistics.median(seconds):,.0f} ms |", flush=True)


def main(root):
    os.environ["UASEK_RESIDENT"] = "0"
    with MemoryStore(root) as store:
        if not store.list().total:
            fill(store)
    with serving(root) as panel, chromium() as browser:
        page = browser.new_page(bypass_csp=True)  # For the scripts of `measure`.

        def go(place):
            page.evaluate("place => location.hash = place", place)

        def search(run):
            page.fill("#query", " ".join(random.Random(run).sample(WORDS, 3)))

        measure(page, "Load the page", lambda run: page.goto(panel.url), "body:has(nav a) .row")
        measure(page, "Open a store", lambda run: go(f"store={STORES[run % 5]}"), ".row")
        measure(page, "Open a tag", lambda run: go(f"tag=area-{run}"), ".row")
        ids = page.eval_on_selector_all(".row", "rows => rows.map(row => row.dataset.key)")
        measure(page, "Open a memory", lambda run: go(f"id={ids[run]}"), "#detail h2")
        measure(page, "The first search", lambda run: search(-99), ".passage", runs=1)
        measure(page, "A later search", search, ".passage")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
