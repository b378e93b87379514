"""Builds an ONNX graph for a batch of any size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.ops import Affine

INPUT, OUTPUT = "input", "output"
_FUSED = "com.microsoft"
"""ONNX Runtime's own operations, each of which is one kernel on a GPU."""
_OPSETS = {"": 17, _FUSED: 1}
_IR_VERSION = 8


class OnnxOps:
    """Computes in `precision`. The input and the result are float32. A node is its name."""

    def __init__(self, precision: str) -> None:
        self.weights: dict[str, NDArray[Any]] = {}
        """Kept out of the graph, which cannot hold more than 2 GB."""
        self._dtype = np.dtype(precision)
        self._type = helper.np_dtype_to_tensor_dtype(self._dtype)
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []

    def model(self, result: str) -> ModelProto:
        last = helper.make_node("Cast", [result], [OUTPUT], to=TensorProto.FLOAT)
        output = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["batch", None, None])
        graph = helper.make_graph(
            [*self._nodes, last], "tower", [self._input], [output], self._tensors
        )
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def input(self, positions: int, width: int) -> str:
        shape: list[str | int] = ["batch", positions, width]
        self._input = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, shape)
        return self._node("Cast", INPUT, to=self._type)

    def constant(self, array: Floats) -> str:
        name = f"constant{len(self._tensors)}"
        self.weights[name] = np.ascontiguousarray(array, self._dtype)
        tensor = TensorProto(
            name=name, data_type=self._type, dims=array.shape, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value="memory")
        self._tensors.append(tensor)
        return name

    def linear(self, x: str, affine: Affine) -> str:
        weight, bias = affine
        return self.add(self.matmul(x, self.constant(weight.T)), self.constant(bias))

    def matmul(self, a: str, b: str, *, transpose_b: bool = False) -> str:
        return self._node("MatMul", a, self.transpose(b, [0, 2, 1]) if transpose_b else b)

    def add(self, a: str, b: str) -> str:
        return self._node("Add", a, b)

    def standardise(self, x: str, width: int, epsilon: float) -> str:
        """The mean and the variance are computed in float32, since squares would overflow."""
        gain = self.constant(np.ones(width, np.float32))
        return self._node(
            "LayerNormalization", x, gain, epsilon=epsilon, stash_type=TensorProto.FLOAT
        )

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        return self._node("MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=heads)

    def gelu(self, x: str) -> str:
        return self._node("FastGelu", x, domain=_FUSED)

    def softmax(self, x: str, axis: int) -> str:
        return self._node("Softmax", x, axis=axis)

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return self._node("Reshape", x, self._integers(np.array(shape, np.int64)))

    def transpose(self, x: str, order: Sequence[int]) -> str:
        return self._node("Transpose", x, perm=order)

    def gather(self, x: str, indices: NDArray[np.int64], axis: int) -> str:
        return self._node("Gather", x, self._integers(indices), axis=axis)

    def concat(self, parts: Sequence[str], axis: int) -> str:
        return self._node("Concat", *parts, axis=axis)

    def _integers(self, array: NDArray[np.int64]) -> str:
        self._tensors.append(numpy_helper.from_array(array, f"constant{len(self._tensors)}"))
        return self._tensors[-1].name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name
