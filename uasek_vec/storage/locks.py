"""A lock between processes. `FileLock` is too slow for every search and every write."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout, lock_descriptor, unlock_descriptor

from uasek_vec.files import PRIVATE_FILE


@contextmanager
def locked(path: Path, wait: float | None = None) -> Iterator[None]:
    """Raises `Timeout` after `wait` seconds. With None, it waits for as long as it takes."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
    try:
        deadline = time.monotonic() + (wait or 0)
        while not lock_descriptor(descriptor, blocking=wait is None):
            if time.monotonic() >= deadline:
                raise Timeout(str(path))
            time.sleep(0.02)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)
