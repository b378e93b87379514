"""One bit a dimension of each vector, by which a search shortlists before it reads whole codes.

A scan of the 128 coarse bits of every row leaves a few times the shortlist. Only those rows' fine
bits are read.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.columns import Column, Mask, Rows
from tagbridge.search.index.masks import marked
from tagbridge.search.index.prefetch import CACHE_LINE, prefetch
from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import count_ones, inlined, kernel

Words = NDArray[np.uint64]

_COARSE_WORDS = 2
_PLANES = 3
_COARSE_MARGIN = 6
"""How many rows pass the coarse bits for each place on the shortlist."""
_PROBES = 8_000
_AHEAD = 24
_BIT_RIDGE, _LEAN_RIDGE = 0.05, 1e-4


@dataclass(frozen=True, eq=False)
class Signs:
    """For each row and axis, whether the vector lies above the collection's mean."""

    readout: Floats
    """Maps a query to the weights of the bits that best predict its similarities."""
    bits: Column

    @classmethod
    def fitted(cls, along_axes: Floats, centred: Floats, words: int, room: int) -> "Signs":
        """Least squares from signs to vectors, so that each bit tells of correlated dimensions."""
        signs = np.sign(along_axes)
        readout = _least_squares(signs - signs.mean(axis=0), centred, _BIT_RIDGE)
        return cls(readout, Column.empty(np.uint64, words, room=room))

    def put(self, rows: Rows, along_axes: Floats) -> "Signs":
        bits = _packed(along_axes > 0, self.bits.buffer.shape[1])
        return replace(self, bits=self.bits.put(rows, bits, in_place=True))

    def taken(self, rows: Rows) -> "Signs":
        return replace(self, bits=self.bits.taken(rows))

    def misses(self, planes: tuple[Words, Words], rows: Rows) -> NDArray[np.uint16]:
        """The summed weights of the bits in which each row differs from a query's `planes`."""
        result = np.empty(len(rows), np.uint16)
        _misses(self.bits.values, *planes, rows, result)
        return result

    def planes(self, query: Floats) -> tuple[Words, Words]:
        """The signs of the bits' weights, and the binary digits of their rounded sizes."""
        weights, words, most = self.readout @ query, self.bits.buffer.shape[1], 2**_PLANES - 1
        sizes = np.abs(weights)
        step = max(float(_nth(sizes, len(sizes) * 99 // 100)), 1e-12) / most
        rounded = np.minimum(np.rint(sizes / step), most).astype(np.intp)
        digits = (rounded >> np.arange(_PLANES)[:, None]) & 1
        return _packed(weights[None] > 0, words)[0], _packed(digits > 0, words)


@dataclass(frozen=True, eq=False)
class Sketch:
    fitted_on: int
    centre: Floats
    axes: Floats
    """Of the coarse bits: the collection's principal axes, mixed so that all count alike."""
    leans: Floats
    """For each baseline, the direction in which it rises. Of shape (dimension, baselines)."""
    coarse: Signs
    fine: Signs

    @classmethod
    def fitted(cls, sample: Floats, baselines: Floats, count: int, room: int) -> "Sketch":
        """Without rows yet. `sample` and its `baselines` stand for `count` vectors."""
        centre = sample.mean(axis=0)
        centred = sample - centre
        principal = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -64 * _COARSE_WORDS :]
        mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(principal.shape[1],) * 2)).Q
        axes = (principal @ mixing).astype(np.float32)
        return cls(
            count,
            centre,
            axes,
            _least_squares(centred, baselines, _LEAN_RIDGE),
            Signs.fitted(centred @ axes, centred, _COARSE_WORDS, room),
            Signs.fitted(centred, centred, -(-len(centre) // 64), room),
        )

    def put(self, rows: Rows, vectors: Floats) -> "Sketch":
        centred = vectors - self.centre
        coarse = self.coarse.put(rows, centred @ self.axes)
        return replace(self, coarse=coarse, fine=self.fine.put(rows, centred))

    def taken(self, rows: Rows) -> "Sketch":
        return replace(self, coarse=self.coarse.taken(rows), fine=self.fine.taken(rows))

    def shortlist(self, query: Floats, allowed: Mask, size: int) -> Rows:
        """At least `size` of the allowed rows, of which there must be as many. They ascend."""
        rows = self._coarse_rows(query, allowed, size)
        misses = self.fine.misses(self.fine.planes(query), rows)
        return rows.compress(misses <= _nth(misses, size - 1))

    def _coarse_rows(self, query: Floats, allowed: Mask, size: int) -> Rows:
        share = _COARSE_MARGIN * size / np.count_nonzero(allowed)
        step = max(len(allowed) // _PROBES, 1)
        if share < 0.5 and len(probes := np.flatnonzero(allowed[::step]) * step):
            planes = self.coarse.planes(query)
            limit = _nth(self.coarse.misses(planes, probes), int(share * len(probes)))
            passing = np.empty_like(allowed)
            _scan(self.coarse.bits.values, *planes, allowed, limit, passing)
            if len(rows := marked(passing)) >= size:
                return rows
        return marked(allowed)


def compile_kernels() -> None:
    """Run each once, on one row."""
    bits, planes = np.zeros((1, _COARSE_WORDS), np.uint64), np.zeros((_PLANES, 2), np.uint64)
    _misses(bits, bits[0], planes, np.zeros(1, np.intp), np.empty(1, np.uint16))
    _scan(bits, bits[0], planes, np.ones(1, np.bool_), np.uint16(0), np.empty(1, np.bool_))


def _nth(values: NDArray[Any], place: int) -> Any:
    return np.partition(values, place)[place]


def _least_squares(inputs: Floats, outputs: Floats, ridge: float) -> Floats:
    damping = ridge * len(inputs) * np.eye(inputs.shape[1], dtype=np.float32)
    return np.ascontiguousarray(np.linalg.solve(inputs.T @ inputs + damping, inputs.T @ outputs))


def _packed(flags: Mask, words: int) -> Words:
    """(n, d) to (n, words)."""
    packed = np.zeros((len(flags), 8 * words), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return packed.view(np.uint64)


@inlined
def _weight(differing: np.uint64, ones: np.uint64, twos: np.uint64, fours: np.uint64) -> int:
    total: int = count_ones(differing & ones) + 2 * count_ones(differing & twos)
    return total + 4 * int(count_ones(differing & fours))


@kernel
def _misses(
    bits: Words, signs: Words, planes: Words, rows: Rows, result: NDArray[np.uint16]
) -> None:
    words, flat = len(signs), bits.reshape(-1)
    ones, twos, fours = planes[0], planes[1], planes[2]
    for place in range(len(rows)):
        coming = rows[min(place + _AHEAD, len(rows) - 1)] * words
        for at in range(0, words - 1, CACHE_LINE // 8):
            prefetch(flat, coming + at)
        prefetch(flat, coming + words - 1)
        start, total = np.uint64(rows[place] * words), 0
        for word in range(words):
            differing = flat[start + np.uint64(word)] ^ signs[word]
            total += _weight(differing, ones[word], twos[word], fours[word])
        result[place] = total


@kernel
def _scan(
    bits: Words, signs: Words, planes: Words, allowed: Mask, limit: np.uint16, passing: Mask
) -> None:
    """Mark the allowed rows whose coarse bits miss by at most `limit`."""
    flat, low, high = bits.reshape(-1), planes[:, 0], planes[:, 1]
    low_sign, low_ones, low_twos, low_fours = signs[0], low[0], low[1], low[2]
    high_sign, high_ones, high_twos, high_fours = signs[1], high[0], high[1], high[2]
    for start in range(0, len(allowed), 64):
        for at in range(0, 128, CACHE_LINE // 8):
            prefetch(flat, 2 * (start + 64 * 8) + at)
        for at in range(min(64, len(allowed) - start)):
            row = np.uint64(start + at)
            total = _weight(flat[row + row] ^ low_sign, low_ones, low_twos, low_fours)
            second = flat[row + row + np.uint64(1)] ^ high_sign
            total += _weight(second, high_ones, high_twos, high_fours)
            passing[row] = (total <= limit) & allowed[row]
