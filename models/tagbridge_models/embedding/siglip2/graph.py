"""The two towers as OpenVINO graphs.

They compute what the published model computes, with less work: constant scales and shifts are
folded into the neighbouring matrices, and nothing is computed that pooling would discard.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.layers import (
    Affine,
    Float32,
    Layers,
    Node,
    constant,
    linear,
)
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint

_EPSILON = 1e-6
_MOST_CELLS_A_SIDE = 8


def image_graph(checkpoint: Checkpoint, layers: Layers) -> ov.Model:
    """From patches (1, patches, values), each in row, column, channel order and in -1..1.

    The result's first row is the whole picture's vector. The others are the cells', row by row.
    """
    tower = _Tower(checkpoint, "vision", layers, layers.rotate)
    kernel, bias = tower.affine("embeddings.patch_embedding")
    kernel = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
    positions = tower["embeddings.position_embedding.weight"]
    patches = ops.parameter([1, len(positions), kernel.shape[1]], np.float32)
    x = linear(patches, tower.into_stream((kernel, (positions + bias)[None])))
    # Rounding the first block would cause several times the error of all the others together.
    x = replace(tower, layers=Float32()).block("encoder.layers.0", x)
    for layer in range(1, checkpoint.depth("vision")):
        x = tower.block(f"encoder.layers.{layer}", x)
    head = _Tower(checkpoint, "vision", Float32(), Float32().rotate)
    pooled = tower.attention_pool(x, cell_windows(math.isqrt(len(positions))))
    rows = [ops.add(x, head.mlp("head.mlp", "head.layernorm", x)) for x in pooled]
    return ov.Model([ops.squeeze(ops.concat(rows, 1), [0])], [patches])


def cell_windows(grid: int) -> NDArray[np.int64]:
    """The patches of each cell, of shape (cells, patches a cell), for `grid` patches a side.

    Neighbouring cells overlap by a patch where the grid does not divide evenly.
    """
    size = min(grid, max(2, math.ceil(grid / _MOST_CELLS_A_SIDE)))
    starts = np.linspace(0, grid - size, math.ceil(grid / size)).round().astype(int)
    patches = np.arange(grid * grid, dtype=np.int64).reshape(grid, grid)
    return np.array([patches[y : y + size, x : x + size].ravel() for y in starts for x in starts])


def text_graph(checkpoint: Checkpoint, layers: Layers) -> ov.Model:
    """From the tokens' rows of the embedding table, (1, positions, width)."""
    tower = _Tower(checkpoint, "text", layers, layers.rotate)
    positions = tower["embeddings.position_embedding.weight"]
    tokens = ops.parameter([1, *positions.shape], np.float32)
    identity = np.eye(positions.shape[1], dtype=np.float32)
    x = linear(tokens, tower.into_stream((identity, positions[None])))
    last = checkpoint.depth("text") - 1
    for layer in range(last):
        x = tower.block(f"encoder.layers.{layer}", x)
    x = replace(tower, layers=Float32()).last_position_block(f"encoder.layers.{last}", x)
    x = linear(_standardise(x), tower.after_norm("final_layer_norm", tower.affine("head")))
    return ov.Model([ops.reshape(x, [0, -1], True)], [tokens])


@dataclass(frozen=True)
class _Tower:
    checkpoint: Checkpoint
    name: str
    layers: Layers
    rotate: Callable[[Floats], Floats]

    def __getitem__(self, name: str) -> Floats:
        return self.checkpoint[f"{self.name}_model.{name}"]

    @property
    def heads(self) -> int:
        return self.checkpoint.heads(self.name)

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

    def block(self, layer: str, x: Node) -> Node:
        parts = self.layers.after_norm(_standardise(x), *self.projections(layer))
        query, key, value = map(self.split_heads, parts)
        mixed = ops.scaled_dot_product_attention(query, key, value)
        mixed = ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, -1], True)
        out = self.into_stream(self.affine(f"{layer}.self_attn.out_proj"))
        x = ops.add(x, self.layers.after_attention(mixed, out))
        return ops.add(x, self.mlp(f"{layer}.mlp", f"{layer}.layer_norm2", x))

    def last_position_block(self, layer: str, x: Node) -> Node:
        """`block` for the one position that the text tower pools."""
        query, key, value = self.projections(layer)
        normed = _standardise(x)
        queries = self.split_heads(linear(ops.gather(normed, [-1], 1), query))
        probes = ops.matmul(queries, constant(self.scaled_keys(key[0])), False, False)
        mixed = self.attend(ops.reshape(probes, [0, self.heads, -1], True), normed, value)
        out = self.into_stream(self.affine(f"{layer}.self_attn.out_proj"))
        x = ops.add(ops.gather(x, [-1], 1), linear(mixed, out))
        return ops.add(x, self.mlp(f"{layer}.mlp", f"{layer}.layer_norm2", x))

    def attention_pool(self, x: Node, windows: NDArray[np.int64]) -> list[Node]:
        """Pool all patches, and each window of them: (1, 1, width) and (1, windows, width).

        The attention has one learned query, which is constant and so becomes a matrix.
        """
        weights = np.split(self["head.attention.in_proj_weight"], 3)
        biases = np.split(self["head.attention.in_proj_bias"], 3)
        query = weights[0] @ self["head.probe"].reshape(-1) + biases[0]
        key, value = (self.after_norm("post_layernorm", (weights[i], biases[i])) for i in (1, 2))
        probes = (query.reshape(self.heads, 1, -1) @ self.scaled_keys(key[0]))[:, 0]
        normed = _standardise(x)
        grouped = ops.gather(ops.squeeze(normed, [0]), ops.constant(windows), 0)
        pooled = [self.attend(constant(probes), tokens, value) for tokens in (normed, grouped)]
        return [linear(mixed, self.affine("head.attention.out_proj")) for mixed in pooled]

    def scaled_keys(self, weight: Floats) -> Floats:
        """(heads, head width, width). The keys' bias is left out: softmax cancels it."""
        keys = weight.reshape(self.heads, -1, weight.shape[1])
        return keys * np.float32(keys.shape[1] ** -0.5)

    def attend(self, probes: Node, x: Node, value: Affine) -> Node:
        """Attention for one query, given as `probes`: per head, the query times the key matrix.

        `x` is (groups, positions, width), and the result (1, groups, width). Averaging the inputs
        first leaves one row per head to project, not one per position.
        """
        weight, bias = value
        shares = ops.softmax(ops.matmul(probes, x, False, True), 2)
        averages = ops.transpose(ops.matmul(shares, x, False, False), [1, 0, 2])
        per_head = constant(weight.reshape(self.heads, -1, weight.shape[1]).transpose(0, 2, 1))
        values = ops.transpose(ops.matmul(averages, per_head, False, False), [1, 0, 2])
        values = ops.reshape(values, [1, -1, len(weight)], False)
        return ops.add(values, constant(bias))

    def mlp(self, name: str, norm: str, x: Node) -> Node:
        first = self.after_norm(norm, self.affine(f"{name}.fc1"))
        (hidden,) = self.layers.after_norm(_standardise(x), first)
        second = self.into_stream(self.affine(f"{name}.fc2"))
        return self.layers.after_gelu(ops.gelu(hidden, "TANH"), second)

    def split_heads(self, x: Node) -> Node:
        return ops.transpose(ops.reshape(x, [0, 0, self.heads, -1], True), [0, 2, 1, 3])


def _standardise(x: Node) -> Node:
    return ops.mvn(x, [2], True, _EPSILON, "inside_sqrt")
