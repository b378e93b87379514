"""Compact copies of unit vectors: 8 bits a dimension for scoring, and 1 bit for shortlisting."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.columns import Column, Mask, Rows
from tagbridge.search.index.prefetch import CACHE_LINE, prefetch
from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import intrinsic, kernel

SKETCH_FROM = 50_000
"""Below this many vectors, reading all their bytes is quick enough."""
_SAMPLE = 10_000
_PLANES = 3
_BATCH = 10_000
_AHEAD = 4


@dataclass(frozen=True, eq=False)
class Sketch:
    """For each vector and dimension, whether it lies above the collection's mean."""

    centre: Floats
    readout: Floats
    """Maps a query to the weights of the bits that best predict its similarities."""
    fitted_on: int
    bits: Column


@dataclass(frozen=True, eq=False)
class Codes:
    """Rows are rewritten in place: a copy would take most of the index's memory again."""

    bytes: Column
    scales: Column
    sketch: Sketch | None = None

    @classmethod
    def empty(cls, dimension: int, room: int) -> "Codes":
        return cls(Column.empty(np.int8, dimension, room=room), Column.empty(np.float32))

    def put(self, rows: Rows, vectors: NDArray[np.float16]) -> "Codes":
        """A row without a vector gets zeros."""
        codes, scales = np.empty(vectors.shape, np.int8), np.empty(len(rows), np.float32)
        _quantise(vectors.view(np.uint16), codes, scales, np.empty(vectors.shape[1], np.float32))
        sketch = self.sketch
        if sketch:
            bits = _bits(codes, scales, sketch.centre)
            sketch = replace(sketch, bits=sketch.bits.put(rows, bits, in_place=True))
        return Codes(
            self.bytes.put(rows, codes, in_place=True),
            self.scales.put(rows, scales, in_place=True),
            sketch,
        )

    def taken(self, rows: Rows) -> "Codes":
        sketch = self.sketch and replace(self.sketch, bits=self.sketch.bits.taken(rows))
        return Codes(self.bytes.taken(rows), self.scales.taken(rows), sketch)

    def sketched(self, images: Mask) -> "Codes":
        """With a sketch if there are many vectors. It is fitted again when they have doubled."""
        count = int(np.count_nonzero(images))
        if count < (2 * self.sketch.fitted_on if self.sketch else SKETCH_FROM):
            return self
        codes, scales = self.bytes.values, self.scales.values
        sample = np.flatnonzero(images)[:: max(count // _SAMPLE, 1)]
        centre, readout = _fit(codes[sample] * scales[sample, None])
        bits = Column.empty(np.uint64, _words(codes.shape[1]), room=2 * len(codes))
        for start in range(0, len(codes), _BATCH):
            part = slice(start, start + _BATCH)
            bits = bits.extended(_bits(codes[part], scales[part], centre))
        return replace(self, sketch=Sketch(centre, readout, count, bits))

    def similarities(self, query: Floats, rows: Rows) -> Floats:
        """To within about 0.001."""
        result = np.empty(len(rows), np.float32)
        _products(self.bytes.values, self.scales.values, np.array(query, np.float32), rows, result)
        return result

    def shortlist(self, query: Floats, allowed: Mask, size: int) -> Rows:
        """At least `size` allowed rows, the best by their 1-bit codes. Without a sketch, all."""
        if self.sketch is None or np.count_nonzero(allowed) <= max(2 * size, SKETCH_FROM):
            return np.flatnonzero(allowed)
        return _promising(self.sketch.bits.values, self.sketch.readout @ query, allowed, size)


def compile_kernels() -> None:
    """Run each once, on one vector."""
    rows, vector = np.zeros(1, np.intp), np.ones(64, np.float32)
    codes = Codes.empty(len(vector), 1).put(rows, vector[None].astype(np.float16))
    codes.similarities(vector, rows)
    bits = _bits(codes.bytes.values, codes.scales.values, vector)
    _promising(bits, vector, np.ones(1, np.bool_), 1)


def _promising(bits: NDArray[np.uint64], weights: Floats, allowed: Mask, size: int) -> Rows:
    misses = np.empty(len(allowed), np.uint16)
    _disagreements(bits, *_query_planes(weights), misses)
    return np.flatnonzero((misses <= _smallest_limit(misses, allowed, size)) & allowed)


def _fit(sample: Floats) -> tuple[Floats, Floats]:
    """Least squares from signs to centred vectors. Each bit tells of correlated dimensions."""
    centre = sample.mean(axis=0)
    centred = sample - centre
    signs = np.sign(centred)
    signs -= signs.mean(axis=0)
    ridge = 0.05 * len(sample) * np.eye(len(centre), dtype=np.float32)
    return centre, np.linalg.solve(signs.T @ signs + ridge, signs.T @ centred)


def _words(dimension: int) -> int:
    return -(-dimension // 64)


def _packed(flags: Mask) -> NDArray[np.uint64]:
    """(n, d) to (n, d / 64)."""
    packed = np.zeros((len(flags), 8 * _words(flags.shape[1])), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return packed.view(np.uint64)


def _bits(codes: NDArray[np.int8], scales: Floats, centre: Floats) -> NDArray[np.uint64]:
    flags = np.empty(codes.shape, np.bool_)
    _above(codes, scales, centre, flags)
    return _packed(flags)


def _query_planes(weights: Floats) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """The weights' signs, and the binary digits of their rounded sizes."""
    sizes = np.abs(weights)
    step = max(float(np.quantile(sizes, 0.99)), 1e-12) / (2**_PLANES - 1)
    rounded = np.minimum(np.rint(sizes / step), 2**_PLANES - 1).astype(np.intp)
    digits = (rounded >> np.arange(_PLANES)[:, None]) & 1
    return _packed(weights[None] > 0)[0], _packed(digits > 0)


def _smallest_limit(misses: NDArray[np.uint16], allowed: Mask, size: int) -> int:
    counts = np.zeros(2**16, np.int32)
    _histogram(misses, allowed, counts)
    return int(np.searchsorted(np.cumsum(counts), size))


def _population_count(_: Any, value: Any) -> Any:
    from numba import types

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


_count_ones: Any = intrinsic(_population_count)


@kernel
def _histogram(misses: NDArray[np.uint16], allowed: Mask, counts: NDArray[np.int32]) -> None:
    for row in range(len(misses)):
        counts[misses[row]] += allowed[row]


@kernel
def _disagreements(
    bits: NDArray[np.uint64],
    signs: NDArray[np.uint64],
    planes: NDArray[np.uint64],
    result: NDArray[np.uint16],
) -> None:
    """The summed weights of the bits in which each row differs from the query."""
    for row in range(len(result)):
        total = 0
        for word in range(len(signs)):
            differing = bits[row, word] ^ signs[word]
            for plane in range(_PLANES):
                total += _count_ones(differing & planes[plane, word]) << plane
        result[row] = total


@kernel
def _products(
    codes: NDArray[np.int8], scales: Floats, query: Floats, rows: Rows, result: Floats
) -> None:
    for place in range(len(rows)):
        coming = rows[min(place + _AHEAD, len(rows) - 1)]
        prefetch(scales, coming)
        for at in range(0, len(query) + 1, CACHE_LINE):
            prefetch(codes, coming * len(query) + at)
        code = codes[rows[place]]
        total = np.float32(0)
        for at in range(len(query)):
            total += query[at] * np.float32(code[at])
        result[place] = total * scales[rows[place]]


@kernel
def _above(codes: NDArray[np.int8], scales: Floats, centre: Floats, flags: Mask) -> None:
    for row in range(len(codes)):
        for at in range(len(centre)):
            flags[row, at] = np.float32(codes[row, at]) * scales[row] > centre[at]


@kernel
def _quantise(
    halves: NDArray[np.uint16], codes: NDArray[np.int8], scales: Floats, vector: Floats
) -> None:
    """Scale each half-precision vector so that its largest value is 127."""
    as_bits = vector.view(np.uint32)
    for row in range(len(halves)):
        most = np.uint16(0)
        for at in range(len(vector)):
            half = halves[row, at]
            size = max(np.uint16(half & 0x7FFF), np.uint16(0x0400))
            most = max(most, size)
            # numba has no float16: move the fields to where float32 has them.
            as_bits[at] = (half & 0x8000) << 16 | (size + 0x1C000) << 13
        largest = np.float32((1024 + (most & 0x3FF)) * 2.0 ** ((most >> 10) - 25))
        scales[row] = largest / 127
        for at in range(len(vector)):
            codes[row, at] = np.int8(np.rint(vector[at] * (np.float32(127) / largest)))
