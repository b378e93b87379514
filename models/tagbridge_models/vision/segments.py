"""Segments of one palette colour and the borders between them (Datta et al. 2006, section 2.1)."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import kernel
from tagbridge_models.vision.kmeans import nearest

Integers: TypeAlias = NDArray[np.int32]
# With unsigned indexes, numba skips its check for a negative index at each access.
Indexes: TypeAlias = NDArray[np.uint32]
_OUTSIDE = -1


@dataclass(frozen=True)
class Borders:
    """One entry for each ordered pair of touching segments."""

    pairs: Integers
    """The first segment's colour times the size of the palette, plus the second's."""
    ratios: Floats
    """The length of the shared border over the first segment's perimeter."""


def quantise(luv: Floats, palette: Floats) -> Integers:
    """Equation 3: the closest palette colour to each pixel, of shape (height, width)."""
    return nearest(luv.reshape(-1, 3), palette).reshape(luv.shape[:2])


def border_ratios(colours: Integers, palette_size: int, min_perimeter: int) -> Borders:
    """Equations 4 and 5 for the 8-connected segments whose perimeter is long enough."""
    height, width = colours.shape
    # A frame around the image gives every pixel eight neighbours. It is segment 0.
    framed = np.full((height + 2, width + 2), _OUTSIDE, np.int32)
    framed[1:-1, 1:-1] = colours
    flat = framed.ravel()
    segments = np.zeros(flat.size, np.uint32)
    by_segment = np.empty(colours.size + 1, np.uint32)
    starts = np.empty(colours.size + 2, np.uint32)
    count = _label(flat.copy(), width + 2, segments, by_segment, starts)
    # Each pair of adjacent pixels adds at most one border in each direction.
    pairs, ratios = np.empty(8 * colours.size, np.int32), np.empty(8 * colours.size, np.float32)
    tally = np.zeros((3, count + 2), np.uint32)
    found = _measure(
        segments,
        width + 2,
        by_segment,
        starts[: count + 2],
        np.append(np.int32(_OUTSIDE), flat[by_segment[starts[1 : count + 1]]]),
        palette_size,
        min_perimeter,
        tally,
        pairs,
        ratios,
    )
    return Borders(pairs[:found].copy(), ratios[:found].copy())


@kernel
def _label(
    colours: Integers, stride: int, segments: Indexes, by_segment: Indexes, starts: Indexes
) -> int:
    """Flood-fill segments 1, 2, ..., erasing `colours`, and return how many there are.

    The fill's queue is kept: segment s is the pixels `by_segment[starts[s] : starts[s + 1]]`.
    """
    steps = (-stride - 1, -stride, -stride + 1, -1, 1, stride - 1, stride, stride + 1)
    count = head = tail = 0
    for seed in range(len(colours)):
        colour = colours[seed]
        if colour == _OUTSIDE:
            continue
        count += 1
        starts[count], by_segment[tail], colours[seed] = tail, seed, _OUTSIDE
        tail += 1
        while head < tail:
            pixel = by_segment[np.uint32(head)]
            segments[pixel] = count
            head += 1
            for k in range(8):
                # Written without branches, which a photo would make unpredictable.
                other = np.uint32(pixel + steps[k])
                same = colours[other] == colour
                by_segment[np.uint32(tail)] = other
                colours[other] |= -np.int32(same)
                tail += same
    starts[count + 1] = tail
    return count


@kernel
def _measure(
    segments: Indexes,
    stride: int,
    by_segment: Indexes,
    starts: Indexes,
    colours: Integers,
    palette_size: int,
    min_perimeter: int,
    tally: Indexes,
    pairs: Integers,
    ratios: Floats,
) -> int:
    """Fills `pairs` and `ratios` one segment at a time, and returns how many borders there are."""
    steps = (-stride - 1, -stride, -stride + 1, -1, 1, stride - 1, stride, stride + 1)
    shared, last_seen_from, neighbours = tally[0], tally[1], tally[2]
    found = 0
    for segment in range(1, len(starts) - 1):
        if starts[segment + 1] - starts[segment] < min_perimeter:
            continue
        perimeter = touched = 0
        for position in range(starts[segment], starts[segment + 1]):
            pixel = by_segment[position]
            differs = 0
            for k in range(8):
                differs |= segments[np.uint32(pixel + steps[k])] ^ segment
            if not differs:
                continue
            perimeter += 1
            for k in range(8):
                other = segments[np.uint32(pixel + steps[k])]
                neighbours[np.uint32(touched)] = other
                touched += shared[other] == 0
                shared[other] += last_seen_from[other] != pixel
                last_seen_from[other] = pixel
        for index in range(touched):
            other = neighbours[index]
            if other != 0 and other != segment and perimeter >= min_perimeter:
                pairs[found] = colours[segment] * palette_size + colours[other]
                ratios[found] = shared[other] / perimeter
                found += 1
            shared[other] = 0
    return found
