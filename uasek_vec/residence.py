"""Where this user's resident process is found, and the log that it keeps. Imports little.

The log never holds a user's text, so a purge has nothing to erase there.
"""

import json
import os
import socket
import stat
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import uasek_vec
from uasek_vec.config import OFF, user_cache

TROUBLE = "trouble:"
LOOPBACK = "127.0.0.1"

_LOCKED_BYTE = 2**30  # Far past the text: Windows refuses any read whose buffer would reach it.
_MOST_LOG_BYTES = 200_000
_REPORTED_DAYS = 7


class Port(NamedTuple):
    """What the address holds where there are no Unix sockets. Each start has new words."""

    number: int
    process: int
    knock: str
    """A client says it first, since any user can reach a port."""
    answer: str
    """The resident says it back, since any user can listen on a port that it has left."""

    @classmethod
    def read(cls) -> "Port":
        return cls(*json.loads(address().read_bytes()))


def is_enabled() -> bool:
    return _setting() not in OFF


def uses_port() -> bool:
    return sys.platform == "win32" or _setting() == "port"


def _setting() -> str:
    return os.environ.get("UASEK_RESIDENT", "").lower()


def installation() -> str:
    """Changes when the package is upgraded or installed again."""
    package = Path(uasek_vec.__file__)
    return f"{uasek_vec.__version__} {sys.prefix} {package} {package.stat().st_mtime_ns}"


def address() -> Path:
    """Outside any store, since a socket's path must be short, in a folder for this user alone."""
    name = f"{zlib.crc32(installation().encode()):08x}"
    return _private_folder() / (f"{name}-port.json" if uses_port() else f"{name}.sock")


def _private_folder() -> Path:
    if sys.platform == "win32":
        (folder := user_cache() / "resident").mkdir(0o700, parents=True, exist_ok=True)
    else:
        folder = Path(os.environ.get("TMPDIR") or "/tmp").absolute() / f"uasek-vec-{os.getuid()}"
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        is_own = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
        if not is_own or status.st_mode & 0o077:
            raise PermissionError(f"{folder} is not private")
    return folder


def lock_file() -> Path:
    """Holds the process id from the resident's start until its orderly end."""
    return address().with_suffix(".lock")


def log_file() -> Path:
    return address().with_name("resident.log")


def try_to_lock(file: IO[str]) -> bool:
    """Until it is closed. Not by filelock, whose import would slow every hook."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(file.fileno(), _LOCKED_BYTE, os.SEEK_SET)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def connect(seconds: float) -> socket.socket | None:
    """None if no resident is running."""
    if uses_port():
        return _connect_to_port(seconds)
    path, connection = address(), socket.socket(socket.AF_UNIX)
    connection.settimeout(seconds)
    try:
        connection.connect(str(path))
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return connection


def _connect_to_port(seconds: float) -> socket.socket | None:
    with lock_file().open("a") as lock:
        if try_to_lock(lock):  # Its port may be another program's by now.
            return None
    try:
        return socket.create_connection((LOOPBACK, Port.read().number), seconds)
    except (FileNotFoundError, ValueError, ConnectionRefusedError, TimeoutError):
        return None  # It is starting or ending.


def process_id() -> int | None:
    """Of the resident, if one is running."""
    if connection := connect(1):
        connection.close()
        return int(lock_file().read_text() or 0) or None
    return None


def note(event: str) -> None:
    with suppress(OSError), log_file().open("ab+") as log:
        if log.tell() > _MOST_LOG_BYTES:
            log.seek(-_MOST_LOG_BYTES // 2, os.SEEK_END)
            later_half = log.read().partition(b"\n")[2]
            log.truncate(0)
            log.write(later_half)
        log.seek(max(log.tell() - 1, 0))
        if log.read(1) not in (b"", b"\n"):  # A crash's traceback may stop in mid-line.
            log.write(b"\n")
        log.write(f"{_stamp(time.time())} [{os.getpid()}] {event}\n".encode(errors="replace"))


def note_failure(work: str, error: BaseException) -> None:
    """Its kind and its place, but not its message, which may quote a memory."""
    import traceback

    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    note(f"{TROUBLE} {work} failed with {type(error).__name__}\n{frames}")


def abrupt_end(process: str) -> str:
    return f"{TROUBLE} process {process} crashed or was killed"


def report() -> str:
    """For the doctor. It is never a failure, since commands work without a resident."""
    if not is_enabled():
        return "Not used here, so each command loads its own models."
    try:
        running, log = process_id(), log_file()
        texts = [p.read_text(errors="replace") if p.exists() else "" for p in (log, lock_file())]
    except OSError as error:
        return f"Cannot be used ({error}), so commands are slower. Set TMPDIR to another folder."
    since = _stamp(time.time() - _REPORTED_DAYS * 86_400)
    troubles = [line for line in texts[0].splitlines() if TROUBLE in line and line > since]
    if texts[1] and not running:
        troubles.append(abrupt_end(texts[1]))
    state = f"Running as process {running}." if running else "Not running; it starts on demand."
    if not troubles:
        return state
    latest = troubles[-1].partition(TROUBLE)[2].strip()
    return (
        f"{state} Troubles in the last {_REPORTED_DAYS} days: {len(troubles)}. "
        f"The latest: {latest}. See {log}."
    )


def _stamp(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
