"""The client's end: finding or starting the resident process, and one exchange with it.

The client sends a line of JSON. The resident answers with one; or it declines or hangs up, and the
client does the work itself. Over a port, each first says its word.
"""

import json
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from uasek_vec import errors, residence

_START_SECONDS = 3.0
_CHECK_SECONDS = 2.0
_LONGEST_SECONDS = 1_800.0
# Threads are many and short-lived, and each would keep memory of its own.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}


class UnreachableError(Exception):
    def __init__(self, *, was_sent: bool) -> None:
        self.was_sent = was_sent


def ask(message: dict[str, Any]) -> dict[str, Any]:
    """The operation's result. Its own errors are raised here just as they were there."""
    was_sent = False
    try:
        request = _line_of(message)
        with _connect() as connection:
            if residence.uses_port():
                _knock(connection)
            was_sent = True
            reply = json.loads(_exchange(connection, request))
    except (OSError, ValueError, TypeError) as error:
        raise UnreachableError(was_sent=was_sent) from error
    if "declined" in reply:
        raise UnreachableError(was_sent=False)
    if "error" in reply:
        raise getattr(errors, reply["error"])(reply["message"])
    result: dict[str, Any] = reply["result"]
    return result


def tell(message: dict[str, Any]) -> None:
    """For work that will be done anyway, if later. No answer is waited for."""
    with suppress(OSError, ValueError, TypeError), _connect() as connection:
        if residence.uses_port():
            _knock(connection)
        connection.sendall(_line_of(message))


def _line_of(message: dict[str, Any]) -> bytes:
    zone = [os.environ.get("TZ"), time.localtime().tm_gmtoff]
    whole = {**message, "installation": residence.installation(), "zone": zone}
    return json.dumps(whole).encode() + b"\n"


def _knock(connection: socket.socket) -> None:
    port = residence.Port.read()
    if _exchange(connection, f"{port.knock}\n".encode()) != f"{port.answer}\n".encode():
        raise ConnectionRefusedError


def _exchange(connection: socket.socket, request: bytes) -> bytes:
    deadline, unsent, reply = time.monotonic() + _LONGEST_SECONDS, memoryview(request), bytearray()
    while not reply.endswith(b"\n"):
        try:
            if unsent:
                unsent = unsent[connection.send(unsent) :]
            elif part := connection.recv(1 << 20):
                reply += part
            else:
                raise ConnectionResetError
        except TimeoutError:
            process = _peer_of(connection)
            if _is_stopped(process) or time.monotonic() > deadline:
                _kill(process)
                raise
    return bytes(reply)


def _peer_of(connection: socket.socket) -> int:
    """Its process id, or 0 if it is out of our sight. The lock file's may be another's here."""
    if residence.uses_port():
        return residence.Port.read().process
    # SO_PEERCRED; or, on macOS, LOCAL_PEERPID.
    option = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (0, 2)
    return int.from_bytes(connection.getsockopt(*option, 12)[:4], sys.byteorder)


def _is_stopped(process: int) -> bool:
    """Silence alone tells nothing: while Chroma loads a large index, no other thread runs."""
    import subprocess

    with suppress(OSError):
        if sys.platform == "linux":
            state = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2]
        elif sys.platform == "win32":
            state = ""  # It has no job control.
        else:
            state = subprocess.getoutput(f"ps -o stat= -p {process}")
        return state.strip().startswith("T")
    return False


def _kill(process: int) -> None:
    """Else it might keep the store locked, or wake up and commit what was given up on."""
    import signal

    residence.note(f"{residence.TROUBLE} process {process} did not answer, and is being killed")
    if process:
        os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))


def _connect() -> socket.socket:
    if connection := residence.connect(_CHECK_SECONDS):
        return connection

    from uasek_vec.processes import start_detached

    environment = {name: value for name, value in os.environ.items() if name != "TZ"} | _ENVIRONMENT
    process = start_detached("uasek_vec.interfaces.resident.process", environment=environment)
    deadline = time.monotonic() + _START_SECONDS
    # It exits with 0 if another has just started, which will do as well.
    while time.monotonic() < deadline and not process.poll():
        time.sleep(0.005)
        if connection := residence.connect(_CHECK_SECONDS):
            return connection
    raise ConnectionError
