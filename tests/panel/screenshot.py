"""Remakes docs/images/panel.png from model-written notes: `python -m tests.panel.screenshot`."""

import os
import tempfile
from datetime import timedelta
from pathlib import Path

from tests.conftest import REPOSITORY
from tests.panel.harness import chromium, serving
from uasek_vec import MemoryStore, times

# Days ago | store | source | tags | title | content
NOTES = """
210|core|manual|style,review|Small commits, plain English|Keep commits small, and write their messages in plain English.
180|vault|manual|security,keys|Never commit signing keys|Signing keys live in the hardware token and never enter the repository.
150|semantic|claude-code|tooling,packages|Project uses pnpm|The project uses pnpm as its package manager.
120|semantic|codex|database,orders|Orders live in PostgreSQL|Orders are stored in PostgreSQL 16, with two read replicas for reports.
90|procedural|claude-code|deploy,release|How to ship a release|Tag the commit, wait for the staging checks, then promote the build with make promote.
75|procedural|codex|tooling,ci|Adding a dependency|Install the package from the workspace root, and commit the lockfile in the same change.
60|semantic|gemini|database,备份|数据库每晚备份|订单数据库每天凌晨两点备份，备份保留三十天。
41|episodic|claude-code|ci,packages|Stale lockfile broke the build|CI failed because the package lockfile was out of date. Regenerating it fixed the build.
20|semantic|cursor|deploy,horario|Sin despliegues los viernes|No se despliega a producción los viernes por la tarde.
9|episodic|codex|database,incident|Slow checkout traced to an index|Checkout took four seconds until we added an index on orders.customer_id.
"""


def fill(root):
    """A small project's store, with one of each thing that can wait in the inbox."""
    records = []
    for line in NOTES.strip().splitlines():
        days, *fields = line.split("|")
        record = dict(zip(["store", "source", "tags", "title", "content"], fields, strict=True))
        records.append({**record, "created_at": times.now() - timedelta(days=int(days))})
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
            page.screenshot(path=REPOSITORY / "docs/images/panel.png")


if __name__ == "__main__":
    main()
