"""A default model's graph without its weights, and filling it from the publisher's files."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from uasek_vec.config import bundled
from uasek_vec.inference.manifest import CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, ModelSpec
from uasek_vec.inference.tokenizer import PIECES_FILE, TOKENIZER_FILE, as_sentencepiece
from uasek_vec.inference.weights import Form, Published

BLUEPRINTS = bundled("models") / "graphs"
BLUEPRINT_FILE = "blueprint.json"


class Source(BaseModel):
    """A file of the publisher's, at the revision in the manifest."""

    name: str
    size: int
    sha256: str


class Part(NamedTuple):
    tensor: str
    form: Form
    offsets: list[int]
    """In the file of weights, of each array that the form has."""


class Blueprint(BaseModel):
    weights: Source
    tokenizer: Source
    as_pieces: bool
    """Whether the tokenizer is kept in SentencePiece's form."""
    parts: list[Part]

    @classmethod
    def read(cls, folder: Path) -> "Blueprint":
        return cls.model_validate_json((folder / BLUEPRINT_FILE).read_bytes())


def folder_of(spec: ModelSpec) -> Path:
    return spec.folder(BLUEPRINTS)


def fill(spec: ModelSpec, weights: Path, tokenizer: Path, folder: Path) -> None:
    """Make in `folder` what compiling the model would."""
    plan, published = Blueprint.read(folder_of(spec)), Published(weights, spec.adapter)
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for tensor, form, starts in plan.parts:
            offsets = list(starts)
            for arrays in published.made(tensor, form):
                for number, array in enumerate(arrays):
                    file.seek(offsets[number])
                    offsets[number] += file.write(array.tobytes())
    if plan.as_pieces:
        (folder / PIECES_FILE).write_bytes(as_sentencepiece(json.loads(tokenizer.read_bytes())))
    else:
        shutil.copyfile(tokenizer, folder / TOKENIZER_FILE)
    for name in (GRAPH_FILE, CARD_FILE):
        shutil.copyfile(folder_of(spec) / name, folder / name)
