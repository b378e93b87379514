"""Integrated region matching (IRM; Wang, Li and Wiederhold 2001), a distance between images."""

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.vision.blocks import FEATURES, block_features
from tagbridge_models.vision.colour import to_luv
from tagbridge_models.vision.compiled import kernel
from tagbridge_models.vision.kmeans import refine
from tagbridge_models.vision.resize import to_working_size

MAX_REGIONS = 16
SHAPE = (MAX_REGIONS, 1 + FEATURES)
_SIDE = 128
_TOLERANCES = (0.01, 150.0, 150.0, 150.0)
"""The variance above which a region is halved, for each round.

The first is tiny, so that any image that is not flat has at least two regions.
"""
_SPENT = np.float32(1e30)


def describe(pixels: Pixels) -> Floats:
    """Up to 16 regions, largest first, as rows of (share of the area, 6 mean block features).

    Unused rows are zero.
    """
    blocks = block_features(to_luv(to_working_size(pixels, _SIDE))).reshape(-1, FEATURES)
    centres, labels = blocks.mean(axis=0, keepdims=True), np.zeros(len(blocks), np.int32)
    for tolerance in _TOLERANCES:
        centres, labels = refine(blocks, _divide(blocks, centres, labels, tolerance), iterations=3)
    shares = np.bincount(labels, minlength=len(centres)) / len(blocks)
    used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    regions = np.zeros(SHAPE, np.float32)
    regions[: len(used)] = np.column_stack([shares, centres])[used]
    return regions


def distances(query: Floats, many: Floats) -> Floats:
    """The distance from one description (16, 7) to each of `many` (n, 16, 7)."""
    result = np.zeros(len(many), np.float32)
    # numba compiles a second version for read-only arrays, so every input is made read-only.
    stored = np.ascontiguousarray(many, np.float32).view()
    stored.flags.writeable = False
    costs = np.empty((MAX_REGIONS, MAX_REGIONS), np.float32)
    shares = np.empty((2, MAX_REGIONS), np.float32)
    _match(np.array(query.T, np.float32, order="C"), stored, result, costs, shares)
    return result


def _divide(blocks: Floats, centres: Floats, labels: np.ndarray, tolerance: float) -> Floats:
    """Halve each region that varies by more than `tolerance`, across its most varied feature."""
    members = (labels == np.arange(len(centres))[:, None]).astype(np.float32)
    sizes = np.maximum(members.sum(axis=1, keepdims=True), 1)
    variances = members @ (blocks - centres[labels]) ** 2 / sizes
    wide = variances.sum(axis=1) > tolerance
    widest = np.arange(FEATURES) == variances.argmax(axis=1)[:, None]
    steps = np.sqrt(variances) * (widest & wide[:, None])
    return np.vstack([centres - steps, (centres + steps)[wide]])


@kernel
def _match(query: Floats, many: Floats, result: Floats, costs: Floats, shares: Floats) -> None:
    """Most similar pair first; each pair gets the smaller of its two unspent shares.

    `query` is (7, 16). A region whose share is spent has its costs set to `_SPENT`.
    """
    for image in range(len(many)):
        regions = many[image]
        for row in range(MAX_REGIONS):
            shares[0, row], shares[1, row] = regions[row, 0], query[0, row]
            for column in range(MAX_REGIONS):
                cost = np.float32(0)
                for feature in range(1, 1 + FEATURES):
                    difference = regions[row, feature] - query[feature, column]
                    cost += difference * difference
                costs[row, column] = cost if min(regions[row, 0], query[0, column]) > 0 else _SPENT
        # Non-negative floats order as their bits do. With the cell's number in place of the
        # last eight bits, one SIMD minimum finds both the cheapest pair and where it is.
        bits = costs.reshape(-1).view(np.int32)
        while True:
            least = np.int32(2**31 - 1)
            for cell in range(MAX_REGIONS**2):
                least = min(least, np.int32((bits[cell] & ~255) | cell))
            row, column = divmod(int(least & 255), MAX_REGIONS)
            if costs[row, column] >= _SPENT:
                break
            share = min(shares[0, row], shares[1, column])
            result[image] += share * np.sqrt(costs[row, column])
            row_is_spent = shares[0, row] <= shares[1, column]
            shares[0, row] -= share
            shares[1, column] -= share
            for other in range(MAX_REGIONS):
                if row_is_spent:
                    costs[row, other] = _SPENT
                else:
                    costs[other, column] = _SPENT
