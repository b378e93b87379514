"""Compact copies of unit vectors: 8 bits a dimension for scoring, and a sketch for shortlisting."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.columns import Column, Mask, Rows
from tagbridge.search.index.masks import marked
from tagbridge.search.index.prefetch import CACHE_LINE, prefetch
from tagbridge.search.index.sketch import Sketch
from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import kernel

SKETCH_FROM = 50_000
"""Below this many vectors, reading all their bytes is quick enough."""
_SAMPLE = 10_000
_BATCH = 1_000
_AHEAD = 4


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
        return Codes(
            self.bytes.put(rows, codes, in_place=True),
            self.scales.put(rows, scales, in_place=True),
            self.sketch and self.sketch.put(rows, codes * scales[:, None]),
        )

    def taken(self, rows: Rows) -> "Codes":
        sketch = self.sketch and self.sketch.taken(rows)
        return Codes(self.bytes.taken(rows), self.scales.taken(rows), sketch)

    def sketched(self, images: Mask, baselines: NDArray[np.float16]) -> "Codes":
        """With a sketch if there are many vectors. It is fitted again when they have doubled."""
        count = int(np.count_nonzero(images))
        if count < (2 * self.sketch.fitted_on if self.sketch else SKETCH_FROM):
            return self
        codes, scales = self.bytes.values, self.scales.values
        sample = np.flatnonzero(images)[:: max(count // _SAMPLE, 1)]
        vectors, levels = codes[sample] * scales[sample, None], baselines[sample].astype(np.float32)
        sketch = Sketch.fitted(vectors, levels, count, room=2 * len(codes))
        for start in range(0, len(codes), _BATCH):
            part = slice(start, start + _BATCH)
            vectors = codes[part] * scales[part, None]
            sketch = sketch.put(start + np.arange(len(vectors)), vectors)
        return replace(self, sketch=sketch)

    def similarities(self, query: Floats, rows: Rows) -> Floats:
        """To within about 0.001."""
        result = np.empty(len(rows), np.float32)
        _products(self.bytes.values, self.scales.values, np.array(query, np.float32), rows, result)
        return result

    def shortlist(self, query: Floats, weights: Floats, allowed: Mask, size: int) -> Rows:
        """At least `size` allowed rows, or all of them, in ascending order.

        They promise the highest sum of the cosine and the baselines times their `weights`.
        """
        if self.sketch is None or np.count_nonzero(allowed) <= max(2 * size, SKETCH_FROM):
            return marked(allowed)
        return self.sketch.shortlist(query + self.sketch.leans @ weights, allowed, size)


def compile_kernels() -> None:
    """Run each once, on one vector."""
    rows, vector = np.zeros(1, np.intp), np.ones(64, np.float32)
    Codes.empty(len(vector), 1).put(rows, vector[None].astype(np.float16)).similarities(
        vector, rows
    )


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
