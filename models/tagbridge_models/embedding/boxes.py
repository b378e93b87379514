"""From scores on a grid of cells to a box in the picture."""

import math
from typing import TypeAlias

import numpy as np

from tagbridge_models.arrays import Floats

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, from 0 to 1 in the upright picture."""

_LEVEL = 0.6


def is_box(box: Box) -> bool:
    left, top, right, bottom = box
    return 0 <= left < right <= 1 and 0 <= top < bottom <= 1


def box_around(scores: Floats) -> Box:
    """The box of the best cell and of the high-scoring cells that touch it. One score a cell."""
    side = math.isqrt(len(scores))
    floor = float(np.median(scores))
    high = (scores >= floor + _LEVEL * (scores.max() - floor)).tolist()
    region = [divmod(int(scores.argmax()), side)]
    for row, column in region:
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= y < side and 0 <= x < side and high[y * side + x] and (y, x) not in region:
                region.append((y, x))
    rows, columns = zip(*region, strict=True)
    edges = min(columns), min(rows), max(columns) + 1, max(rows) + 1
    left, top, right, bottom = (round(edge / side, 3) for edge in edges)
    return left, top, right, bottom
