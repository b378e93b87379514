"""The loops over packed bags. Indexes are unsigned, which spares numba a test for each."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.prefetch import prefetch
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.lexicon import MAX_DISTANCE
from tagbridge_models.vision.compiled import inlined, intrinsic, kernel

_U8: TypeAlias = NDArray[np.uint8]
_U16: TypeAlias = NDArray[np.uint16]
_U32: TypeAlias = NDArray[np.uint32]
_U64: TypeAlias = NDArray[np.uint64]

_ONE_IN_EACH_BYTE = np.uint64(0x0101_0101_0101_0101)
_AHEAD = 32
_AT_ONCE = 4


@inlined
def _visit(entries: _U32, starts: _U32, lengths: _U16, rows: Rows, place: int) -> np.uint64:
    """The row at `place`. Meanwhile later rows' bounds and bags are fetched."""
    far = rows[min(place + 3 * _AHEAD, len(rows) - 1)]
    prefetch(starts, far)
    prefetch(lengths, far)
    start = starts[np.uint64(rows[min(place + _AHEAD, len(rows) - 1)])]
    prefetch(entries, start)
    prefetch(entries, start + 7)
    return np.uint64(rows[place])


def invert(
    entries: _U32, starts: _U32, lengths: _U16, words: int
) -> tuple[_U32, NDArray[np.int64]]:
    """The entries grouped by word, each with its row for its word, and the groups' bounds."""
    every = np.ones(256, np.float32)
    sizes = counts(entries, starts, lengths, np.arange(len(starts)), every, words)
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    postings = np.empty(bounds[-1], np.uint32)
    _invert(entries, starts, lengths, bounds.copy(), postings)
    return postings, bounds


@kernel
def _invert(
    entries: _U32, starts: _U32, lengths: _U16, ends: NDArray[np.int64], postings: _U32
) -> None:
    for row in range(len(starts)):
        for at in range(starts[row], starts[row] + lengths[row]):
            word = entries[at] >> 8
            postings[ends[word]] = row << 8 | entries[at] & 255
            ends[word] += 1


@kernel
def mark(postings: _U32, bounds: NDArray[np.int64], words: Rows, counted: Mask, marks: Mask) -> int:
    """Mark the rows that have one of `words` at a counted strength, and count the marks made."""
    made = 0
    for word in words:
        for at in range(bounds[word], bounds[word + 1]):
            posting = postings[np.uint64(at)]
            if counted[np.uint8(posting)]:
                marks[np.uint32(posting >> 8)] = True
                made += 1
    return made


@kernel
def raise_strengths(
    postings: _U32, bounds: NDArray[np.int64], words: Rows, counted: _U8, best: _U8
) -> None:
    """Raise each row's value to `counted[strength]` for each of `words` that it has."""
    for word in words:
        for at in range(bounds[word], bounds[word + 1]):
            posting = postings[np.uint64(at)]
            row = np.uint32(posting >> 8)
            best[row] = max(best[row], counted[np.uint8(posting)])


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
        row = _visit(entries, starts, lengths, rows, place)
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
        row = _visit(entries, starts, lengths, rows, place)
        for at in range(starts[row], starts[row] + lengths[row]):
            entry = entries[np.uint64(at)]
            result[np.uint32(entry >> 8)] += counted[np.uint8(entry)]


@kernel
def carried(
    entries: _U32,
    starts: _U32,
    lengths: _U16,
    rows: Rows,
    kinds: NDArray[np.uint8],
    table: _U64,
    result: _U64,
) -> None:
    for place in range(len(rows)):
        row = _visit(entries, starts, lengths, rows, place)
        said = confirmed = np.uint64(0)
        for at in range(starts[row], starts[row] + lengths[row]):
            entry = entries[np.uint64(at)]
            word, kind = np.uint32(entry >> 8), kinds[np.uint8(entry)]
            said |= table[word, kind, 0]
            confirmed |= table[word, kind, 1]
        result[place] = np.uint32(said) & ~(said >> np.uint64(32) & ~confirmed)


def bag_distances(
    entries: _U32,
    starts: _U32,
    lengths: _U16,
    rows: Rows,
    edges: NDArray[np.uint8],
    low: int,
    high: int,
) -> Doubles:
    """Equation 12. Only entries with a strength from `low` to `high` are in a bag.

    Each word's distances to eight query words lie in one integer, so that one SIMD minimum
    serves all eight. A last, extra word stands in for the entries that are left out.
    """
    m, words = edges.shape
    padded = np.zeros((words + 1, -(-m // 8) * 8), np.uint8)
    padded[:-1, :m], padded[-1, :m] = edges.T, MAX_DISTANCE
    lanes = np.ascontiguousarray(padded.view(np.uint64).T)
    back = np.append(edges.min(axis=0).astype(np.uint64) + (1 << 32), np.uint64(0))
    result = np.empty(len(rows))
    _bag_distances(entries, starts, lengths, rows, lanes, back, m, low, high, result)
    return result


def _vector_minimum(_: Any, first: Any, second: Any) -> Any:
    from llvmlite import ir  # type: ignore[import-untyped]
    from numba import types

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b = (builder.bitcast(value, ir.VectorType(ir.IntType(8), 8)) for value in arguments)
        least = builder.select(builder.icmp_unsigned("<", a, b), a, b)
        return builder.bitcast(least, ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


_bytewise_minimum: Any = intrinsic(_vector_minimum)


@kernel
def _bag_distances(
    entries: _U32,
    starts: _U32,
    lengths: _U16,
    rows: Rows,
    lanes: _U64,
    back: _U64,
    m: int,
    low: int,
    high: int,
    result: Doubles,
) -> None:
    """`back` has each word's distance to the query's nearest, and above it a 1 for counting."""
    nothing = np.uint64(len(back) - 1)
    for group in range(len(lanes)):
        lane, is_last = lanes[group], group == len(lanes) - 1
        for place in range(len(rows)):
            row = _visit(entries, starts, lengths, rows, place)
            nearest, sums = lane[nothing], np.uint64(0)
            at = np.uint64(starts[row])
            end = at + np.uint64(lengths[row])
            while at < end:
                # Bags then take a like number of rounds, which the processor can foresee.
                for _ in range(_AT_ONCE):
                    entry = entries[min(at, end - np.uint64(1))]
                    in_bag = (np.uint8(entry - low) <= np.uint8(high - low)) & (at < end)
                    word = np.uint64(entry >> 8) if in_bag else nothing
                    nearest = _bytewise_minimum(nearest, lane[word])
                    sums += back[word]
                    at += np.uint64(1)
            # The product adds up the eight bytes in its highest one.
            forth = np.int64((nearest * _ONE_IN_EACH_BYTE) >> np.uint64(56))
            total = forth + (np.int64(result[place]) if group else 0)
            n, backwards = np.int64(sums) >> 32, np.int64(sums) & 0xFFFF_FFFF
            if not is_last:
                result[place] = total
            elif n:
                # One division, so that equal distances are equal to the last bit.
                result[place] = (total * n + backwards * m) / (2 * m * n)
            else:
                result[place] = MAX_DISTANCE
