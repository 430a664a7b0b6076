"""A publisher's weights, in the forms that our graphs read. Needs numpy alone."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from uasek_vec.config import bundled

Form = Literal["float", "rows", "columns", "blocks", "positions"]
"""As it is; int8 with a scale for each word, for each output, or for each block; or DeBERTa's
relative positions, after this layer has projected them."""

BLOCK = 128
SMALLEST_VOCABULARY = 10_000

_ROWS_AT_ONCE = 8_192
# The safetensors library cannot give bfloat16 to numpy. It is the upper half of a float32.
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_HALF_RANGE = 64  # As onnxruntime's `reduce_range`.
_POSITIONS, _POSITIONS_NORM = "deberta.encoder.rel_embeddings", "deberta.encoder.LayerNorm"
_NORM_EPSILON, _HEAD_WIDTH = 1e-7, 64


class Published:
    """A safetensors file whose checksum is known, with our adapter added to it."""

    def __init__(self, file: Path, adapter: str | None = None) -> None:
        with file.open("rb") as opened:
            header = json.loads(opened.read(int.from_bytes(opened.read(8), "little")))
            self._file, self._start = file, opened.tell()
        self._tensors = {name: x for name, x in header.items() if x.get("dtype") in _STORED_AS}
        self._adapter = read_adapter(adapter) if adapter else {}
        self.names = list(self._tensors)

    def forms_of(self, name: str) -> list[Form]:
        """Those that it could have."""
        if len(shape := self._tensors[name]["shape"]) != 2:
            return ["float"]
        if shape[0] >= SMALLEST_VOCABULARY:
            return ["rows"]
        forms: list[Form] = ["float", "columns"]
        if not shape[1] % BLOCK:
            forms.append("blocks")
        if name.endswith(("query_proj.weight", "key_proj.weight")):
            forms.append("positions")
        return forms

    def made(self, name: str, form: Form) -> Iterator[tuple[Any, ...]]:
        """The arrays of that form. A vocabulary's come a few rows at a time, to spare memory."""
        if form == "rows":
            for first in range(0, self._tensors[name]["shape"][0], _ROWS_AT_ONCE):
                yield in_rows(self._read(name, first, _ROWS_AT_ONCE))
        elif form == "columns":
            yield (_in_columns(self._adapted(name)),)
        elif form == "blocks":
            yield in_blocks(self._adapted(name))
        elif form == "positions":
            yield (self._positions(name.removesuffix(".weight")),)
        else:
            yield (self._adapted(name),)

    def _read(self, name: str, first: int = 0, most: int = sys.maxsize) -> Any:
        tensor = self._tensors[name]
        (rows, *row), kind = tensor["shape"], np.dtype(_STORED_AS[tensor["dtype"]])
        width, rows = math.prod(row), min(rows - first, most)
        offset = self._start + tensor["data_offsets"][0] + first * width * kind.itemsize
        stored = np.fromfile(self._file, kind, rows * width, offset=offset).reshape(rows, *row)
        if tensor["dtype"] == "BF16":
            return (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(np.float32, copy=False)

    def _adapted(self, name: str) -> Any:
        factors = self._adapter.get(name)
        return self._read(name) + np.matmul(*factors) if factors else self._read(name)

    def _positions(self, layer: str) -> Any:
        table = self._read(f"{_POSITIONS}.weight").astype(np.float64)  # The same on any processor.
        table -= table.mean(-1, keepdims=True)
        table /= np.sqrt(table.var(-1, keepdims=True) + _NORM_EPSILON)
        table *= self._read(f"{_POSITIONS_NORM}.weight")
        table += self._read(f"{_POSITIONS_NORM}.bias")
        projected = table @ self._adapted(f"{layer}.weight").T + self._read(f"{layer}.bias")
        return projected.reshape(len(table), -1, _HEAD_WIDTH).swapaxes(0, 1).astype(np.float32)


def read_adapter(file: str) -> dict[str, tuple[Any, Any]]:
    """For each weight that it corrects, two low-rank factors whose product is to be added."""
    with np.load(bundled("models") / file) as saved:
        factors = {name: saved[name].astype(np.float32) for name in saved}
    layers = {name.rpartition(".")[0] for name in factors}
    return {f"{each}.weight": (factors[f"{each}.up"], factors[f"{each}.down"]) for each in layers}


def in_rows(weights: Any) -> tuple[Any, Any]:
    """Whole steps from -127 to 127, and the size of a step, along the last axis."""
    scales = np.maximum(np.abs(weights).max(axis=-1, keepdims=True), 1e-9) / 127
    return np.round(weights / scales).astype(np.int8), scales


def in_blocks(weights: Any) -> tuple[Any, Any]:
    """Of a layer with a row for each output, as MatMulNBits takes them."""
    steps, scales = in_rows(weights.reshape(len(weights), -1, BLOCK))
    return (steps.astype(np.int16) + 128).astype(np.uint8), scales[..., 0]


def _in_columns(weights: Any) -> Any:
    """The steps that onnxruntime's `quantize_dynamic` gives. Their sizes stay in the graph."""
    scales = np.abs(weights).max(axis=1) / _HALF_RANGE
    scales[scales < np.finfo(np.float32).tiny] = 1
    return np.round(weights.T / scales).astype(np.int8)
