"""From a mask over the index to its rows."""

import numpy as np

from tagbridge.search.index.columns import Mask, Rows
from tagbridge_models.vision.compiled import count_ones, kernel

_BYTES_TO_BITS = np.uint64(0x0102_0408_1020_4080)
"""Multiplying by it gathers the lowest bits of eight bytes in the highest byte."""


def marked(mask: Mask) -> Rows:
    """What `np.flatnonzero` gives, several times as fast if few rows are marked."""
    # numba compiles a second version for read-only arrays, so every input is made read-only.
    mask = np.ascontiguousarray(mask).view()
    mask.flags.writeable = False
    rows = np.empty(np.count_nonzero(mask), np.intp)
    _list_marked(mask, rows)
    return rows


@kernel
def _list_marked(mask: Mask, rows: Rows) -> None:
    """Each 64 rows become the bits of one integer, so that only the marked ones cost a step."""
    count, whole = 0, len(mask) // 64 * 64
    eights = mask[:whole].view(np.uint64)
    for start in range(0, whole, 64):
        marks = np.uint64(0)
        for at in range(8):
            eight = eights[np.uint64(start // 8 + at)]
            marks |= eight * _BYTES_TO_BITS >> np.uint64(56) << np.uint64(8 * at)
        while marks:
            below = marks - np.uint64(1)
            rows[np.uint64(count)] = start + count_ones(below & ~marks)
            marks &= below
            count += 1
    for row in range(whole, len(mask)):
        if mask[row]:
            rows[count] = row
            count += 1
