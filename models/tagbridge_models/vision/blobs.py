"""Blobs: clusters of small patches, so that an image becomes a vector of counts."""

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.vision.blocks import block_features
from tagbridge_models.vision.colour import to_luv
from tagbridge_models.vision.kmeans import nearest
from tagbridge_models.vision.resize import to_working_size

# Each feature's weight divided by its spread in ordinary photos. The training images' own spread is
# not used, because in greyscale scans it would magnify rounding errors into colour.
_SCALES = np.array([0.046, 1.8, 1.45, 1.6, 0.95, 2.0, 0.73, 0.83, 2.1], np.float32)
_NEARLY_GREY = 10.0
"""Up to this chroma U and V count in full, and beyond it by their logarithm."""


def patch_features(pixels: Pixels, side: int) -> Floats:
    """Nine features of each 8x8 patch, at steps of 4 pixels, of shape (patches, 9).

    They are L, U and V; the strength of the texture, its direction and how diagonal it is; the
    contrast in lightness and in colour; and the height in the frame.
    """
    blocks = block_features(to_luv(to_working_size(pixels, side))).transpose(2, 0, 1)
    missing = [(0, max(0, 2 - length)) for length in blocks.shape]
    blocks = np.pad(blocks, missing, mode="edge")
    colour = _patch_means(blocks[:3])
    variance = np.maximum(_patch_means(blocks[:3] ** 2) - colour**2, 0)
    horizontal, vertical, diagonal = _patch_means(np.log1p(blocks[3:]))
    heights = np.arange(1, blocks.shape[1], dtype=np.float32) / blocks.shape[1]
    features = [
        colour[0],
        *(np.sign(colour[1:]) * np.log1p(np.abs(colour[1:]) / _NEARLY_GREY)),
        (horizontal + vertical + diagonal) / 3,
        horizontal - vertical,
        diagonal - (horizontal + vertical) / 2,
        np.log1p(np.sqrt(variance[0])),
        np.log1p(np.sqrt(variance[1] + variance[2])),
        np.broadcast_to(heights[:, None], diagonal.shape),
    ]
    planes: Floats = np.reshape(features, (len(_SCALES), -1)) * _SCALES[:, None]
    return planes.T


def count_blobs(patches: Floats, centres: Floats) -> NDArray[np.uint16]:
    """The paper's image vector: how many `patches` lie nearest to each of `centres`."""
    return np.bincount(nearest(patches, centres), minlength=len(centres)).astype(np.uint16)


def _patch_means(planes: Floats) -> Floats:
    rows = planes[:, :-1] + planes[:, 1:]
    return (rows[:, :, :-1] + rows[:, :, 1:]) * np.float32(0.25)
