"""Getting compiled models into a folder, safely beside other processes and interruptions."""

import os
import shutil
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from uasek_vec.files import explained, sync_folder
from uasek_vec.inference.manifest import CARD_FILE, Card, ModelSpec, embedder_spec, manifest
from uasek_vec.inference.models import forget_loaded
from uasek_vec.progress import OnProgress, silent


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
        status.megabytes = sum(file.stat().st_size for file in folder.iterdir()) // 1_000_000
    return status


def prepare(
    spec: ModelSpec, models: Path, *, copy_from: Path | None = None, progress: OnProgress = silent
) -> None:
    """Make `spec` ready in `models`: from `copy_from` if it is there, else by compiling it."""
    folder = spec.folder(models)
    if _current_card(spec, folder):
        return
    with explained(f"prepare {spec.name} in {models}"):
        models.mkdir(parents=True, exist_ok=True)
        progress(f"{spec.name}: waiting for its turn", 0, None)
        with FileLock(models / ".lock"):
            if _current_card(spec, folder):
                return
            # Built aside and renamed, so a folder under its final name is always whole.
            draft = models / ".draft"
            shutil.rmtree(draft, ignore_errors=True)
            try:
                if copy_from and _current_card(spec, spec.folder(copy_from)):
                    shutil.copytree(spec.folder(copy_from), draft)
                else:
                    from uasek_vec.inference.compile import compile_model

                    draft.mkdir()
                    compile_model(spec, draft, progress)
                _publish(draft, folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    forget_loaded(folder)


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
        card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    compiled_at, source = (folder / CARD_FILE).stat().st_mtime, Path(spec.name)
    if source.is_absolute() and any(
        file.stat().st_mtime > compiled_at for file in source.rglob("*")
    ):
        return None
    return card
