"""From scores on a grid of cells to a box in the picture."""

import math
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Doubles, Floats

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, from 0 to 1 in the upright picture."""

_POINTS_A_CELL = 4


class BoxRule(NamedTuple):
    """scripts/fit_boxes.py chooses the defaults. They suit both built-in models."""

    plain_discount: float = 1.3
    """How many times the mean score a plain cell loses."""
    centre_bias: float = 0.25
    """What a cell loses for each unit of squared distance from the picture's centre."""
    core: float = 0.55
    """From the median (0) to the peak (1): the region above this level gives the box's centre."""
    extent: float = 0.45
    """The region above this level gives its size."""


_DEFAULT_RULE = BoxRule()


def is_box(box: Box) -> bool:
    left, top, right, bottom = box
    return 0 <= left < right <= 1 and 0 <= top < bottom <= 1


def box_around(
    scores: Floats, plain: NDArray[np.bool_] | bool = False, rule: BoxRule = _DEFAULT_RULE
) -> Box:
    """The box around the highest peak of `scores`, which are cosines, one for each cell.

    The model uses `plain` cells as spare room for what it sees elsewhere in the picture. Without a
    discount, an object on a plain backdrop would get its box on the backdrop.
    """
    # Importing it slows every start, and most commands draw no box.
    from scipy.ndimage import label

    side = math.isqrt(len(scores))
    grid = (scores - rule.plain_discount * max(scores.mean(), 0) * plain).reshape(side, side)
    zoom = _interpolation(side)
    places = (np.arange(len(zoom)) + 0.5) / len(zoom)
    heat = zoom @ grid @ zoom.T
    heat -= rule.centre_bias * np.add.outer((places - 0.5) ** 2, (places - 0.5) ** 2)
    heat -= np.median(heat)

    def region(level: float) -> tuple[Doubles, Doubles]:
        """The (x, y) of the points above `level` that touch the peak, and their heights."""
        heights = heat - level * heat.max()
        parts = label(heights >= 0)[0]
        rows, columns = np.nonzero(parts == parts.flat[heat.argmax()])
        return np.array([places[columns], places[rows]]), heights[rows, columns] + 1e-9

    points, heights = region(rule.core)
    centre = points @ heights / heights.sum()
    # Points that fill a rectangle evenly reach 1.7 standard deviations from its centre.
    half = 1.8 * region(rule.extent)[0].std(axis=1) + 0.5 / len(zoom)
    half = np.minimum(half, np.minimum(centre, 1 - centre))
    left, top, right, bottom = np.abs(np.round([*(centre - half), *(centre + half)], 3)).tolist()
    return left, top, right, bottom


@cache
def _interpolation(side: int) -> Doubles:
    """The matrix that interpolates `side` cells linearly to finer points, along one axis."""
    points = (np.arange(side * _POINTS_A_CELL) + 0.5) / _POINTS_A_CELL - 0.5
    return np.array([np.interp(points, np.arange(side), unit) for unit in np.eye(side)]).T
