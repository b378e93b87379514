"""What a graph is written in, so that one definition serves every runtime."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats

Node: TypeAlias = Any
Affine: TypeAlias = tuple[Floats, Floats]
"""A weight of shape (outputs, inputs) and a bias."""


class Ops(Protocol):
    """One runtime's operations. They broadcast as NumPy's do."""

    def input(self, positions: int, width: int) -> Node:
        """The graph's one input, of shape (batch, positions, width)."""

    def constant(self, array: Floats) -> Node: ...

    def linear(self, x: Node, affine: Affine) -> Node: ...

    def matmul(self, a: Node, b: Node, *, transpose_b: bool = False) -> Node:
        """With `transpose_b`, `b` has three axes, and its last two change places."""

    def add(self, a: Node, b: Node) -> Node: ...

    def standardise(self, x: Node, width: int, epsilon: float) -> Node:
        """A layer norm without gain or shift, over the last of three axes."""

    def attention(self, query: Node, key: Node, value: Node, heads: int) -> Node:
        """Each of the three, and the result, is (batch, positions, width)."""

    def gelu(self, x: Node) -> Node:
        """The approximation by tanh."""

    def softmax(self, x: Node, axis: int) -> Node: ...

    def reshape(self, x: Node, shape: Sequence[int]) -> Node:
        """A 0 keeps that axis as it is."""

    def transpose(self, x: Node, order: Sequence[int]) -> Node: ...

    def gather(self, x: Node, indices: NDArray[np.int64], axis: int) -> Node: ...

    def concat(self, parts: Sequence[Node], axis: int) -> Node: ...


class Layers(Protocol):
    """One way to compute a dense layer for each kind of input that it gets."""

    def rotate(self, rows: Floats) -> Floats:
        """Express vectors of the residual stream in the basis that these layers prefer."""

    def after_norm(self, x: Node, *affines: Affine) -> list[Node]: ...

    def after_attention(self, x: Node, affine: Affine) -> Node: ...

    def after_gelu(self, x: Node, affine: Affine) -> Node: ...


@dataclass(frozen=True)
class Plain:
    """Dense layers in the runtime's floating point."""

    ops: Ops

    def rotate(self, rows: Floats) -> Floats:
        return rows

    def after_norm(self, x: Node, *affines: Affine) -> list[Node]:
        return [self.ops.linear(x, affine) for affine in affines]

    def after_attention(self, x: Node, affine: Affine) -> Node:
        return self.ops.linear(x, affine)

    after_gelu = after_attention


@dataclass(frozen=True)
class Recipe:
    """How to build a tower. Nothing is called if its graph is in the cache."""

    name: str
    graph: Callable[[Ops, Layers], Node]
    """Gives the result, of shape (batch, rows, width)."""
    samples: Callable[[], Sequence[Floats]]


class LoadedTower(Protocol):
    """A graph that is ready to run. Safe to share between threads."""

    precision: str

    def each(self, inputs: Sequence[Floats]) -> list[Floats]:
        """Unit rows for each input of shape (1, positions, width)."""
