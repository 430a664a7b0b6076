"""Remakes docs/images/panel.png from model-written notes: `python -m tests.panel.screenshot`."""

import csv
import io
import os
import tempfile
from datetime import timedelta
from pathlib import Path

from PIL import Image

from tests.conftest import REPOSITORY
from tests.panel.harness import chromium, serving
from uasek_vec import MemoryStore, times


def fill(root):
    """A small project's store, with one of each thing that can wait in the inbox."""
    lines = Path(__file__).with_name("notes.csv").read_text("utf-8").splitlines()
    records = list(csv.DictReader(lines, delimiter="|"))
    for record in records:
        record["created_at"] = times.now() - timedelta(days=int(record.pop("days_ago")))
    with MemoryStore(root) as store, MemoryStore(root, role="sub") as sub:
        store.save_many(records)
        store.save("We switched to yarn.", tags="tooling,packages", source="codex")
        sub.save("The payment sandbox resets every Sunday.", tags="payments,ci", source="scout")
        store.reflections.draft(extra_tokens=500, extra_reason="a release week")


def main():
    os.environ["UASEK_RESIDENT"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        fill(root := Path(folder, "web-shop"))
        with serving(root) as panel, chromium() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 760})
            page.goto(panel.url)
            page.get_by_role("searchbox").fill("which package manager?")
            page.locator(".banner").wait_for()
            page.locator(".row", has_text="Project uses pnpm").click()
            page.locator(".factors").wait_for()
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(REPOSITORY / "docs/images/panel.png", optimize=True)


if __name__ == "__main__":
    main()
