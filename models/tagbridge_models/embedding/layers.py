"""The dense layers, where nearly all the time goes, in 8-bit integers on OpenVINO.

Rounding a transformer naively ruins it, because a few channels and a few tokens are hundreds of
times larger than the rest. `Int8` tames them without any calibration images, so that it suits
every checkpoint and every kind of picture alike.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ops
from tagbridge_models.embedding.openvino_ops import constant
from tagbridge_models.embedding.ops import Affine, Node

_SIGNED_ZERO = 128
_NORMAL_RANGE = 4.2
"""Standard deviations that the 8 bits span on each side."""
_GELU_ZERO = 24
_GELU_MINIMUM = 0.17


class Int8:
    """8-bit weights times 8-bit activations. `convolve` changes their speed, not their result."""

    def __init__(self, *, convolve: bool = False) -> None:
        self._convolve = convolve
        self._rotation = functools.cache(_mixing_rotation)

    def rotate(self, rows: Floats) -> Floats:
        return rows @ self._rotation(rows.shape[-1])

    def after_norm(self, x: Node, *affines: Affine) -> list[Node]:
        """The rotation has made every channel standard normal, so one fixed step suits all."""
        step = _NORMAL_RANGE / _SIGNED_ZERO
        levels = _to_bytes(x, _SIGNED_ZERO, step)
        return [self._linear(levels, (w * step, bias), _SIGNED_ZERO) for w, bias in affines]

    def after_attention(self, x: Node, affine: Affine) -> Node:
        peak = ops.reduce_max(ops.absolute(x), [2], True)
        return self._per_token_linear(x, affine, _SIGNED_ZERO, peak, 1e-6)

    def after_gelu(self, x: Node, affine: Affine) -> Node:
        """Most values are zero and must stay so, and few steps are needed below zero."""
        weight, bias = affine
        # Large channels tend to have small weights: even them out.
        sizes = np.sqrt(np.linalg.norm(weight, axis=0))
        sizes = np.maximum(sizes / np.median(sizes), np.float32(0.1))
        x = ops.multiply(x, constant(sizes))
        floor = _GELU_MINIMUM * (255 - _GELU_ZERO) / _GELU_ZERO
        peak = ops.reduce_max(x, [2], True)
        return self._per_token_linear(x, (weight / sizes, bias), _GELU_ZERO, peak, floor)

    def _per_token_linear(
        self, x: Node, affine: Affine, zero: int, peak: Node, floor: float
    ) -> Node:
        """Each token gets its own step, such that its `peak` (at least `floor`) becomes 255."""
        weight, bias = affine
        peak = ops.maximum(peak, constant(floor))
        step = 1 / (255 - zero)
        levels = _to_bytes(ops.multiply(x, ops.power(peak, constant(-1))), zero, step)
        product = self._linear(levels, (weight * step, np.zeros_like(bias)), zero)
        return ops.add(ops.multiply(product, peak), constant(bias))

    def _linear(self, levels: Node, affine: Affine, zero: int) -> Node:
        """`affine` of `levels - zero`, in a pattern that OpenVINO turns into an integer product."""
        weight, bias = affine
        integers, scales = round_weights(weight)
        offset = bias - zero * integers.sum(axis=1) * scales[:, 0]
        if not self._convolve:
            product = ops.matmul(levels, _scaled(integers, scales), False, True)
            return ops.add(product, constant(offset))
        kernel = _scaled(integers[:, :, None, None], scales[:, :, None, None])
        row = ops.transpose(ops.unsqueeze(levels, [1]), [0, 3, 1, 2])
        product = ops.convolution(row, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
        product = ops.add(product, constant(offset[None, :, None, None]))
        return ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), [1])


def _to_bytes(x: Node, zero: int, step: float) -> Node:
    """`zero + x / step`, rounded and clipped to 0..255."""
    limits = (-zero * step, (255 - zero) * step, 0, 255)
    return ops.fake_quantize(x, *map(constant, limits), 256)


def _scaled(integers: NDArray[np.int8], scales: Floats) -> Node:
    return ops.multiply(ops.convert(ops.constant(integers), np.float32), constant(scales))


def round_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Integers and one scale per row.

    Without VNNI, x86 adds each two neighbouring products in 16 bits. Keeping neighbours' sum within
    128 rules out overflow, and loses half as much as the usual remedy of 7-bit weights.
    """
    pairs = weight[:, 0::2] + weight[:, 1::2]
    peaks = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
    scales = np.maximum(peaks, np.float32(1e-20))[:, None] / np.float32(127)
    return np.rint(weight / scales).astype(np.int8, order="C"), scales


def _mixing_rotation(width: int) -> Floats:
    """A random rotation, which spreads outlying channels over all (Ashkboos et al., QuaRot).

    It leaves the all-ones direction alone, and so commutes with the standardising in a layer norm.
    """
    columns = np.random.default_rng(0).normal(size=(2, width, width))
    columns[:, :, 0] = 1
    first, second = np.linalg.qr(columns).Q
    rotation: Floats = (first @ second.T).astype(np.float32)
    return rotation
