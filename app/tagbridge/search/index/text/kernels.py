"""The loops over a segment's lists of positions."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.columns import Mask
from tagbridge_models.vision.compiled import inlined, kernel

Numbers: TypeAlias = NDArray[np.int32]
Levels: TypeAlias = NDArray[np.uint8]


@inlined
def _last_up_to(ascending: Numbers, wanted: int, low: int) -> int:
    """The last place whose value is at most `wanted`, or else `low`.

    The steps double from `low`, so a near place is found quickly.
    """
    step = 1
    while low + step < len(ascending) and ascending[low + step] <= wanted:
        low += step
        step *= 2
    while step > 1:
        step //= 2
        if low + step < len(ascending) and ascending[low + step] <= wanted:
            low += step
    return low


@kernel
def mark_followed(firsts: Numbers, offset: int, positions: Numbers, marks: Mask) -> None:
    """Mark each of `firsts` that has one of `positions` at this offset. Both ascend."""
    place = 0
    for at in range(len(firsts)):
        place = _last_up_to(positions, firsts[at] + offset, place)
        marks[at] |= positions[place] == firsts[at] + offset


@kernel
def passages_at(
    firsts: Numbers, span: int, starts: Numbers, lengths: Numbers
) -> tuple[Numbers, Numbers]:
    """The passages that hold `span` words from one of `firsts` on, and how many each holds."""
    passages, counts = np.empty(len(firsts), np.int32), np.zeros(len(firsts), np.int32)
    found = passage = 0
    for first in firsts:
        passage = _last_up_to(starts, first, passage)
        if span == 1 or first + span <= starts[passage] + lengths[passage]:
            if found == 0 or passages[found - 1] != passage:
                passages[found] = passage
                found += 1
            counts[found - 1] += 1
    return passages[:found], counts[:found]


@kernel
def raise_holders(
    passages: Numbers,
    levels: Levels,
    bounds: Numbers,
    holders: Numbers,
    rows: Numbers,
    visible: Mask,
    out: Levels,
) -> None:
    """Raise `out` at each visible holder of a passage to that passage's level. -1 is no row."""
    for at in range(len(passages)):
        level, passage = levels[at], passages[at]
        for place in range(bounds[passage], bounds[passage + 1] if level else 0):
            row = rows[np.uint32(holders[np.uint32(place)])]
            if row >= 0 and visible[row]:
                out[row] = max(out[row], level)


def compile_kernels() -> None:
    none, levels, mask = np.empty(0, np.int32), np.empty(0, np.uint8), np.empty(0, np.bool_)
    mark_followed(none, 0, none, mask)
    passages_at(none, 1, none, none)
    mask.flags.writeable = False  # As `Index.flagged` gives it.
    raise_holders(none, levels, none, none, none, mask, levels)
