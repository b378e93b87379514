"""The loops over packed bags. Indexes are unsigned, which spares numba a test for each."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.columns import Mask, Rows
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.lexicon import MAX_DISTANCE
from tagbridge_models.vision.compiled import kernel

_U16: TypeAlias = NDArray[np.uint16]
_U32: TypeAlias = NDArray[np.uint32]
_U64: TypeAlias = NDArray[np.uint64]


def sharing_bits(signatures: _U64, signature: np.uint64, allowed: Mask) -> Rows:
    rows = np.empty(len(signatures) + 1, np.intp)
    return rows[: _sharing_bits(signatures, signature, allowed, rows)]


@kernel
def _sharing_bits(signatures: _U64, signature: np.uint64, allowed: Mask, rows: Rows) -> int:
    found = 0
    for row in range(len(signatures)):
        rows[np.uint64(found)] = row
        found += allowed[row] & (signatures[row] & signature != 0)
    return found


def strongest(
    entries: _U32, starts: _U32, lengths: _U16, rows: Rows, weights: Floats, strengths: Floats
) -> Floats:
    result = np.empty(len(rows), np.float32)
    _strongest(entries, starts, lengths, rows, weights, strengths, result)
    return result


@kernel
def _strongest(
    entries: _U32,
    starts: _U32,
    lengths: _U16,
    rows: Rows,
    weights: Floats,
    strengths: Floats,
    result: Floats,
) -> None:
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        best = np.float32(0)
        for at in range(starts[row], starts[row] + lengths[row]):
            entry = entries[np.uint64(at)]
            best = max(best, weights[np.uint32(entry >> 8)] * strengths[np.uint8(entry)])
        result[place] = best


def counts(
    entries: _U32, starts: _U32, lengths: _U16, rows: Rows, strengths: Floats, words: int
) -> NDArray[np.int64]:
    result = np.zeros(words, np.int64)
    _counts(entries, starts, lengths, rows, strengths > 0, result)
    return result


@kernel
def _counts(
    entries: _U32, starts: _U32, lengths: _U16, rows: Rows, counted: Mask, result: NDArray[np.int64]
) -> None:
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        for at in range(starts[row], starts[row] + lengths[row]):
            entry = entries[np.uint64(at)]
            result[np.uint32(entry >> 8)] += counted[np.uint8(entry)]


def bag_distances(
    entries: _U32,
    starts: _U32,
    lengths: _U16,
    rows: Rows,
    edges: NDArray[np.uint8],
    low: int,
    high: int,
) -> Doubles:
    result = np.empty(len(rows))
    table = np.ascontiguousarray(np.vstack([edges, edges.min(axis=0)]).T)
    _bag_distances(entries, starts, lengths, rows, table, low, high, result, table[:1].copy())
    return result


@kernel
def _bag_distances(
    entries: _U32,
    starts: _U32,
    lengths: _U16,
    rows: Rows,
    table: NDArray[np.uint8],
    low: int,
    high: int,
    result: Doubles,
    least: NDArray[np.uint8],
) -> None:
    m = table.shape[1] - 1
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        n = back = forth = 0
        for k in range(m):
            nearest = MAX_DISTANCE
            for at in range(starts[row], starts[row] + lengths[row]):
                entry = entries[np.uint64(at)]
                if low <= entry & 255 <= high:
                    nearest = min(nearest, table[np.uint32(entry >> 8), k])
                    if k == 0:
                        n += 1
                        back += table[np.uint32(entry >> 8), m]
            forth += nearest
        result[place] = (forth * n + back * m) / (2 * m * n) if n else MAX_DISTANCE
