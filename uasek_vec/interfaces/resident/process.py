"""The resident process: its start, its socket and its end. It listens before it loads anything."""

import faulthandler
import hmac
import json
import os
import selectors
import signal
import socket
import socketserver
import sys
import time
from contextlib import suppress
from typing import IO, Any, cast

from uasek_vec import pacing, residence

IDLE_SECONDS = 15 * 60

_CHECK_SECONDS = 0.5


class Resident(socketserver.ThreadingTCPServer):
    timeout = _CHECK_SECONDS
    request_queue_size = 128

    def __init__(self) -> None:
        self.installation, self._address = residence.installation(), residence.address()
        self.working: set[_Exchange] = set()
        self._is_stopping = False
        self._address.unlink(missing_ok=True)
        self.port: residence.Port | None = None
        if residence.uses_port():
            super().__init__((residence.LOOPBACK, 0), _Exchange)
            words = (os.urandom(16).hex() for _ in range(2))
            self.port = residence.Port(self.server_address[1], os.getpid(), *words)
            self._address.write_text(json.dumps(self.port))
        else:
            self.address_family = socket.AF_UNIX
            super().__init__(cast("Any", str(self._address)), _Exchange)

    def serve(self) -> str:
        """Returns why it ended."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_stopping", True))
        from uasek_vec.interfaces.resident.stores import Stores

        self.stores, checked = Stores(), time.monotonic()
        try:
            while True:
                self.handle_request()
                if time.monotonic() > checked + _CHECK_SECONDS:
                    if reason := self._reason_to_end():
                        return reason
                    checked = time.monotonic()
        finally:
            with suppress(OSError):  # On Windows, a client may be reading it.
                self._address.unlink()
            self.server_close()  # Waits for the requests under way.
            self.stores.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if (error := sys.exception()) and not isinstance(error, ConnectionError | TimeoutError):
            residence.note_failure("a request", error)

    def _reason_to_end(self) -> str | None:
        with suppress(OSError):
            if residence.installation() == self.installation and self._address.exists():
                if self._is_stopping:
                    return "it was asked to"
                return None if self.working else self.stores.reason_to_end(_idle_seconds())
        return "its package or its socket has changed"


class _Exchange(socketserver.StreamRequestHandler):
    server: Resident
    timeout = 30

    def handle(self) -> None:
        if self.server.port and not self._answer_knock(self.server.port):
            return
        message = json.loads(self.rfile.readline() or "{}")
        if message.get("installation") != self.server.installation:
            return
        self.server.working.add(self)
        try:
            if reply := self.server.stores.answer(message, self._require_client):
                self.wfile.write(reply.encode() + b"\n")
        finally:
            self.server.working.remove(self)

    def _answer_knock(self, port: residence.Port) -> bool:
        expected = f"{port.knock}\n".encode()
        if is_ours := hmac.compare_digest(self.rfile.readline(len(expected)), expected):
            self.wfile.write(f"{port.answer}\n".encode())
        return is_ours

    def _require_client(self) -> None:
        """It sends nothing after its request, so anything to read is its hanging up."""
        with selectors.DefaultSelector() as events:
            events.register(self.connection, selectors.EVENT_READ)
            if events.select(0):
                raise ConnectionAbortedError


def _idle_seconds() -> float:
    with suppress(KeyError, ValueError):
        return float(os.environ["UASEK_RESIDENT_IDLE"])
    return IDLE_SECONDS


def _take(lock: IO[str]) -> bool:
    deadline = time.monotonic() + 1  # Time for one that is ending to let go.
    while time.monotonic() < deadline:
        if residence.try_to_lock(lock):
            return True
        time.sleep(0.02)
    return False


def main() -> None:
    if sys.platform != "win32":
        os.environ["TMPDIR"] = str(residence.address().parent.parent)
    os.chdir(residence.address().parent)  # So as to keep no folder of the user's busy.
    os.umask(0o077)
    sys.setswitchinterval(pacing.SWITCH_SECONDS)
    with residence.lock_file().open("a") as lock, residence.log_file().open("a") as log:
        if not _take(lock):
            return
        if earlier := residence.lock_file().read_text():
            residence.note(residence.abrupt_end(earlier))
        lock.truncate(0)
        print(os.getpid(), end="", file=lock, flush=True)
        faulthandler.enable(log)
        residence.note(f"started: {residence.installation()}")
        try:
            residence.note(f"ended: {Resident().serve()}")
        except Exception as error:  # noqa: BLE001 - nobody would see a traceback.
            residence.note_failure("the resident process", error)
        lock.truncate(0)


if __name__ == "__main__":
    main()
