"""From a sentence-transformers model to an int8 ONNX folder that is checked against it."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers

from uasek_vec.config import bundled
from uasek_vec.errors import ModelError
from uasek_vec.inference.converting.originals import OriginalClassifier, OriginalEmbedder, Pairs
from uasek_vec.inference.converting.quantize import quantized
from uasek_vec.inference.manifest import (
    CARD_FILE,
    GRAPH_FILE,
    PRECISIONS,
    WEIGHTS_FILE,
    Card,
    ModelSpec,
)
from uasek_vec.inference.runtime import Embedder, Floats, PairClassifier
from uasek_vec.inference.tokenizer import (
    PIECES_FILE,
    TOKENIZER_FILE,
    as_sentencepiece,
    load_tokenizer,
)
from uasek_vec.progress import OnProgress

_Original = OriginalEmbedder | OriginalClassifier

_LEAST_AGREEMENT = 0.97
_STEPS = 3


def compile_model(spec: ModelSpec, folder: Path, progress: OnProgress) -> None:
    """Fill `folder` with the model: at the quickest precision that agrees with the original."""
    pairs = probes()
    with _quietly():
        progress(f"{spec.name}: downloading", 0, _STEPS)
        original = (OriginalEmbedder if spec.kind == "embedder" else OriginalClassifier)(spec)

        progress(f"{spec.name}: exporting", 1, _STEPS)
        card, expected = original.card(spec.name, pairs), original.answers(pairs)
        original.drop_unread_tokens()
        graph = _export(original, folder / GRAPH_FILE)
        _save_tokenizer(original.model.tokenizer, folder, pairs)

        for precision in PRECISIONS[PRECISIONS.index(spec.precision) :]:
            progress(f"{spec.name}: checking {precision}", 2, _STEPS)
            _save_graph(quantized(graph, precision, folder / GRAPH_FILE), folder)
            card = card.model_copy(update={"precision": precision})
            _save_card(card, folder)
            card.agreement = agreement(expected, answers(spec, folder, pairs))
            if card.agreement >= _LEAST_AGREEMENT:
                _save_card(card, folder)
                progress(f"{spec.name}: ready", _STEPS, _STEPS)
                return
    raise ModelError(
        f"Compiled to ONNX, {spec.name} does not match its original "
        f"(agreement {card.agreement}). Choose another model."
    )


def probes() -> Pairs:
    """Each question with its answer."""
    probes = json.loads((bundled("models") / "probes.json").read_bytes())
    return [(question, answer) for question, answer in probes["pairs"]]


def _export(original: _Original, path: Path) -> Any:
    example = torch.tensor([original.model.tokenizer.encode("An example to trace the graph.")])
    try:
        torch.onnx.export(
            original.eval(),
            (example, torch.zeros_like(example))[: len(original.inputs)],
            str(path),
            input_names=original.inputs,
            output_names=("output",),
            dynamic_axes={name: {1: "length"} for name in original.inputs},
            opset_version=17,
            dynamo=False,
        )
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(
            f"This model cannot be compiled to ONNX ({error}). Choose a transformer encoder."
        ) from error
    _fold_constants(path)
    return onnx.load(str(path))


def _fold_constants(path: Path) -> None:
    """Before quantising, or what is constant would be quantised and computed on every run."""
    folded = path.with_name("folded.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    options.log_severity_level = 4
    onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    folded.replace(path)


def _save_graph(graph: Any, folder: Path) -> None:
    """Weights go in a file of their own, which is mapped: unused words never reach memory."""
    (folder / WEIGHTS_FILE).unlink(missing_ok=True)
    onnx.save(graph, str(folder / GRAPH_FILE), save_as_external_data=True, location=WEIGHTS_FILE)


def _save_card(card: Card, folder: Path) -> None:
    (folder / CARD_FILE).write_text(card.model_dump_json(indent=2), encoding="utf-8")


def _save_tokenizer(tokenizer: Any, folder: Path, pairs: Pairs) -> None:
    """Prefer SentencePiece's form, which loads a large vocabulary many times quicker."""
    definition = tokenizer.backend_tokenizer.to_str()
    if (parsed := json.loads(definition))["model"]["type"] == "Unigram":
        (folder / PIECES_FILE).write_bytes(as_sentencepiece(parsed))
        tokenize = load_tokenizer(folder)
        texts = [text for pair in pairs for text in pair]
        if all(tokenize(t) == tokenizer.encode(t, add_special_tokens=False) for t in texts):
            return
        (folder / PIECES_FILE).unlink()
    (folder / TOKENIZER_FILE).write_text(definition, encoding="utf-8")


def answers(spec: ModelSpec, folder: Path, pairs: Pairs) -> Floats:
    if spec.kind == "classifier":
        return PairClassifier(folder).logits(pairs)
    embedder = Embedder(folder)
    queries = [embedder.embed_query(query) for query, _ in pairs]
    return np.concatenate([queries, embedder.embed_passages([passage for _, passage in pairs])])


def agreement(expected: Floats, actual: Floats) -> float:
    """The correlation of two sets of outputs, once what all probes have in common is removed."""
    centre = expected.mean(axis=0)
    return round(float(np.corrcoef((expected - centre).flat, (actual - centre).flat)[0, 1]), 4)


@contextmanager
def _quietly() -> Iterator[None]:
    """The libraries' advice about tracing and quantising is nothing that a user can act on."""
    transformers.logging.disable_progress_bar()
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
