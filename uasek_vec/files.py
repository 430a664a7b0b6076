"""Looking at files, and writing them so that a crash leaves the old content or the new, whole."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from uasek_vec.errors import StorageError

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
DRAFTS = f".*.{'[0-9a-f]' * 8}.tmp*"
"""Matches the names that `draft_of` gives, and SQLite's logs of them."""


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A draft of `path`, removed when the block ends unless it has been moved."""
    draft = draft_of(path)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def size_of(path: Path) -> int:
    return status.st_size if (status := status_of(path)) else 0


def file_id(path: Path) -> tuple[int, int] | None:
    status = status_of(path)
    return status and (status.st_dev, status.st_ino)


def file_signature(path: Path) -> str | None:
    """Changes whenever the file does. None if there is no file."""
    status = status_of(path)
    return status and f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def sha256_of(path: Path) -> str:
    import hashlib  # Every command imports this module, and few need OpenSSL.

    with explained(f"read {path}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_under(folder: Path, leaving_out: str = "") -> Iterator[Path]:
    """Without those in any folder of that name."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if each != leaving_out]
        yield from (Path(parent, name) for name in names)


def folder_bytes(folder: Path, leaving_out: str = "") -> int:
    return sum(map(size_of, files_under(folder, leaving_out)))


@contextmanager
def replacing(path: Path, *, private: bool = False, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an error.

    One that is not `durable` outlasts a kill but perhaps not a power cut, and waits for no disk.
    """
    path = path.resolve()  # Write through a symlink rather than over it.
    mode = PRIVATE_FILE if private else 0o666
    with explained(f"write {path}"):
        path.parent.mkdir(PRIVATE_FOLDER if private else 0o777, parents=True, exist_ok=True)
        with scratch_beside(path) as draft:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            if path.exists() and not private:
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
            if durable:
                sync_folder(path.parent)


def write_text(path: Path, text: str, *, private: bool = False, durable: bool = True) -> None:
    with replacing(path, private=private, durable=durable) as file:
        file.write(text.encode())


def sync_folder(folder: Path) -> None:
    """Make a rename inside `folder` durable. Windows cannot open a folder, and has no need to."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn an operating system error into one that says what could not be done."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        advice = "Check the path, its permissions and the free space on the disk."
        advice = (is_refusal(error) and in_sandbox()) or advice
        raise StorageError(f"Cannot {action}: {error.strerror or error}. {advice}") from error


def is_refusal(error: Exception) -> bool:
    """Whether the disk is read-only, or a permission is lacking."""
    return isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)


def in_sandbox() -> str | None:
    """What to do about a refused write, if this is a command that Codex runs."""
    if os.environ.keys() & {"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID"}:
        return (
            "Codex's sandbox keeps commands from writing there. Use the memory tools instead, such "
            "as memory_save, or run the command outside the sandbox."
        )
    return None
