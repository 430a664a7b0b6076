"""The client's end: finding or starting the resident process, and one exchange with it.

The resident greets; the client sends a line of JSON; the resident answers with one.
"""

import json
import os
import socket
import stat
import sys
import time
import zlib
from pathlib import Path
from typing import Any

import uasek_vec
from uasek_vec import errors
from uasek_vec.config import Settings

GREETING = b"ready\n"

_START_SECONDS = 3.0
_GREETING_SECONDS = 3.0
_REPLY_SECONDS = 150.0  # Longer than a write waits for its turn.


class UnreachableError(Exception):
    def __init__(self, *, was_sent: bool) -> None:
        self.was_sent = was_sent


def is_enabled() -> bool:
    switched_off = os.environ.get("UASEK_RESIDENT", "").lower() in ("0", "off", "false", "no")
    return not switched_off and sys.platform != "win32"


def code_version() -> str:
    """Changes when the package is upgraded or installed again."""
    package = Path(uasek_vec.__file__)
    return f"{uasek_vec.__version__} {sys.prefix} {package} {package.stat().st_mtime_ns}"


def identity(root: Path, settings: Settings) -> str:
    """All that a resident's answers depend on. Clients that differ in it get different ones."""
    return json.dumps([str(root), settings, os.environ.get("TZ"), code_version()])


def address(root: Path, settings: Settings) -> Path:
    """Outside the store, since a socket's path must be short, in a folder for this user alone."""
    folder = Path(os.environ.get("TMPDIR") or "/tmp") / f"uasek-vec-{os.getuid()}"
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder / f"{zlib.crc32(identity(root, settings).encode()):08x}.sock"


def resident_process(root: Path, settings: Settings) -> int | None:
    """The process id of the store's resident, if one is running."""
    path = address(root, settings)
    if connection := _try_connect(path):
        connection.close()
        return int(path.with_suffix(".lock").read_text())
    return None


def ask(root: Path, settings: Settings, message: dict[str, Any]) -> dict[str, Any]:
    """The operation's result. Its own errors are raised here just as they were there."""
    was_sent = False
    try:
        request = json.dumps({**message, "identity": identity(root, settings)}).encode()
        with _connect(root, settings) as connection, connection.makefile("rb") as incoming:
            if incoming.readline() != GREETING:
                raise ConnectionError
            connection.settimeout(_REPLY_SECONDS)
            was_sent = True
            connection.sendall(request + b"\n")
            reply = json.loads(incoming.readline())
    except (OSError, ValueError, TypeError) as error:
        raise UnreachableError(was_sent=was_sent) from error
    if "error" in reply:
        raise getattr(errors, reply["error"])(reply["message"])
    result: dict[str, Any] = reply["result"]
    return result


def _connect(root: Path, settings: Settings) -> socket.socket:
    path = address(root, settings)
    if connection := _try_connect(path):
        return connection

    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "uasek_vec.interfaces.resident.server", root],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    deadline = time.monotonic() + _START_SECONDS
    # It exits with 0 if another has just started, which will do as well.
    while time.monotonic() < deadline and not process.poll():
        time.sleep(0.005)
        if connection := _try_connect(path):
            return connection
    raise ConnectionError


def _try_connect(path: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(_GREETING_SECONDS)
    try:
        connection.connect(str(path))
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return connection
