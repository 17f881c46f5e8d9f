"""Write the reranker's published weights as an ONNX graph of 8-bit matrices: a quarter of the size, and quicker.

It is a BERT with one output. The graph takes no mask, since `networks` never pads.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

LAYERS, HEADS, EPSILON = 6, 12, 1e-12
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_LEVELS = 63  # on either side of 0. With 127, processors without VNNI overflow as they multiply.


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | np.ndarray, domain: str = "", **attributes: float) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], domain=domain, **attributes))
        return f"n{len(self.nodes) - 1}"

    def looked_up(self, table: str, indices: str) -> str:
        rows = self.node("Gather", self.weights[f"bert.embeddings.{table}.weight"].astype(np.float16), indices)
        return self.node("Cast", rows, to=TensorProto.FLOAT)

    def linear(self, states: str, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].T
        scales = np.abs(matrix).max(axis=0) / _LEVELS
        levels, zeros = np.round(matrix / scales).astype(np.int8), np.zeros(len(scales), np.int8)
        bias = self.weights[f"{name}.bias"]
        return self.node("DynamicQuantizeMatMul", states, levels, scales, zeros, bias, domain=_RUNTIME)

    def exact(self, states: str, name: str) -> str:
        return self.node("Gemm", states, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], transB=1)

    def normalised(self, one: str, other: str, name: str) -> str:
        """The sum of two."""
        scale, shift = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return self.node("LayerNormalization", self.node("Add", one, other), scale, shift, epsilon=EPSILON)

    def layer(self, states: str, name: str) -> str:
        sides = [self.linear(states, f"{name}.attention.self.{side}") for side in ("query", "key", "value")]
        attended = self.node("MultiHeadAttention", *sides, domain=_RUNTIME, num_heads=HEADS)
        attended = self.linear(attended, f"{name}.attention.output.dense")
        states = self.normalised(states, attended, f"{name}.attention.output")
        wide = self.node("Gelu", self.linear(states, f"{name}.intermediate.dense"), domain=_RUNTIME)
        return self.normalised(states, self.linear(wide, f"{name}.output.dense"), f"{name}.output")

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return f"c{len(self.constants) - 1}"


def convert(source: Path, target: Path) -> None:
    graph = _Graph(load_file(source))
    zero, one = np.array(0, np.int64), np.array(1, np.int64)
    places = graph.node("Range", zero, graph.node("Gather", graph.node("Shape", "input_ids"), one), one)
    words = graph.node(
        "Add", graph.looked_up("word_embeddings", "input_ids"), graph.looked_up("position_embeddings", places)
    )
    states = graph.normalised(words, graph.looked_up("token_type_embeddings", "token_type_ids"), "bert.embeddings")
    for number in range(LAYERS):
        states = graph.layer(states, f"bert.encoder.layer.{number}")
    pooled = graph.node("Tanh", graph.exact(graph.node("Gather", states, zero, axis=1), "bert.pooler.dense"))
    odds = helper.make_tensor_value_info(graph.exact(pooled, "classifier"), TensorProto.FLOAT, ["batch", 1])
    names = ("input_ids", "token_type_ids")
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in names]
    whole = helper.make_graph(graph.nodes, "reranker", inputs, [odds], graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    onnx.save(helper.make_model(whole, opset_imports=versions, ir_version=8), target)
