"""The compiled inner loops of `gaussians`. They work on tiles of points that fit the CPU cache."""

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import kernel

TILE = 128
"""Points in one matrix product. At this size it fits the cache, and BLAS starts no threads."""


@kernel
def fill_monomials(planes: Floats, monomials: Floats) -> None:
    """Writes each point's 1, x, y, ..., xx, xy, ... from `planes` (dimensions, points)."""
    dimension, count = planes.shape
    for tile in range(len(monomials)):
        terms, start = monomials[tile], tile * TILE
        for i in range(min(TILE, count - start)):
            terms[0, i] = 1
        for axis in range(dimension):
            values = planes[axis][start : start + TILE]
            for i in range(len(values)):
                terms[1 + axis, i] = values[i]
        term = 1 + dimension
        for first in range(1, 1 + dimension):
            for second in range(first, 1 + dimension):
                product, left, right = terms[term], terms[first], terms[second]
                for i in range(len(product)):
                    product[i] = left[i] * right[i]
                term += 1


@kernel
def mixture_densities(
    monomials: Floats,
    coefficients: Floats,
    spans: np.ndarray,
    scratch: Floats,
    peaks: Floats,
    masses: Floats,
    sums: Floats,
) -> None:
    """Writes each density as exp(peak) * mass, and, unless `sums` is empty, the E-step's sums."""
    f, width = np.float32, scratch.shape[1]
    for tile in range(len(monomials)):
        terms = monomials[tile]
        for mixture in range(len(spans)):
            components = coefficients[spans[mixture, 0] : spans[mixture, 1]]
            joint = scratch[: len(components)]
            np.dot(components, terms, joint)
            peak, mass = peaks[mixture, tile], masses[mixture, tile]
            for i in range(width):
                peak[i], mass[i] = joint[0, i], 0
            for k in range(1, len(joint)):
                row = joint[k]
                for i in range(width):
                    peak[i] = max(peak[i], row[i])
            for k in range(len(joint)):
                row = joint[k]
                for i in range(width):
                    # exp(x) as exp(x / 32) to the 32nd power: within 1e-5, and it runs as SIMD.
                    x = max(row[i] - peak[i], f(-30)) * f(1 / 32)
                    y = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * f(1 / 24))))
                    for _ in range(5):
                        y *= y
                    row[i] = y
                    mass[i] += y
            if len(sums):
                for k in range(len(joint)):
                    row = joint[k]
                    for i in range(width):
                        row[i] /= mass[i]
                np.dot(joint, terms.T, sums[tile])
