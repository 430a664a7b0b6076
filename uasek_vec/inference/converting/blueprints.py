"""Make the default models' blueprints: `make graphs`. With `--check`, only compare them.

With `--quick` too, only the smallest is traced, unless anything has changed since they were made.
"""

import shutil
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import external_data_helper, numpy_helper

from uasek_vec.files import sha256_of
from uasek_vec.inference import blueprint
from uasek_vec.inference.blueprint import Blueprint, Part, Source
from uasek_vec.inference.converting.compile import agreement, answers, compile_model, probes
from uasek_vec.inference.manifest import CARD_FILE, GRAPH_FILE, Card, ModelSpec, manifest
from uasek_vec.inference.tokenizer import PIECES_FILE
from uasek_vec.inference.weights import Form, Published
from uasek_vec.progress import silent

_DIGEST_FILE = blueprint.BLUEPRINTS / "sources.sha256"
_CONVERTING = ("blueprints", "compile", "originals", "quantize")
_MOST_BYTES_KEPT_IN_THE_GRAPH = 8_192
# Sums of floats differ with the library, and an activation may then round to the next step.
_SAME_SUM, _SAME_ANSWERS = 1e-3, 0.998


def draw(spec: ModelSpec, compiled: Path, folder: Path) -> None:
    """Leave in `folder` what it takes to make `compiled` again from the publisher's files."""
    weights, tokenizer = _published_files(spec)
    graph = onnx.load(compiled / GRAPH_FILE, load_external_data=False)
    stored = {
        external_data_helper.ExternalDataInfo(each).offset: each
        for each in graph.graph.initializer
        if external_data_helper.uses_external_data(each)
    }
    unexplained = {offset: _read(each, compiled) for offset, each in stored.items()}
    published = Published(weights, spec.adapter)
    candidates = ((name, form) for name in published.names for form in published.forms_of(name))
    parts = [part for each in candidates if (part := _take(published, *each, unexplained))]
    for offset, array in unexplained.items():
        if array.nbytes > _MOST_BYTES_KEPT_IN_THE_GRAPH:
            sys.exit(f"No form in weights.py makes {stored[offset].name} of {spec.name}.")
        stored[offset].CopyFrom(numpy_helper.from_array(array, stored[offset].name))
    used = {node.domain for node in graph.graph.node}
    for unused in [each for each in graph.opset_import if each.domain not in used]:
        graph.opset_import.remove(unused)  # An older onnxruntime may not know its version.

    drawn = Blueprint(
        weights=_source(weights),
        tokenizer=_source(tokenizer),
        as_pieces=(compiled / PIECES_FILE).exists(),
        parts=sorted(parts, key=lambda part: part.offsets),
    )
    folder.mkdir(parents=True)
    (folder / blueprint.BLUEPRINT_FILE).write_text(drawn.model_dump_json() + "\n", "utf-8")
    (folder / GRAPH_FILE).write_bytes(graph.SerializeToString())
    shutil.copy(compiled / CARD_FILE, folder)


def _published_files(spec: ModelSpec) -> list[Path]:
    names = "model.safetensors", "tokenizer.json"
    return [Path(hf_hub_download(spec.name, name, revision=spec.revision)) for name in names]


def _source(file: Path) -> Source:
    return Source(name=file.name, size=file.stat().st_size, sha256=sha256_of(file))


def _read(tensor: Any, folder: Path) -> Any:
    copy = onnx.TensorProto()
    copy.CopyFrom(tensor)
    return numpy_helper.to_array(copy, str(folder))


def _take(published: Published, name: str, form: Form, unexplained: dict[int, Any]) -> Part | None:
    """If the graph has this tensor in this form, it is no longer unexplained."""

    def are_same(one: Any, other: Any) -> bool:
        if (one.shape, one.dtype) != (other.shape, other.dtype):
            return False
        if form == "positions":
            return bool(np.allclose(one, other, atol=_SAME_SUM))
        return bool(one.flat[0] == other.flat[0] and np.array_equal(one, other))

    offsets = []
    for made in map(np.concatenate, zip(*published.made(name, form), strict=True)):
        found = (offset for offset, array in unexplained.items() if are_same(array, made))
        if (offset := next(found, None)) is None:
            return None
        offsets.append(offset)
    for offset in offsets:
        del unexplained[offset]
    return Part(name, form, offsets)


def differences(spec: ModelSpec, compiled: Path, scratch: Path) -> list[str]:
    """Between the shipped blueprint and a new one, whose graph's bytes may vary with torch."""
    shipped, drawn, filled = blueprint.folder_of(spec), scratch / "drawn", scratch / "filled"
    draw(spec, compiled, drawn)
    filled.mkdir()
    weights, tokenizer = _published_files(spec)
    blueprint.fill(spec, weights, tokenizer, filled)

    def facts(folder: Path) -> dict[str, object]:
        plan, card = Blueprint.read(folder), Card.read(folder)
        parts = {"parts": sorted(part[:2] for part in plan.parts)}
        return plan.model_dump() | parts | card.model_dump(exclude={"agreement"})

    old, new = facts(shipped), facts(drawn)
    if spec.adapter:  # Its sums are in the fingerprint, and the folder's name has its digest.
        del old["fingerprint"]
    found = [name for name in old if old[name] != new[name]]
    likeness = agreement(*(answers(spec, each, probes()) for each in (compiled, filled)))
    return [*found, "answers"] if likeness < (_SAME_ANSWERS if spec.adapter else 1) else found


def sources_digest() -> str:
    """Of the graphs, and of all of ours that they are made from."""
    code, models = Path(blueprint.__file__).parent, blueprint.BLUEPRINTS.parent
    names = ("blueprint", "weights", *(f"converting/{each}" for each in _CONVERTING))
    data = [models / "manifest.json", models / "judge.npz", *sorted(models.glob("graphs/*/*"))]
    digests = [sha256_of(each) for each in (*(code / f"{name}.py" for name in names), *data)]
    return sha256(" ".join(digests).encode()).hexdigest()


def main(*, check: bool, quick: bool) -> None:
    specs = list(manifest().values())
    if not check:
        shutil.rmtree(blueprint.BLUEPRINTS, ignore_errors=True)
    elif quick and _DIGEST_FILE.read_text().strip() == sources_digest():
        specs = [manifest()["reranker"]]
    for spec in specs:
        with TemporaryDirectory() as scratch:
            (compiled := Path(scratch, "compiled")).mkdir()
            compile_model(spec, compiled, silent)
            if not check:
                draw(spec, compiled, blueprint.folder_of(spec))
            elif found := differences(spec, compiled, Path(scratch)):
                sys.exit(f"{spec.name} differs in: {', '.join(found)}. Run `make graphs`.")
        print(f"{spec.name}: {'as shipped' if check else 'drawn'}")
    if not check:
        _DIGEST_FILE.write_text(sources_digest() + "\n")


if __name__ == "__main__":
    main(check="--check" in sys.argv, quick="--quick" in sys.argv)
