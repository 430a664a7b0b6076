"""A served panel, and a real Chromium to look at it."""

import shutil
import threading
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.panel.server import Panel

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@contextmanager
def serving(root, role="main", scope=None):
    with closing(Client(root, role, scope=scope)) as client:
        panel = Panel(client)
        thread = threading.Thread(target=panel.serve)
        thread.start()
        try:
            yield panel
        finally:
            panel.stop()
            thread.join()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        with closing(browser):
            yield browser
