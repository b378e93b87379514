"""How high a text must score on an image to stand out among a broad field of concepts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats

RANKS = (1, 3, 10, 30, 100, 300)
BASELINE_RANK = 300
"""A text's score on an image is its similarity less the image's level at this rank."""


def levels(vectors: Floats, field: Floats) -> Floats:
    """Each vector's similarity to its best, third best, ... concept. `field` is (concepts, d)."""
    rising: Floats = np.sort(vectors @ field.T, axis=-1)
    return rising[..., -np.array(RANKS)]


def level(stored: NDArray[Any], rank: int) -> Floats:
    """One of `RANKS`, out of levels of shape (..., len(RANKS))."""
    return stored[..., RANKS.index(rank)].astype(np.float32)
