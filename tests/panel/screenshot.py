"""Remakes docs/images/panel.png from model-written notes: `python -m tests.panel.screenshot`."""

import io
import os
import tempfile
from pathlib import Path

from PIL import Image

from tests.conftest import REPOSITORY
from tests.panel.harness import chromium, serving
from tests.panel.sample import add_a_weeks_work, fill


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(UASEK_RESIDENT="0", UASEK_HOME=f"{folder}/home")
        fill(root := Path(folder, "web-shop"))
        add_a_weeks_work(root)
        with serving(root) as panel, chromium() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 760})
            page.goto(panel.url)
            page.get_by_role("searchbox").fill("which package manager?")
            page.locator("#rows .banner").wait_for()
            page.locator(".row", has_text="Project uses pnpm").click()
            page.locator(".factors").wait_for()
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(REPOSITORY / "docs/images/panel.png", optimize=True)


if __name__ == "__main__":
    main()
