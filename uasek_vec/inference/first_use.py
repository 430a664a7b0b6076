"""Fetching the model that a call needs, and the rest in a process that outlives the call."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from uasek_vec.errors import ModelError, StorageError, UasekError
from uasek_vec.files import explained, status_of, write_text
from uasek_vec.inference.download_policy import (
    MissingModelError,
    is_offline,
    policy,
    require_online,
)
from uasek_vec.inference.manifest import ModelSpec, manifest, missing_defaults
from uasek_vec.inference.prepare import prepare
from uasek_vec.processes import start_detached

_LOCK_FILE, _FAILURE_FILE = ".background.lock", ".background.failure"
_REST_AFTER_A_FAILURE_SECONDS = 60


def obtain(spec: ModelSpec, models: Path) -> None:
    """Returns once the model is there, if the policy allows waiting. Otherwise it raises."""
    when, display = policy()
    if when == "never" or spec not in manifest().values():
        choice = "" if spec.revision else f" --model {spec.name}"
        raise MissingModelError(
            f"The model {spec.name} is not in {models}. Run `memory models{choice}` to download "
            "it, or set UASEK_MODELS to a prepared folder."
        )
    require_online(spec.name, models)
    if when == "in the background" or (when == "an embedder now" and spec.kind != "embedder"):
        raise MissingModelError(
            fetch_the_rest(models)
            or "The models are being downloaded. Run `memory models` to watch."
        )
    try:
        with display() as progress:
            prepare(spec, models, progress=progress)
    except StorageError as error:
        raise ModelError(str(error)) from error


def fetch_the_rest(models: Path) -> str | None:
    """Returns at once: with why they will not come, if that is known."""
    if policy().when == "never" or is_offline() or not missing_defaults(models):
        return None
    try:
        with explained(f"download the models to {models}"), suppress(Timeout):
            models.mkdir(parents=True, exist_ok=True)
            with FileLock(models / _LOCK_FILE, timeout=0):
                failure = models / _FAILURE_FILE
                cause = failure.read_text("utf-8") if failure.exists() else None
                if not _has_just_failed(models):
                    start_detached("uasek_vec.inference.first_use", str(models.absolute()))
                return cause
    except StorageError as error:
        return str(error)
    return None


def _has_just_failed(models: Path) -> bool:
    failed = status_of(models / _FAILURE_FILE)
    return failed is not None and time.time() < failed.st_mtime + _REST_AFTER_A_FAILURE_SECONDS


def _fetch_all(models: Path) -> None:
    os.chdir(models.parent)  # So as to keep no folder of the user's busy.
    if sys.platform != "win32":
        os.nice(10)
    with FileLock(models / _LOCK_FILE, timeout=1):
        if _has_just_failed(models):  # Two hooks may each have started one of these.
            return
        (models / _FAILURE_FILE).unlink(missing_ok=True)
        try:
            for spec in missing_defaults(models):
                if models.is_dir():
                    prepare(spec, models)
        except Exception as error:  # noqa: BLE001 - nobody would see a traceback.
            unforeseen = f"Fetching the models failed with {error!r}. Run `memory models`."
            cause = str(error) if isinstance(error, UasekError) else unforeseen
            if models.is_dir():
                write_text(models / _FAILURE_FILE, cause)


if __name__ == "__main__":
    _fetch_all(Path(sys.argv[1]))
