"""The two towers as OpenVINO graphs.

They compute what the published model computes, with less work: constant scales and shifts are
folded into the neighbouring matrices, and nothing is computed that pooling would discard.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.checkpoint import Checkpoint

Node: TypeAlias = Any
Affine: TypeAlias = tuple[Floats, Floats]
"""A weight of shape (outputs, inputs) and a bias."""
Dense: TypeAlias = Callable[[str, Node, Affine], Node]
"""Adds a named layer of the encoder, where nearly all the time goes, in some precision."""

_EPSILON = 1e-6


def exact_dense(name: str, x: Node, affine: Affine) -> Node:
    return _linear(x, affine)


def image_graph(checkpoint: Checkpoint, dense: Dense) -> ov.Model:
    """From patches (n, patches, values), each in row, column, channel order and in -1..1."""
    tower = _Tower(checkpoint, "vision", dense)
    kernel, bias = tower.affine("embeddings.patch_embedding")
    kernel = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
    positions = tower["embeddings.position_embedding.weight"]
    patches = ops.parameter([-1, len(positions), kernel.shape[1]], np.float32)
    x = _linear(patches, (kernel, (positions + bias)[None]))
    for layer in range(checkpoint.depth("vision")):
        x = tower.block(f"encoder.layers.{layer}", x)
    x = tower.attention_pool(x)
    x = ops.add(x, tower.mlp("head.mlp", "head.layernorm", x, exact_dense))
    return ov.Model([ops.reshape(x, [0, -1], True)], [patches])


def text_graph(checkpoint: Checkpoint, dense: Dense) -> ov.Model:
    """From the tokens' rows of the embedding table, (n, positions, width)."""
    tower = _Tower(checkpoint, "text", dense)
    positions = tower["embeddings.position_embedding.weight"]
    tokens = ops.parameter([-1, *positions.shape], np.float32)
    x = ops.add(tokens, _constant(positions[None]))
    last = checkpoint.depth("text") - 1
    for layer in range(last):
        x = tower.block(f"encoder.layers.{layer}", x)
    x = tower.last_position_block(f"encoder.layers.{last}", x)
    x = _linear(_standardise(x), tower.after_norm("final_layer_norm", tower.affine("head")))
    return ov.Model([ops.reshape(x, [0, -1], True)], [tokens])


@dataclass(frozen=True)
class _Tower:
    checkpoint: Checkpoint
    name: str
    dense: Dense

    def __getitem__(self, name: str) -> Floats:
        return self.checkpoint[f"{self.name}_model.{name}"]

    @property
    def heads(self) -> int:
        return self.checkpoint.heads(self.name)

    def affine(self, name: str) -> Affine:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def after_norm(self, norm: str, affine: Affine) -> Affine:
        """`affine` with the gain and shift of the layer norm before it folded in."""
        (weight, bias), (gain, shift) = affine, self.affine(norm)
        return weight * gain, bias + weight @ shift

    def projections(self, layer: str) -> list[Affine]:
        return [
            self.after_norm(f"{layer}.layer_norm1", self.affine(f"{layer}.self_attn.{part}_proj"))
            for part in "qkv"
        ]

    def block(self, layer: str, x: Node) -> Node:
        weights, biases = zip(*self.projections(layer), strict=True)
        fused = np.concatenate(weights), np.concatenate(biases)
        parts = ops.split(self.dense(f"{layer}.qkv", _standardise(x), fused), 2, 3).outputs()
        query, key, value = (self.split_heads(part) for part in parts)
        mixed = ops.scaled_dot_product_attention(query, key, value)
        mixed = ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, -1], True)
        out = self.affine(f"{layer}.self_attn.out_proj")
        x = ops.add(x, self.dense(f"{layer}.out", mixed, out))
        return ops.add(x, self.mlp(f"{layer}.mlp", f"{layer}.layer_norm2", x, self.dense))

    def last_position_block(self, layer: str, x: Node) -> Node:
        """`block` for the one position that the text tower pools."""
        query, key, value = self.projections(layer)
        normed = _standardise(x)
        queries = self.split_heads(_linear(ops.gather(normed, [-1], 1), query))
        probes = ops.matmul(queries, _constant(self.scaled_keys(key[0])), False, False)
        mixed = self.attend(ops.reshape(probes, [0, self.heads, -1], True), normed, value)
        out = self.affine(f"{layer}.self_attn.out_proj")
        x = ops.add(ops.gather(x, [-1], 1), _linear(mixed, out))
        return ops.add(x, self.mlp(f"{layer}.mlp", f"{layer}.layer_norm2", x, exact_dense))

    def attention_pool(self, x: Node) -> Node:
        """Attention from one learned query, which is constant and so becomes a matrix."""
        weights = np.split(self["head.attention.in_proj_weight"], 3)
        biases = np.split(self["head.attention.in_proj_bias"], 3)
        query = weights[0] @ self["head.probe"].reshape(-1) + biases[0]
        key, value = (self.after_norm("post_layernorm", (weights[i], biases[i])) for i in (1, 2))
        probes = (query.reshape(self.heads, 1, -1) @ self.scaled_keys(key[0]))[:, 0]
        mixed = self.attend(_constant(probes), _standardise(x), value)
        return _linear(mixed, self.affine("head.attention.out_proj"))

    def scaled_keys(self, weight: Floats) -> Floats:
        """(heads, head width, width). The keys' bias is left out: softmax cancels it."""
        keys = weight.reshape(self.heads, -1, weight.shape[1])
        return keys * np.float32(keys.shape[1] ** -0.5)

    def attend(self, probes: Node, x: Node, value: Affine) -> Node:
        """Attention for one query, given as `probes`: per head, the query times the key matrix.

        Averaging the inputs first leaves one row per head to project, not one per position.
        """
        weight, bias = value
        shares = ops.softmax(ops.matmul(probes, x, False, True), 2)
        averages = ops.unsqueeze(ops.matmul(shares, x, False, False), 2)
        per_head = _constant(weight.reshape(self.heads, -1, weight.shape[1]).transpose(0, 2, 1))
        values = ops.reshape(ops.matmul(averages, per_head, False, False), [0, 1, -1], True)
        return ops.add(values, _constant(bias))

    def mlp(self, name: str, norm: str, x: Node, dense: Dense) -> Node:
        first = self.after_norm(norm, self.affine(f"{name}.fc1"))
        hidden = ops.gelu(dense(f"{name}.fc1", _standardise(x), first), "TANH")
        return dense(f"{name}.fc2", hidden, self.affine(f"{name}.fc2"))

    def split_heads(self, x: Node) -> Node:
        return ops.transpose(ops.reshape(x, [0, 0, self.heads, -1], True), [0, 2, 1, 3])


def _constant(array: Floats) -> Node:
    return ops.constant(np.array(array, np.float32, order="C"))


def _linear(x: Node, affine: Affine) -> Node:
    weight, bias = affine
    return ops.add(ops.matmul(x, _constant(weight), False, True), _constant(bias))


def _standardise(x: Node) -> Node:
    return ops.mvn(x, [2], True, _EPSILON, "inside_sqrt")
