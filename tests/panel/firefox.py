"""A walk through the panel in Firefox, with changes arriving by command meanwhile.

`python -m tests.panel.firefox [FOLDER FOR SCREENSHOTS]` needs Firefox and geckodriver on PATH.
Playwright drives only its own build of Firefox, so this speaks WebDriver.
"""

import base64
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.conftest import Command
from tests.panel.harness import serving
from tests.panel.sample import NEW_RULE, add_a_weeks_work, fill
from uasek_vec import MemoryStore

ENTER, ESCAPE = "\ue007", "\ue00c"
FIND = """const [css, text] = arguments;
return [...document.querySelectorAll(css)]
    .find((each) => each.checkVisibility() && (each.value || each.textContent).includes(text))"""


class Firefox:
    def __init__(self, http):
        self._http, self._session = http, ""
        wanted = {"alwaysMatch": {"moz:firefoxOptions": {"args": ["-headless"]}}}
        started = self.send("", capabilities=wanted)
        self._session = f"/{started['sessionId']}"
        self.version = started["capabilities"]["browserVersion"]

    def send(self, command, method="POST", **body):
        path = f"/session{self._session}/{command}".rstrip("/")
        reply = self._http.request(method, path, json=body if method == "POST" else None)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def run(self, script, *arguments):
        return self.send("execute/sync", script=script, args=arguments)

    def find(self, css, text=""):
        for _ in range(600):
            if found := self.run(FIND, css, text):
                return next(iter(found.values()))
            time.sleep(0.1)
        raise AssertionError(f"No {css} has {text!r}: {self.run('return document.body.innerText')}")

    def click(self, css, text=""):
        self.send(f"element/{self.find(css, text)}/click")

    def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.send("actions", actions=[{"type": "key", "id": "keys", "actions": keys}])


@contextmanager
def firefox():
    command = ["geckodriver", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as driver:
        try:
            address = driver.stdout.readline().decode().split()[-1]
            with httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as http:
                browser = Firefox(http)
                try:
                    yield browser
                finally:
                    with suppress(AssertionError, httpx.HTTPError):
                        browser.send("", "DELETE")
        finally:
            driver.terminate()


def walk(page, store, memory, look):
    page.click(".row", "Restoring the orders")
    page.find("#detail pre", "pg_restore")
    look("memory")

    page.type(f"/signing keys{ENTER}")
    page.find(".row:focus", "Never commit signing keys")
    page.find("#detail h2", "Never commit signing keys")
    page.type("eMine. ")
    page.send("refresh")
    page.find("textarea", "Mine.")
    (keys,) = store.list(tag="keys").memories
    memory("edit", keys.id, "--content", "Signing keys live in the safe.")
    page.click("#editor button", "Save")
    page.find(".clash blockquote", "in the safe")
    look("clash")
    page.click(".clash button", "Save mine")
    page.find(".toast", "Saved")
    assert "Mine." in store.get(keys.id).content

    page.type(f"{ESCAPE}i")
    page.find("article.card", "yarn")
    tops = "return [...document.querySelectorAll('article.card')].map((card) => card.offsetTop)"
    before = page.run(tops)
    memory("reject", store.candidates.list().candidates[0].id)
    page.find(".outcome", "No longer waiting")
    page.type("j2")
    page.find(".outcome", "and archived")
    assert page.run(tops) == before
    look("inbox")
    page.type("u")
    page.find(".toast", "Undone")
    page.click(".card button", "Change just this sentence")
    page.find("textarea", NEW_RULE)
    page.click("#editor button", "Save")
    page.find(".toast", "Saved “Rules from the audit”")

    page.click("#places a", "Captured")
    page.click(".card button", "Drop")
    page.click("#question button", "Drop for good")
    page.find(".outcome", "Dropped")
    page.click(".card.open button", "Keep")
    page.find(".outcome", "Kept")
    assert store.capture.status().statements == 0
    page.click("#places a", "Journal")
    page.find(".timeline", "CSV export")
    look("journal")


def main(pictures=None):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(UASEK_RESIDENT="0", UASEK_HOME=f"{folder}/home")
        fill(root := Path(folder, "web-shop"))
        add_a_weeks_work(root)
        with serving(root) as panel, MemoryStore(root) as store, firefox() as page:

            def look(name):
                if pictures:
                    picture = base64.b64decode(page.send("screenshot", "GET"))
                    Path(pictures, f"firefox-{name}.png").write_bytes(picture)

            page.send("window/rect", width=1280, height=860)
            page.send("url", url=panel.url)
            walk(page, store, Command("memory", root, afresh=True), look)
            print(f"The panel works in Firefox {page.version}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
