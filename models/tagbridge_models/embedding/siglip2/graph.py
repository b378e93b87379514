"""The two towers as graphs, for any runtime.

They compute what the published model computes, with less work: constant scales and shifts are
folded into the neighbouring matrices, and nothing is computed that pooling would discard.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.ops import Affine, Layers, Node, Ops, Plain
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint

_EPSILON = 1e-6
_MOST_CELLS_A_SIDE = 8


def image_graph(checkpoint: Checkpoint, ops: Ops, layers: Layers) -> Node:
    """From patches (batch, patches, values), each in row, column, channel order and in -1..1.

    A picture's first row is its whole vector. The others are the cells', row by row.
    """
    tower = _Tower(checkpoint, "vision", ops, layers, layers.rotate)
    kernel, bias = tower.affine("embeddings.patch_embedding")
    kernel = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
    positions = tower["embeddings.position_embedding.weight"]
    patches = ops.input(len(positions), kernel.shape[1])
    x = ops.linear(patches, tower.into_stream((kernel, (positions + bias)[None])))
    # In the first block, rounding the input of the MLP would cause nine times the error of all the
    # other layers together. Rounding the attention's output would cost much and save little.
    x = tower.block("encoder.layers.0", x, Plain(ops))
    for layer in range(1, checkpoint.depth("vision")):
        x = tower.block(f"encoder.layers.{layer}", x)
    x = tower.attention_pool(x, cell_windows(math.isqrt(len(positions))))
    x = ops.add(x, tower.mlp("head.mlp", "head.layernorm", x))
    # The vectors leave in the published basis, whichever the layers preferred.
    identity = np.eye(tower.width, dtype=np.float32)
    return ops.linear(x, (tower.rotate(identity), np.zeros(tower.width, np.float32)))


def cell_windows(grid: int) -> NDArray[np.int64]:
    """The patches of each cell, of shape (cells, patches a cell), for `grid` patches a side.

    Neighbouring cells overlap by a patch where the grid does not divide evenly.
    """
    size = min(grid, max(2, math.ceil(grid / _MOST_CELLS_A_SIDE)))
    starts = np.linspace(0, grid - size, math.ceil(grid / size)).round().astype(int)
    patches = np.arange(grid * grid, dtype=np.int64).reshape(grid, grid)
    return np.array([patches[y : y + size, x : x + size].ravel() for y in starts for x in starts])


def text_graph(checkpoint: Checkpoint, ops: Ops, layers: Layers) -> Node:
    """From the tokens' rows of the embedding table, (batch, positions, width), to one row each."""
    tower = _Tower(checkpoint, "text", ops, layers, layers.rotate)
    positions = tower["embeddings.position_embedding.weight"]
    identity = np.eye(tower.width, dtype=np.float32)
    x = ops.linear(ops.input(*positions.shape), tower.into_stream((identity, positions[None])))
    last = checkpoint.depth("text") - 1
    for layer in range(last):
        x = tower.block(f"encoder.layers.{layer}", x)
    x = tower.last_position_block(f"encoder.layers.{last}", x)
    head = tower.after_norm("final_layer_norm", tower.affine("head"))
    return ops.linear(tower.standardise(x), head)


@dataclass(frozen=True)
class _Tower:
    checkpoint: Checkpoint
    name: str
    ops: Ops
    layers: Layers
    rotate: Callable[[Floats], Floats]

    def __getitem__(self, name: str) -> Floats:
        return self.checkpoint[f"{self.name}_model.{name}"]

    @property
    def heads(self) -> int:
        return self.checkpoint.heads(self.name)

    @property
    def width(self) -> int:
        return len(self["embeddings.position_embedding.weight"][0])

    def affine(self, name: str) -> Affine:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def after_norm(self, norm: str, affine: Affine) -> Affine:
        """`affine` as a reader of the standardised stream: the norm's gain and shift go into it."""
        (weight, bias), (gain, shift) = affine, self.affine(norm)
        return self.rotate(weight * gain), bias + weight @ shift

    def into_stream(self, affine: Affine) -> Affine:
        """`affine` as a writer to the residual stream."""
        weight, bias = affine
        return self.rotate(weight.T).T, self.rotate(bias)

    def projections(self, layer: str) -> list[Affine]:
        return [
            self.after_norm(f"{layer}.layer_norm1", self.affine(f"{layer}.self_attn.{part}_proj"))
            for part in "qkv"
        ]

    def block(self, layer: str, x: Node, middle: Layers | None = None) -> Node:
        """`middle` computes the two dense layers that lie between the attention and the GELU."""
        ops, middle = self.ops, middle or self.layers
        query, key, value = self.layers.after_norm(self.standardise(x), *self.projections(layer))
        mixed = ops.attention(query, key, value, self.heads)
        out = self.into_stream(self.affine(f"{layer}.self_attn.out_proj"))
        x = ops.add(x, middle.after_attention(mixed, out))
        return ops.add(x, self.mlp(f"{layer}.mlp", f"{layer}.layer_norm2", x, middle))

    def last_position_block(self, layer: str, x: Node) -> Node:
        """`block` for the one position that the text tower pools."""
        ops, last = self.ops, np.array([len(self["embeddings.position_embedding.weight"]) - 1])
        query, key, value = self.projections(layer)
        normed = self.standardise(x)
        queries = ops.linear(ops.gather(normed, last, 1), query)
        queries = ops.reshape(queries, [0, self.heads, 1, -1])
        probes = ops.matmul(queries, ops.constant(self.scaled_keys(key[0])))
        averages = self.attend(ops.reshape(probes, [0, self.heads, -1]), normed, 1)
        mixed = self.values(averages, value, 1)
        out = self.into_stream(self.affine(f"{layer}.self_attn.out_proj"))
        x = ops.add(ops.gather(x, last, 1), ops.linear(mixed, out))
        return ops.add(x, self.mlp(f"{layer}.mlp", f"{layer}.layer_norm2", x))

    def attention_pool(self, x: Node, windows: NDArray[np.int64]) -> Node:
        """Pool all patches, and then each window of them: (batch, 1 + windows, width).

        The attention has one learned query, which is constant and so becomes a matrix.
        """
        ops = self.ops
        weights = np.split(self["head.attention.in_proj_weight"], 3)
        biases = np.split(self["head.attention.in_proj_bias"], 3)
        query = weights[0] @ self["head.probe"].reshape(-1) + biases[0]
        key, value = (self.after_norm("post_layernorm", (weights[i], biases[i])) for i in (1, 2))
        probes = ops.constant((query.reshape(self.heads, 1, -1) @ self.scaled_keys(key[0]))[:, 0])
        normed = self.standardise(x)
        grouped = ops.reshape(ops.gather(normed, windows, 1), [-1, windows.shape[1], self.width])
        whole, cells = self.attend(probes, normed, 1), self.attend(probes, grouped, len(windows))
        mixed = self.values(ops.concat([whole, cells], 1), value, 1 + len(windows))
        return ops.linear(mixed, self.into_stream(self.affine("head.attention.out_proj")))

    def scaled_keys(self, weight: Floats) -> Floats:
        """(heads, head width, width). The keys' bias is left out: softmax cancels it."""
        keys = weight.reshape(self.heads, -1, weight.shape[1])
        return keys * np.float32(keys.shape[1] ** -0.5)

    def attend(self, probes: Node, x: Node, groups: int) -> Node:
        """Attention for one query, given as `probes`: per head, the query times the key matrix.

        `x` is (batch * groups, positions, width), and the result (batch, groups, heads, width).
        Averaging the inputs first leaves one row per head to project, not one per position.
        """
        ops = self.ops
        shares = ops.softmax(ops.matmul(probes, x, transpose_b=True), 2)
        return ops.reshape(ops.matmul(shares, x), [-1, groups, self.heads, self.width])

    def values(self, averages: Node, value: Affine, groups: int) -> Node:
        """Each head's projection of what `attend` gave, side by side: (batch, groups, width)."""
        ops, (weight, bias) = self.ops, value
        averages = ops.transpose(ops.reshape(averages, [-1, self.heads, self.width]), [1, 0, 2])
        per_head = ops.constant(weight.reshape(self.heads, -1, self.width).transpose(0, 2, 1))
        values = ops.transpose(ops.matmul(averages, per_head), [1, 0, 2])
        return ops.add(ops.reshape(values, [-1, groups, self.width]), ops.constant(bias))

    def mlp(self, name: str, norm: str, x: Node, opening: Layers | None = None) -> Node:
        first = self.after_norm(norm, self.affine(f"{name}.fc1"))
        (hidden,) = (opening or self.layers).after_norm(self.standardise(x), first)
        second = self.into_stream(self.affine(f"{name}.fc2"))
        return self.layers.after_gelu(self.ops.gelu(hidden), second)

    def standardise(self, x: Node) -> Node:
        return self.ops.standardise(x, self.width, _EPSILON)
