"""Cells: the vectors of a square grid of windows over a picture, in about one bit a dimension.

A cell is kept as `mean + scale * signs`, where `mean` is the picture's mean cell. The rounding adds
noise to a cosine in proportion to the length of the other vector, so subtract what all texts share
(`ZeroShot.centre`) from a text before scoring it. docs/embedding.md gives the byte layout.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.vision.compiled import count_ones, kernel

_MEAN_LEVELS = 31
"""On each side of zero. Six bits a value let three pictures share an SQLite page."""
_PIXELS_A_CELL = 16
_LEAST_DETAIL = 2.0
"""A cell is plain if its neighbouring pixels differ by fewer grey levels than this, on average."""
_SHIFTS = np.array([0, 2, 4], np.uint8)[:, None]
_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0) * np.float32(2) - 1


@cache
def _layout(side: int, dimension: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("side", "<u2"),
            ("dimension", "<u2"),
            ("mean_step", "<f4"),
            ("signs", "u1", (side * side, dimension // 8)),
            ("mean", "u1", (3, dimension // 4)),
            ("scales", "<f2", (side * side,)),
        ]
    )


@dataclass(frozen=True)
class Cells:
    """One picture's cells, row by row. `data` is also their stored form."""

    data: bytes = field(repr=False)

    @classmethod
    def compress(cls, vectors: Floats) -> "Cells":
        """From unit vectors of shape (side * side, dimension)."""
        side, dimension = math.isqrt(len(vectors)), vectors.shape[1]
        if side * side != len(vectors) or dimension % 64:
            raise ValueError("Cells need a square grid, and a dimension that 64 divides.")
        mean = vectors.mean(axis=0)
        # A few dimensions are far larger than the rest. Square roots keep the small ones precise.
        roots = np.sign(mean) * np.sqrt(np.abs(mean))
        step = max(float(np.abs(roots).max()), 1e-6) / _MEAN_LEVELS
        levels = (np.rint(roots / step) + _MEAN_LEVELS).astype(np.uint8).reshape(4, -1)
        # The fourth quarter of the values goes into the two spare bits of the other three.
        packed = levels[:3] | ((levels[3] >> _SHIFTS) & 3) << 6
        rest = vectors - mean
        # With this scale a cell keeps its product with its own direction, so cosines are unbiased.
        scales = np.square(rest).sum(axis=1) / np.maximum(np.abs(rest).sum(axis=1), 1e-12)
        row = (side, dimension, step, np.packbits(rest > 0, axis=1), packed, scales)
        return cls(np.array(row, _layout(side, dimension)).tobytes())

    @property
    def side(self) -> int:
        return int.from_bytes(self.data[:2], "little")

    @property
    def dimension(self) -> int:
        return int.from_bytes(self.data[2:4], "little")

    @property
    def plain(self) -> NDArray[np.bool_]:
        """Which cells show no detail, such as those of a clear sky or a studio backdrop."""
        row = np.frombuffer(self.data, _layout(self.side, self.dimension))
        return np.asarray(np.signbit(row["scales"][0]))

    def marking_plain(self, image: Pixels) -> "Cells":
        """A copy that knows which of its cells are `plain`. That is kept as the scale's sign."""
        side, size = self.side, self.side * _PIXELS_A_CELL
        small = Image.fromarray(image).resize((size, size), Image.Resampling.BOX).convert("L")
        grey = np.asarray(small, np.float32).reshape(side, _PIXELS_A_CELL, side, _PIXELS_A_CELL)
        detail = np.mean([np.abs(np.diff(grey, axis=a)).mean(axis=(1, 3)) for a in (1, 3)], axis=0)
        row = np.frombuffer(self.data, _layout(side, self.dimension)).copy()
        row["scales"] = np.copysign(row["scales"], detail.ravel() - _LEAST_DETAIL)
        return Cells(row.tobytes())

    def vectors(self) -> Floats:
        """Of shape (cells, dimension). Their products estimate those of the original cells."""
        one = CellStack([self])
        signs = np.unpackbits(one.signs[0], axis=1) * np.float32(2) - 1
        return np.asarray(one.means + one.scales[0, :, None] * signs, np.float32)

    def cosines(self, texts: Floats) -> Floats:
        """Each cell's product with each row of `texts`, of shape (texts, cells)."""
        return texts @ self.vectors().T


class CellStack:
    """The cells of one or more pictures of one model, for scoring them all at once."""

    def __init__(self, pictures: Sequence[Cells]) -> None:
        layout = _layout(pictures[0].side, pictures[0].dimension)
        rows = np.frombuffer(b"".join(picture.data for picture in pictures), layout)
        self.signs: NDArray[np.uint8] = rows["signs"].copy()
        self.scales: Floats = np.abs(rows["scales"]).astype(np.float32)
        self.plain: NDArray[np.bool_] = np.signbit(rows["scales"])
        packed = rows["mean"]
        fourth = np.bitwise_or.reduce(packed >> 6 << _SHIFTS, axis=1, keepdims=True)
        levels = np.concatenate([packed & 63, fourth], axis=1).reshape(len(rows), -1)
        roots = (levels - np.float32(_MEAN_LEVELS)) * rows["mean_step"][:, None]
        self.means: Floats = roots * np.abs(roots)

    def cosines(self, text: Floats) -> Floats:
        """Each cell's product with one vector, of shape (pictures, cells)."""
        return np.asarray((self.means @ text)[:, None] + self.scales * self._sign_products(text))

    def matches(self, example: Cells, centre: Floats) -> Floats:
        """For each cell of `example`, its cosine with each picture's best cell: (pictures, cells).

        Cosines are measured from `centre`, the model's average picture (`ZeroShot.background`).
        The mean of a row says how well a detail fits the picture.
        """
        query = CellStack([example])
        shared = (self.means - centre) @ (example.vectors() - centre).T
        own = self.scales * self._sign_products(query.means[0] - centre)
        best = np.empty_like(shared)
        words, query_words = self.signs.view(np.uint64), query.signs[0].view(np.uint64)
        weights = np.reciprocal(self._distances(centre))
        _best_cells(query_words, query.scales[0], words, self.scales, shared, own, weights, best)
        return np.asarray(best / query._distances(centre), np.float32)

    def _sign_products(self, vector: Floats) -> Floats:
        products = np.empty_like(self.scales)
        _sum_by_byte(self.signs, vector.reshape(-1, 8).astype(np.float32) @ _BYTE_SIGNS, products)
        return products

    def _distances(self, centre: Floats) -> Floats:
        """From `centre` to each original cell, which had unit length."""
        squares = 1 - 2 * self.cosines(centre) + centre @ centre
        return np.asarray(np.sqrt(np.maximum(squares, 1e-2)), np.float32)


def pack_picture(vector: Floats, cells: Cells) -> bytes:
    """A picture's whole vector and its cells, for a file."""
    return vector.astype("<f4").tobytes() + cells.data


def unpack_picture(data: bytes, dimension: int) -> tuple[Floats, Cells]:
    return np.frombuffer(data, "<f4", dimension), Cells(data[4 * dimension :])


def compile_kernels() -> None:
    """So that no request waits for the compiler."""
    cells = Cells.compress(np.eye(4, 64, dtype=np.float32))
    CellStack([cells]).matches(cells, np.zeros(64, np.float32))


@kernel
def _sum_by_byte(signs: NDArray[np.uint8], table: Floats, products: Floats) -> None:
    """`table[i, value]` is what byte `i` adds to the product when it has that value."""
    for picture in range(signs.shape[0]):
        for cell in range(signs.shape[1]):
            total = np.float32(0)
            for byte in range(signs.shape[2]):
                total += table[byte, signs[picture, cell, byte]]
            products[picture, cell] = total


@kernel
def _best_cells(
    query: NDArray[np.uint64],
    query_scales: Floats,
    signs: NDArray[np.uint64],
    scales: Floats,
    shared: Floats,
    own: Floats,
    weights: Floats,
    best: Floats,
) -> None:
    """Two cells' product is `shared` (by query cell) + `own` (by cell) + that of their signs."""
    count, words = query.shape
    # With the query's cells side by side, the inner loops run as SIMD.
    columns, differing = np.ascontiguousarray(query.T), np.empty(count, np.int64)
    best[:] = -1e30
    for picture in range(signs.shape[0]):
        for cell in range(signs.shape[1]):
            differing[:] = 0
            for word in range(words):
                bits = signs[picture, cell, word]
                for i in range(count):
                    differing[i] += count_ones(columns[word, i] ^ bits)
            scale, offset = scales[picture, cell], own[picture, cell]
            weight = weights[picture, cell]
            for i in range(count):
                agreement = np.float32(64 * words - 2 * differing[i])
                value = (shared[picture, i] + offset + scale * query_scales[i] * agreement) * weight
                best[picture, i] = max(best[picture, i], value)
