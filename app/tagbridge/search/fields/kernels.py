"""The loops over coded columns. Indexes are unsigned, which spares numba a test for each."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.columns import Mask, Rows
from tagbridge_models.arrays import Doubles
from tagbridge_models.vision.compiled import kernel

Codes: TypeAlias = NDArray[np.uint32]
Bits: TypeAlias = NDArray[np.uint64]
Counts: TypeAlias = NDArray[np.int64]

_BITS_OF_BYTES = np.arange(256)[:, None] >> np.arange(8) & 1


@kernel
def mark_rows(codes: Codes, cells: Mask, marks: Mask) -> None:
    """Mark each row whose code is one of `cells`."""
    for place in range(len(codes)):
        marks[place] |= cells[codes[place]]


@kernel
def mark_cells(owners: Codes, members: Codes, usable: Mask, values: Mask, marks: Mask) -> None:
    """Mark each cell that has one of `values` as a usable member."""
    for at in range(len(members)):
        if values[members[at]] and usable[at]:
            marks[owners[at]] = True


@kernel
def count_cells(codes: Codes, rows: Rows, counts: Counts, found: Codes) -> int:
    """Count the rows of each cell, list the cells as they first occur, and return their number."""
    size = 0
    for place in range(len(rows)):
        cell = codes[np.uint64(rows[place])]
        if counts[cell] == 0:
            found[size] = cell
            size += 1
        counts[cell] += 1
    return size


@kernel
def count_values(
    bounds: Codes,
    members: Codes,
    is_entry: Mask,
    cells: Codes,
    weights: Counts,
    counts: Counts,
    examples: Codes,
    found: Codes,
) -> int:
    """Add each cell's weight to its members. List those that are entries, and return their number.

    A value's example is the place in `cells`, from 1, of the heaviest that has it as an entry.
    """
    size = 0
    for place in range(len(cells)):
        for at in range(bounds[cells[place]], bounds[cells[place] + 1]):
            value = members[at]
            counts[value] += weights[place]
            if not is_entry[at]:
                continue
            if examples[value] == 0:
                found[size] = value
                size += 1
            if examples[value] == 0 or weights[place] > weights[examples[value] - 1]:
                examples[value] = place + 1
    return size


@kernel
def count_groups(
    bounds: Codes, members: Codes, cells: Codes, starts: Rows, last: Codes, counts: Counts
) -> None:
    """Count for each value the groups that have it. `cells` has a group's from its start on."""
    for group in range(1, len(starts)):
        for place in range(starts[group - 1], starts[group]):
            for at in range(bounds[cells[place]], bounds[cells[place] + 1]):
                if last[members[at]] != group:
                    last[members[at]] = group
                    counts[members[at]] += 1


@kernel
def join_bits(
    bounds: Codes, members: Codes, is_entry: Mask, cells: Codes, of_values: Bits, of_cells: Bits
) -> None:
    """Give each of `cells` the bits of all its entries."""
    for cell in cells:
        for at in range(bounds[cell], bounds[cell + 1]):
            if is_entry[at]:
                of_cells[cell] |= of_values[members[at]]


@kernel
def count_bytes(bits: Bits, weights: Counts, width: int, counts: Counts) -> None:
    """`counts` is (bytes, 256). Without weights, each counts once."""
    for place in range(len(bits)):
        weight = weights[place] if len(weights) else 1
        for byte in range(width):
            counts[byte, np.uint8(bits[place] >> np.uint64(8 * byte))] += weight


def count_bits(bits: Bits, size: int, weights: Counts | None = None) -> Counts:
    """How often each of the lowest `size` bits is set."""
    by_byte = np.zeros((-(-size // 8), 256), np.int64)
    count_bytes(bits, np.empty(0, np.int64) if weights is None else weights, len(by_byte), by_byte)
    counts: Counts = (by_byte @ _BITS_OF_BYTES).ravel()[:size]
    return counts


@kernel
def gather(labels: Codes, numbers: Rows, ends: Rows, order: Rows) -> int:
    """Sort places by label, by counting, and return the number of groups. Label 0 joins nothing.

    `numbers` has a zero for each label. `ends` has one for each place and two more, and is left
    with each group's start.
    """
    size = 0
    groups = np.empty(len(labels), np.intp)
    for place in range(len(labels)):
        label = labels[place]
        if label == 0 or numbers[label] == 0:
            size += 1
            numbers[label] = size
        groups[place] = numbers[label]
        ends[groups[place] + 1] += 1
    for group in range(1, size + 1):
        ends[group + 1] += ends[group]
    for place in range(len(labels)):
        order[ends[groups[place]]] = place
        ends[groups[place]] += 1
    return size


@kernel
def first_of_groups(
    order: Rows, starts: Rows, values: Doubles, rows: Rows, ranks: NDArray[np.int32], firsts: Rows
) -> None:
    """Each group's place with the lowest value, and of those with the lowest rank."""
    for group in range(len(firsts)):
        best = order[starts[group]]
        for at in range(starts[group] + 1, starts[group + 1]):
            place = order[at]
            if values[place] < values[best] or (
                values[place] == values[best] and ranks[rows[place]] < ranks[rows[best]]
            ):
                best = place
        firsts[group] = best


def compile_kernels() -> None:
    """Run each once, on nothing."""
    codes, mask, rows = np.empty(0, np.uint32), np.empty(0, np.bool_), np.empty(0, np.intp)
    counts, bits = np.empty(0, np.int64), np.empty(0, np.uint64)
    mark_rows(codes, mask, mask)
    mark_cells(codes, codes, mask, mask, mask)
    count_cells(codes, rows, counts, codes)
    count_values(codes, codes, mask, codes, counts, counts, codes, codes)
    count_groups(codes, codes, codes, rows, codes, counts)
    join_bits(codes, codes, mask, codes, bits, bits)
    count_bits(bits, 0)
    gather(codes, rows, rows, rows)
    first_of_groups(rows, rows, np.empty(0), rows, np.empty(0, np.int32), rows)
