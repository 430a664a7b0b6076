"""Which model does which job, and what a compiled model's folder holds."""

import hashlib
import json
import os
import re
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel

from uasek_vec.config import bundled

# Raise this when compilation changes, so that older compiled folders are left alone.
_COMPILER_VERSION = 1

GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "weights.bin"
CARD_FILE = "card.json"

Precision = Literal["int8", "int8-blocks", "float32"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
"""From the quickest to the most faithful."""


class ModelSpec(BaseModel, frozen=True):
    name: str
    kind: Literal["embedder", "classifier"] = "embedder"
    revision: str | None = None
    licence: str | None = None
    precision: Precision = "int8"
    """The first one to try."""
    adapter: str | None = None
    """A file in `models/` whose low-rank weights are added to the model's."""
    fallback: str | None = None
    """The folder of an earlier release's model, which is used while this one is missing."""

    def folder(self, models: Path) -> Path:
        return models / self._folder_name()

    @cache  # noqa: B019 - there are only a few.
    def _folder_name(self) -> str:
        recipe = f"{_COMPILER_VERSION} {self.name} {self.revision} {self.precision}"
        if self.adapter:
            recipe += f" {_file_digest(self.adapter)}"
        label = re.sub(r"[^\w.-]+", "-", Path(self.name).name)
        return f"{label}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"

    def is_in(self, models: Path) -> bool:
        """It, or the earlier release's that stands in for it."""
        folders = [self.folder(models), *([models / self.fallback] if self.fallback else [])]
        return any(os.access(each / CARD_FILE, os.R_OK) for each in folders)


class Template(BaseModel):
    """The special tokens that a model expects around one text, or a pair."""

    start: list[int]
    between: list[int]
    end: list[int]
    max_tokens: int


class Card(BaseModel):
    """What running a compiled model needs to know. Written beside its graph."""

    name: str
    fingerprint: str
    """Of the original's weights and prompts: vectors are comparable only if this is equal."""
    precision: Precision = "int8"
    agreement: float = 0.0
    """With the original, on the probes: 1 is perfect."""
    template: Template
    labels: list[str] = []
    query_prefix: str = ""
    passage_prefix: str = ""
    dimensions: int = 0
    unrelated_cosine: float = 0.0
    related_cosine: float = 1.0

    @classmethod
    def read(cls, folder: Path) -> "Card":
        return cls.model_validate_json((folder / CARD_FILE).read_bytes())


@cache
def manifest() -> dict[str, ModelSpec]:
    """The default model of each job."""
    entries = json.loads((bundled("models") / "manifest.json").read_bytes())
    return {job: ModelSpec(**entry) for job, entry in entries.items()}


def missing_defaults(models: Path) -> list[ModelSpec]:
    """In the order in which they are likely to be needed."""
    return [spec for spec in manifest().values() if not spec.is_in(models)]


@cache
def _file_digest(name: str) -> str:
    return hashlib.sha256((bundled("models") / name).read_bytes()).hexdigest()


def embedder_spec(name: str | None) -> ModelSpec:
    default = manifest()["embedder"]
    return default if name is None or name == default.name else ModelSpec(name=name)
