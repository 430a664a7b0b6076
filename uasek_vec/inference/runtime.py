"""Running compiled models.

Each text is run alone. In a batch, int8 activations share one scale, so a text's vector would
depend on its neighbours; alone it is always the same, and no time goes to padding. Cores are
kept busy by running several texts at once instead.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uasek_vec import pacing
from uasek_vec.errors import ModelError
from uasek_vec.inference.manifest import GRAPH_FILE, Card
from uasek_vec.inference.tokenizer import load_tokenizer

Floats = NDArray[np.float32]
_Input = TypeVar("_Input")

_THREADS = min(os.cpu_count() or 1, 8)
# No tokenizer packs more characters than this into a token, so the rest need not be read.
_CHARACTERS_PER_TOKEN = 16
INNER_LAYERS = (2, 4)
"""Those of the default embedder whose states `Embedder.read` gives."""


class CompiledModel:
    def __init__(self, folder: Path) -> None:
        try:
            self.card = Card.read(folder)
            self._tokenize = load_tokenizer(folder)
            self._session = _open_session(folder / GRAPH_FILE)
        except Exception as error:  # These libraries' errors share no narrower base.
            raise ModelError(
                f"The compiled model in {folder} cannot be loaded ({error}). "
                "Delete that folder and run `memory models`, or reinstall uasek-vec."
            ) from error
        self._graph = folder / GRAPH_FILE
        self._takes_segments = len(self._session.get_inputs()) > 1

    def tokenize(self, text: str) -> list[int]:
        return self._tokenize(text[: self.card.template.max_tokens * _CHARACTERS_PER_TOKEN])

    def _run(self, first: list[int], second: list[int] | None = None) -> Floats:
        result: Floats = self._session.run(None, self._inputs(first, second))[0][0]
        return result

    def _inputs(self, first: list[int], second: list[int] | None = None) -> dict[str, Any]:
        template = self.card.template
        room = template.max_tokens - len(template.start) - len(template.end)
        if second is None:
            head, tail = template.start + first[:room] + template.end, []
        else:
            room -= len(template.between)
            first = first[: max(room // 2, room - len(second))]
            head = template.start + first + template.between
            tail = second[: room - len(first)] + template.end
        inputs = {"tokens": np.array([head + tail], dtype=np.int64)}
        if self._takes_segments:
            inputs["segments"] = np.array([[0] * len(head) + [1] * len(tail)], dtype=np.int64)
        return inputs


class Embedder(CompiledModel):
    """Texts to vectors of length 1."""

    def embed_query(self, text: str) -> Floats:
        return self._run(self.tokenize(self.card.query_prefix + text))

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        prefix = self.card.passage_prefix
        vectors = _in_parallel(lambda text: self._run(self.tokenize(prefix + text)), texts)
        return np.array(vectors, dtype=np.float32).reshape(len(texts), self.card.dimensions)

    def read(self, text: str) -> tuple[Floats, Floats]:
        """For the default embedder: its vector, and each token's state after each inner layer."""
        vector, *states = self._opened_up.run(None, self._inputs(self.tokenize(text)))
        return vector[0], np.concatenate(states)

    @cached_property
    def _opened_up(self) -> Any:
        """A second session on the same weights, so that stored vectors owe nothing to this."""
        name = "/model/encoder/layer.{}/output/LayerNorm/LayerNormalization_output_0"
        try:
            return _open_session(self._graph, [name.format(each) for each in INNER_LAYERS])
        except Exception as error:
            raise ModelError(
                f"The layers of {self._graph} cannot be read ({error}). "
                "Delete its folder and run `memory models`."
            ) from error

    def similarity(self, cosines: Floats) -> Floats:
        """Cosines on a scale that all models share: about 0 if unrelated, 1 for an answer."""
        floor, ceiling = self.card.unrelated_cosine, self.card.related_cosine
        return (cosines - np.float32(floor)) / np.float32(ceiling - floor)


class PairClassifier(CompiledModel):
    """A cross-encoder: reads two texts together."""

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """One row a pair, with a column for each of `card.labels`."""
        rows = _in_parallel(lambda pair: self._run(*map(self.tokenize, pair)), pairs)
        return np.array(rows, dtype=np.float32).reshape(len(pairs), len(self.card.labels))


def _open_session(graph: Path, more_outputs: Sequence[str] = ()) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # Patterns are per shape, and lengths keep changing.
    source: str | bytes = str(graph)
    if more_outputs:
        source = graph.read_bytes() + b"".join(map(_as_output, more_outputs))
        weights_folder = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(weights_folder, str(graph.parent))
    return onnxruntime.InferenceSession(
        source,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # The fused kernel is the slower.
    )


def _as_output(name: str) -> bytes:
    """A model with only that output, which protobuf merges into any that it follows."""
    message = name.encode()
    for field in (1, 12, 7):  # A value's name, a graph's output, a model's graph.
        message = bytes([field << 3 | 2, len(message)]) + message
    return message


def _in_parallel(run: Callable[[_Input], Floats], inputs: Sequence[_Input]) -> list[Floats]:
    """The caller works through them too, so it never queues behind another caller's texts."""
    waiting, done = deque(enumerate(inputs)), dict[int, Floats]()

    def work() -> None:
        while waiting:
            pacing.give_way()
            try:
                place, each = waiting.popleft()
            except IndexError:
                return
            done[place] = run(each)

    count = 0 if pacing.is_background() else min(len(inputs), _THREADS) - 1
    helping = [_helpers(os.getpid()).submit(copy_context().run, work) for _ in range(count)]
    try:
        work()
    finally:
        waiting.clear()
    for helper in helping:
        if not helper.cancel():
            helper.result()
    return [done[place] for place in range(len(inputs))]


@cache
def _helpers(process_id: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(_THREADS, "inference")
