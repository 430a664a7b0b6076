"""The resident process. A client starts it with the root as its argument and its own settings."""

import fcntl
import json
import os
import socketserver
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uasek_vec import errors
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER, Role, Settings
from uasek_vec.interfaces.resident import link

if TYPE_CHECKING:
    from uasek_vec.store import MemoryStore

IDLE_SECONDS = 15 * 60
# Each holds a few hundred megabytes, so the least recently used make way for new ones.
MOST_RESIDENTS = 4

_RARELY_USED_MODELS = ("judge", "multilingual-reranker")
_MODEL_IDLE_SECONDS = 60
_CHECK_SECONDS = 0.5


class Resident(socketserver.ThreadingUnixStreamServer):
    timeout = _CHECK_SECONDS
    request_queue_size = 64

    def __init__(self, root: Path, settings: Settings, address: Path) -> None:
        self._root, self._settings, self._address = root, settings, address
        self._identity = link.identity(root, settings)
        self._database_id = self._current_database_id()
        self._stores: dict[Role, MemoryStore] = {}
        self._working = threading.Lock()
        self._last_request = time.monotonic()
        address.unlink(missing_ok=True)
        super().__init__(str(address), _Exchange)

    def serve(self) -> None:
        try:
            while self._is_wanted():
                self.handle_request()
                self._free_idle_models()
        finally:
            self._address.unlink(missing_ok=True)
            self.server_close()  # Waits for the requests under way.
            for store in self._stores.values():
                store.close()

    def answer(self, message: dict[str, Any]) -> str | None:
        """None for a request that is not this resident's: the client then runs it itself."""
        if message["identity"] != self._identity:
            return None
        self._last_request = time.monotonic()
        with suppress(OSError):
            os.utime(self._address)
        with self._working:
            from uasek_vec.interfaces.operations import perform

            store = self._store(message["role"])
            try:
                result = perform(
                    store, message["operation"], message["arguments"], message["request"]
                )
            except errors.UasekError as error:
                kind = next(k for k in type(error).__mro__ if k.__module__ == errors.__name__)
                return json.dumps({"error": kind.__name__, "message": str(error)})
        return f'{{"result": {result}}}'

    def _store(self, role: Role) -> "MemoryStore":
        from uasek_vec.store import MemoryStore

        if role not in self._stores:
            self._stores[role] = MemoryStore(self._root, role=role, settings=self._settings)
        return self._stores[role]

    def _is_wanted(self) -> bool:
        try:
            return (
                time.monotonic() - self._last_request < _idle_seconds()
                and self._current_database_id() == self._database_id
                and link.identity(self._root, self._settings) == self._identity
                and self._count_used_later() < MOST_RESIDENTS
            )
        except OSError:  # The store, the package or the socket has gone.
            return False

    def _current_database_id(self) -> int:
        return (self._root / MEMORY_FOLDER / DATABASE_FILE).stat().st_ino

    def _count_used_later(self) -> int:
        own, later = self._address.stat().st_mtime, 0
        for other in self._address.parent.glob("*.sock"):
            with suppress(FileNotFoundError):
                later += other.stat().st_mtime > own
        return later

    def _free_idle_models(self) -> None:
        for store in list(self._stores.values()):
            for job in _RARELY_USED_MODELS:
                store._workspace.models.unload_if_idle(job, _MODEL_IDLE_SECONDS)


class _Exchange(socketserver.StreamRequestHandler):
    server: Resident
    timeout = 30

    def handle(self) -> None:
        self.wfile.write(link.GREETING)
        if (line := self.rfile.readline()) and (reply := self.server.answer(json.loads(line))):
            self.wfile.write(reply.encode() + b"\n")


def _idle_seconds() -> float:
    with suppress(KeyError, ValueError):
        return float(os.environ["UASEK_RESIDENT_IDLE"])
    return IDLE_SECONDS


def main(root: Path) -> None:
    settings = Settings.from_environment()
    address = link.address(root, settings)
    os.chdir(address.parent)  # So as to keep no folder of the user's busy.
    os.umask(0o077)
    with address.with_suffix(".lock").open("a") as lock:
        deadline = time.monotonic() + 1  # Time for one that is ending to let go.
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        else:
            return
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        Resident(root, settings, address).serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
