"""Getting compiled models into a folder, safely beside other processes and interruptions."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel

from uasek_vec.files import explained, folder_bytes, size_of, sync_folder
from uasek_vec.inference import blueprint
from uasek_vec.inference.converting.environment import convert
from uasek_vec.inference.manifest import CARD_FILE, Card, ModelSpec, embedder_spec, manifest
from uasek_vec.inference.models import forget_loaded
from uasek_vec.progress import OnProgress, silent

_MEGABYTE = 1_000_000
_REPORT_SECONDS = 0.2


class ModelStatus(BaseModel):
    job: str
    name: str
    licence: str | None
    folder: str
    ready: bool
    precision: str | None = None
    agreement: float | None = None
    megabytes: int | None = None


def needed_models(embedder: str | None = None) -> dict[str, ModelSpec]:
    """Every default model, since conflicts are judged with them, and the chosen embedder."""
    chosen = embedder_spec(embedder)
    return manifest() | ({} if chosen in manifest().values() else {"chosen-embedder": chosen})


def model_status(job: str, spec: ModelSpec, models: Path) -> ModelStatus:
    folder = spec.folder(models)
    status = ModelStatus(
        job=job, name=spec.name, licence=spec.licence, folder=str(folder), ready=False
    )
    if card := _current_card(spec, folder):
        status.ready, status.precision, status.agreement = True, card.precision, card.agreement
        status.megabytes = folder_bytes(folder) // _MEGABYTE
    return status


def prepare(
    spec: ModelSpec, models: Path, *, copy_from: Path | None = None, progress: OnProgress = silent
) -> None:
    """Make `spec` ready in `models`: from `copy_from` if it is there, else from its publisher."""
    folder = spec.folder(models)
    if _current_card(spec, folder):
        return
    # Built aside and renamed, so a folder under its final name is always whole.
    draft, downloads, lock = (models / f".{folder.name}.{n}" for n in ("draft", "part", "lock"))
    is_default = spec in manifest().values()
    waiting = partial(progress, f"{spec.name}: waiting for its turn", 0, None)
    report = _download_meter(spec, downloads, progress) if is_default else waiting
    with explained(f"prepare {spec.name} in {models}"):
        models.mkdir(parents=True, exist_ok=True)
        with _holding(FileLock(lock), meanwhile=report):
            if _current_card(spec, folder):
                return
            shutil.rmtree(draft, ignore_errors=True)
            try:
                draft.mkdir()
                if copy_from and _current_card(spec, spec.folder(copy_from)):
                    shutil.copytree(spec.folder(copy_from), draft, dirs_exist_ok=True)
                elif is_default:
                    from uasek_vec.inference.download import download

                    files = [download(spec, each, downloads, report) for each in _sources(spec)]
                    progress(f"Unpacking {spec.name}", 0, None)
                    blueprint.fill(spec, files[0], files[1], draft)
                else:
                    convert(spec, draft, progress)
                _publish(draft, folder)
                shutil.rmtree(downloads, ignore_errors=True)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    forget_loaded(folder)


def _sources(spec: ModelSpec) -> list[blueprint.Source]:
    plan = blueprint.Blueprint.read(blueprint.folder_of(spec))
    return [plan.weights, plan.tokenizer]


def _download_meter(spec: ModelSpec, downloads: Path, progress: OnProgress) -> Callable[[], None]:
    """It goes by the files, so it shows another process's download just as well."""
    sources = _sources(spec)
    total = sum(each.size for each in sources) // _MEGABYTE

    def report() -> None:
        done = sum(size_of(downloads / each.name) for each in sources) // _MEGABYTE
        progress(f"Downloading {spec.name} ({total} MB, once)", done, total)

    return report


@contextmanager
def _holding(lock: BaseFileLock, meanwhile: Callable[[], object]) -> Iterator[None]:
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_REPORT_SECONDS)
        except Timeout:
            meanwhile()
    try:
        yield
    finally:
        lock.release()


def _publish(draft: Path, folder: Path) -> None:
    for file in draft.iterdir():
        file.chmod(0o644)  # ONNX writes its weights for their owner alone.
        with file.open("r+b") as written:
            os.fsync(written.fileno())
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    sync_folder(folder.parent)


def _current_card(spec: ModelSpec, folder: Path) -> Card | None:
    """None if the model was never compiled, or comes from a folder that has changed since."""
    try:
        card = Card.read(folder)
    except (OSError, ValueError):
        return None
    compiled_at, source = (folder / CARD_FILE).stat().st_mtime, Path(spec.name)
    if source.is_absolute() and any(
        file.stat().st_mtime > compiled_at for file in source.rglob("*")
    ):
        return None
    return card
