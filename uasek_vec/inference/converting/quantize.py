"""Making a float graph smaller and quicker, at a chosen precision."""

from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

from uasek_vec.inference.manifest import Precision
from uasek_vec.inference.weights import BLOCK, SMALLEST_VOCABULARY, in_blocks, in_rows


def quantized(graph: Any, precision: Precision, scratch: Path) -> Any:
    """A copy of `graph` at that precision. The file `scratch` is overwritten on the way."""
    copy = onnx.ModelProto()
    copy.CopyFrom(graph)
    if precision == "float32":
        return copy
    _quantize_vocabulary(copy.graph)
    if precision == "int8-blocks":
        _quantize_in_blocks(copy)
        return copy
    onnx.save(copy, str(scratch))
    quantize_dynamic(
        scratch,
        scratch,
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # The full range overflows on processors without VNNI.
    )
    return onnx.load(str(scratch))


def _quantize_vocabulary(graph: Any) -> None:
    """Store the word vectors, which are most of a multilingual model, with a scale for each."""
    constants = {constant.name: constant for constant in graph.initializer}
    for position, node in reversed(list(enumerate(graph.node))):
        table = constants.get(node.input[0]) if node.op_type == "Gather" else None
        if table is None or len(table.dims) != 2 or table.dims[0] < SMALLEST_VOCABULARY:
            continue
        name, tokens, output = table.name, node.input[1], node.output[0]
        steps, scales = in_rows(numpy_helper.to_array(table))
        _replace(graph, table, steps=steps, scales=scales)
        del graph.node[position]
        lookup = [
            helper.make_node("Gather", [f"{name}.steps", tokens], [f"{name}.rows"]),
            helper.make_node("Gather", [f"{name}.scales", tokens], [f"{name}.row_scales"]),
            helper.make_node("Cast", [f"{name}.rows"], [f"{name}.cast"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.cast", f"{name}.row_scales"], [output]),
        ]
        for offset, step in enumerate(lookup):
            graph.node.insert(position + offset, step)


def _quantize_in_blocks(model: Any) -> None:
    """Scale weights and activations a block at a time, so that an outlier spoils only its own."""
    constants = {constant.name: constant for constant in model.graph.initializer}
    for node in model.graph.node:
        weights = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if weights is None or len(weights.dims) != 2 or weights.dims[0] % BLOCK:
            continue
        name, (depth, width) = weights.name, weights.dims
        steps, scales = in_blocks(numpy_helper.to_array(weights).T)
        _replace(model.graph, weights, steps=steps, scales=scales)
        node.CopyFrom(
            helper.make_node(
                "MatMulNBits",
                [node.input[0], f"{name}.steps", f"{name}.scales"],
                list(node.output),
                domain="com.microsoft",
                K=depth,
                N=width,
                bits=8,
                block_size=BLOCK,
                accuracy_level=4,  # Multiply in int8 too.
            )
        )
    if all(operators.domain != "com.microsoft" for operators in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _replace(graph: Any, constant: Any, **parts: Any) -> None:
    name = constant.name
    graph.initializer.remove(constant)
    graph.initializer.extend(
        numpy_helper.from_array(array, f"{name}.{part}") for part, array in parts.items()
    )
