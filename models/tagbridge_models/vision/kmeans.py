"""k-means, for palettes, codebooks and regions."""

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import kernel

_TILE = 512
_LABEL_BITS = 127


def nearest(points: Floats, centres: Floats) -> NDArray[np.int32]:
    """The index of the closest of `centres` (k, d) to each of `points` (n, d)."""
    return assign(points, centres)[0]


def assign(points: Floats, centres: Floats) -> tuple[NDArray[np.int32], Floats]:
    """Each point's closest centre, and its squared distance from it."""
    labels = np.zeros(len(points), np.int32)
    distances = np.full(len(points), np.finfo(np.float32).max, np.float32)
    planes = np.ascontiguousarray(points.T, np.float32)
    centres = np.array(centres, np.float32, order="C")
    if len(planes) == 3 and len(centres) <= _LABEL_BITS + 1:
        keys = distances.view(np.int32)
        _assign_colours(planes, centres, keys)
        np.bitwise_and(keys, _LABEL_BITS, out=labels)
        keys -= labels
    else:
        _assign(planes, centres, labels, distances, np.empty(_TILE, np.float32))
    return labels, distances


def kmeans(points: Floats, k: int, rng: np.random.Generator, iterations: int = 25) -> Floats:
    """Centres (at most k, d) of `points` (n, d): fewer if there are fewer distinct points."""
    points = np.asfortranarray(points, np.float32)
    return refine(points, _spread_seeds(points, k, rng), iterations)[0]


def refine(points: Floats, centres: Floats, iterations: int) -> tuple[Floats, NDArray[np.int32]]:
    """Lloyd's iterations from `centres`: the new centres, and the points that each averages."""
    labels = np.full(len(points), -1, np.int32)
    for _ in range(iterations):
        previous, labels = labels, nearest(points, centres)
        if np.array_equal(previous, labels):
            break
        counts = np.bincount(labels, minlength=len(centres))[:, None]
        sums = np.stack([np.bincount(labels, column, len(centres)) for column in points.T], axis=1)
        centres = np.where(counts > 0, sums / np.maximum(counts, 1), centres).astype(np.float32)
    return centres, labels


def _spread_seeds(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """k-means++: each seed is drawn in proportion to its squared distance from the others."""
    chosen = [int(rng.integers(len(points)))]
    distances = assign(points, points[chosen])[1]
    while len(chosen) < k and distances.any():
        cumulative = np.cumsum(distances, dtype=np.float64)
        chosen.append(int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right")))
        np.minimum(distances, assign(points, points[chosen[-1:]])[1], out=distances)
    return points[chosen]


@kernel
def _assign(
    planes: Floats, centres: Floats, labels: NDArray[np.int32], distances: Floats, scratch: Floats
) -> None:
    """The innermost loops run across a tile of points that stays in the cache."""
    for start in range(0, len(labels), _TILE):
        label, best = labels[start : start + _TILE], distances[start : start + _TILE]
        for centre in range(len(centres)):
            for i in range(len(best)):
                scratch[i] = 0
            for axis in range(len(planes)):
                values, target = planes[axis][start : start + _TILE], centres[centre, axis]
                for i in range(len(best)):
                    scratch[i] += (values[i] - target) * (values[i] - target)
            for i in range(len(best)):
                label[i] = np.int32(centre) if scratch[i] < best[i] else label[i]
                best[i] = min(scratch[i], best[i])


@kernel
def _assign_colours(planes: Floats, centres: Floats, keys: NDArray[np.int32]) -> None:
    """The same for a palette, which every pixel of every image is compared with.

    Non-negative floats order as their bits do. A key is a squared distance with the centre's
    index in place of its last bits, so that one integer minimum keeps both.
    """
    for start in range(0, len(keys), _TILE):
        tile = slice(start, start + _TILE)
        best, xs, ys, zs = keys[tile], planes[0][tile], planes[1][tile], planes[2][tile]
        for centre in range(len(centres)):
            x, y, z = centres[centre, 0], centres[centre, 1], centres[centre, 2]
            for i in range(len(best)):
                dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
                bits = np.float32(dx * dx + dy * dy + dz * dz).view(np.int32)
                best[i] = min(best[i], np.int32((bits & ~_LABEL_BITS) | centre))
