"""From scores on a grid of cells to a box in the picture."""

import math
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.vision.compiled import small_kernel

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
    side = math.isqrt(len(scores))
    grid = scores - rule.plain_discount * max(scores.mean(), 0) * plain
    heat = _heat(grid.astype(np.float64).reshape(side, side), rule.centre_bias)
    peak = int(heat.argmax())  # In the kernel, this would make every start load more of numba.
    x, y, _, _ = _region(heat, peak, rule.core)
    _, _, x_spread, y_spread = _region(heat, peak, rule.extent)
    (left, right), (top, bottom) = _span(x, x_spread, len(heat)), _span(y, y_spread, len(heat))
    return left, top, right, bottom


def compile_kernels() -> None:
    """So that no request waits for the compiler."""
    box_around(np.zeros(4, np.float32))


def _span(centre: float, spread: float, points: int) -> tuple[float, float]:
    # Points that fill a rectangle evenly reach 1.7 standard deviations from its centre.
    half = min(1.8 * spread + 0.5 / points, centre, 1 - centre)
    return round(centre - half, 3), round(centre + half, 3)


@cache
def _interpolation(side: int) -> Doubles:
    """The matrix that interpolates `side` cells linearly to finer points, along one axis."""
    points = (np.arange(side * _POINTS_A_CELL) + 0.5) / _POINTS_A_CELL - 0.5
    return np.stack([np.interp(points, np.arange(side), unit) for unit in np.eye(side)], axis=1)


@cache
def _squared_distances(size: int) -> Doubles:
    """Of each point from the picture's centre."""
    squares = ((np.arange(size) + 0.5) / size - 0.5) ** 2
    return np.add.outer(squares, squares)


def _heat(grid: Doubles, centre_bias: float) -> Doubles:
    """The grid at finer points, lowered towards the edges, and measured from its median."""
    zoom = _interpolation(len(grid))
    heat: Doubles = zoom @ grid @ zoom.T - centre_bias * _squared_distances(len(zoom))
    # The number of points is even. `np.median` would take longer than all the rest.
    rising, half = np.sort(heat, axis=None), heat.size // 2
    heat -= (rising[half - 1] + rising[half]) / 2
    return heat


@small_kernel
def _region(heat: Doubles, peak: int, level: float) -> tuple[float, float, float, float]:
    """Of the points above `level` times the peak that touch it: the centre of their heights, and
    the standard deviations of their places. Both are given as x, then y."""
    size = len(heat)
    floor = level * heat[peak // size, peak % size]
    seen, queue = np.zeros(size * size, np.bool_), np.empty(size * size, np.int64)
    seen[peak], queue[0] = True, peak
    done, count = 0, 1
    mass = x_mass = y_mass = x_sum = y_sum = x_squares = y_squares = 0.0
    while done < count:
        row, column = divmod(queue[done], size)
        done += 1
        x, y, height = (column + 0.5) / size, (row + 0.5) / size, heat[row, column] - floor + 1e-9
        mass, x_mass, y_mass = mass + height, x_mass + height * x, y_mass + height * y
        x_sum, x_squares = x_sum + x, x_squares + x * x
        y_sum, y_squares = y_sum + y, y_squares + y * y
        for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= r < size and 0 <= c < size and not seen[r * size + c] and heat[r, c] >= floor:
                seen[r * size + c], queue[count] = True, r * size + c
                count += 1
    x_spread = math.sqrt(max(x_squares / count - (x_sum / count) ** 2, 0.0))
    y_spread = math.sqrt(max(y_squares / count - (y_sum / count) ** 2, 0.0))
    return x_mass / mass, y_mass / mass, x_spread, y_spread
