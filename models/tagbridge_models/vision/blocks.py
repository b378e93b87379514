"""Colour and texture of 4x4 blocks (Datta et al. 2006, section 2.2)."""

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.vision.compiled import kernel

BLOCK = 4
FEATURES = 6
# The four taps of the paper's "Daubechies-4" wavelet. PyWavelets calls it db2.
_LOW = ((np.array([1, 3, 3, 1]) + 3**0.5 * np.array([-1, -1, 1, 1])) / 32**0.5).astype(np.float32)
_HIGH = _LOW[::-1] * np.array([-1, 1, -1, 1], np.float32)


def block_features(luv: Floats) -> Floats:
    """A LUV image (height, width, 3) to features (height // 4, width // 4, 6).

    The features are mean L, U and V, then the root mean square of the block's 2x2 coefficients
    in the horizontal, vertical and diagonal bands of a one-level periodic wavelet transform of L.
    A side shorter than one block is padded to one block.
    """
    height, width, _ = luv.shape
    if min(height, width) < BLOCK:
        missing = ((0, max(0, BLOCK - height)), (0, max(0, BLOCK - width)), (0, 0))
        return block_features(np.pad(luv, missing, mode="edge"))
    rows, columns = height // BLOCK, width // BLOCK
    whole = luv[: rows * BLOCK, : columns * BLOCK].transpose(2, 0, 1)
    planes = np.ascontiguousarray(whole, np.float32)
    features = np.zeros((FEATURES, rows, columns), np.float32)
    _add_means(planes, features)
    _add_energies(planes[0], features, *np.empty((2, columns * BLOCK + 2), np.float32))
    np.sqrt(features[3:], out=features[3:])
    return features.transpose(1, 2, 0)


@kernel
def _add_means(planes: Floats, features: Floats) -> None:
    for channel in range(3):
        for y in range(planes.shape[1]):
            line, means = planes[channel, y], features[channel, y // BLOCK]
            for x in range(len(means)):
                total = line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]
                means[x] += total * np.float32(1 / 16)


@kernel
def _add_energies(lightness: Floats, features: Floats, low: Floats, high: Floats) -> None:
    """Adds the squared wavelet coefficients. `low` and `high` are scratch rows, two cells wider."""
    height, width = lightness.shape
    quarter = np.float32(0.25)
    for y in range(0, height, 2):
        above, below = lightness[(y - 1) % height], lightness[(y + 2) % height]
        for x in range(width):
            a, b, c, d = above[x], lightness[y, x], lightness[y + 1, x], below[x]
            low[x + 1] = _LOW[3] * a + _LOW[2] * b + _LOW[1] * c + _LOW[0] * d
            high[x + 1] = _HIGH[3] * a + _HIGH[2] * b + _HIGH[1] * c + _HIGH[0] * d
        low[0], low[width + 1] = low[width], low[1]
        high[0], high[width + 1] = high[width], high[1]
        for column in range(width // BLOCK):
            for x in (BLOCK * column, BLOCK * column + 2):
                horizontal = vertical = diagonal = np.float32(0)
                for tap in range(4):
                    horizontal += _LOW[3 - tap] * high[x + tap]
                    vertical += _HIGH[3 - tap] * low[x + tap]
                    diagonal += _HIGH[3 - tap] * high[x + tap]
                features[3, y // BLOCK, column] += quarter * horizontal * horizontal
                features[4, y // BLOCK, column] += quarter * vertical * vertical
                features[5, y // BLOCK, column] += quarter * diagonal * diagonal
