"""Builds an OpenVINO graph for one input at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.ops import Affine, Node


def constant(array: Floats | float) -> Node:
    return ops.constant(np.array(array, np.float32, order="C"))


class OpenVinoOps:
    def model(self, result: Node) -> ov.Model:
        return ov.Model([ops.squeeze(result, [0])], [self._input])

    def input(self, positions: int, width: int) -> Node:
        self._input = ops.parameter([1, positions, width], np.float32)
        return self._input

    def constant(self, array: Floats) -> Node:
        return constant(array)

    def linear(self, x: Node, affine: Affine) -> Node:
        weight, bias = affine
        return ops.add(ops.matmul(x, constant(weight), False, True), constant(bias))

    def matmul(self, a: Node, b: Node, *, transpose_b: bool = False) -> Node:
        return ops.matmul(a, b, False, transpose_b)

    def add(self, a: Node, b: Node) -> Node:
        return ops.add(a, b)

    def standardise(self, x: Node, width: int, epsilon: float) -> Node:
        return ops.mvn(x, [2], True, epsilon, "inside_sqrt")

    def attention(self, query: Node, key: Node, value: Node, heads: int) -> Node:
        split = (self.reshape(x, [0, 0, heads, -1]) for x in (query, key, value))
        mixed = ops.scaled_dot_product_attention(*(ops.transpose(x, [0, 2, 1, 3]) for x in split))
        return self.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, -1])

    def gelu(self, x: Node) -> Node:
        return ops.gelu(x, "TANH")

    def softmax(self, x: Node, axis: int) -> Node:
        return ops.softmax(x, axis)

    def reshape(self, x: Node, shape: Sequence[int]) -> Node:
        return ops.reshape(x, list(shape), True)

    def transpose(self, x: Node, order: Sequence[int]) -> Node:
        return ops.transpose(x, list(order))

    def gather(self, x: Node, indices: NDArray[np.int64], axis: int) -> Node:
        return ops.gather(x, ops.constant(indices), axis)

    def concat(self, parts: Sequence[Node], axis: int) -> Node:
        return ops.concat(list(parts), axis)
