"""A hub on loopback that serves the publishers' real files, and fails when it is told to."""

import re
import shutil
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from huggingface_hub import hf_hub_download

from uasek_vec.inference.manifest import manifest

CUT_AFTER = 5_000_000


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Serving)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {
            f"/{spec.name}/resolve/{spec.revision}/{name}": (job, _published(spec, name))
            for job, spec in manifest().items()
            for name in ("model.safetensors", "tokenizer.json")
        }
        self.faults = []
        """One for each of the next requests."""
        self.held, self.release = set(), threading.Event()
        """The jobs whose files wait for the event."""
        self.asked = []
        """The job and the first byte of each request for weights."""


def _published(spec, name):
    return Path(hf_hub_download(spec.name, name, revision=spec.revision))


@contextmanager
def serving():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.05,), daemon=True).start()
        yield hub
        hub.faults += ["missing"] * 100
        hub.release.set()
        hub.shutdown()


class _Serving(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        job, file = hub.files[self.path]
        first = int(re.search(r"\d+", self.headers["Range"])[0])
        if file.name == "model.safetensors":
            hub.asked.append((job, first))
        if job in hub.held:
            hub.release.wait()
        fault = hub.faults.pop(0) if hub.faults else None
        if fault == "missing":
            self.send_error(404)
            return
        first = 0 if fault == "no ranges" else first
        self.send_response(206 if first else 200)
        self.send_header("Content-Type", "text/html" if fault == "sign-in" else "binary/file")
        self.send_header("Content-Length", str(file.stat().st_size - first))
        self.end_headers()
        with file.open("rb") as data, suppress(ConnectionError):
            data.seek(first)
            if fault == "garbled":
                self.wfile.write(data.read(100)[::-1])
            if fault == "cut":
                self.wfile.write(data.read(CUT_AFTER))
            else:
                shutil.copyfileobj(data, self.wfile)

    def log_message(self, *_):
        pass
