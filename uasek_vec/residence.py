"""Where this user's resident process is found, and the log that it keeps. Imports little.

The log never holds a user's text, so a purge has nothing to erase there.
"""

import os
import socket
import stat
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

import uasek_vec

TROUBLE = "trouble:"

_MOST_LOG_BYTES = 200_000
_REPORTED_DAYS = 7


def is_enabled() -> bool:
    switched_off = os.environ.get("UASEK_RESIDENT", "").lower() in ("0", "off", "false", "no")
    return not switched_off and sys.platform != "win32"


def installation() -> str:
    """Changes when the package is upgraded or installed again."""
    package = Path(uasek_vec.__file__)
    return f"{uasek_vec.__version__} {sys.prefix} {package} {package.stat().st_mtime_ns}"


def address() -> Path:
    """Outside any store, since a socket's path must be short, in a folder for this user alone."""
    folder = Path(os.environ.get("TMPDIR") or "/tmp").absolute() / f"uasek-vec-{os.getuid()}"
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder / f"{zlib.crc32(installation().encode()):08x}.sock"


def lock_file() -> Path:
    """Holds the process id from the resident's start until its orderly end."""
    return address().with_suffix(".lock")


def log_file() -> Path:
    return address().with_name("resident.log")


def connect(seconds: float) -> socket.socket | None:
    """None if no resident is running."""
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
