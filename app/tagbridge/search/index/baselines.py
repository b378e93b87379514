"""Each item's baseline scores: its cosines with its best, third best, ... default word.

Some pictures have a high cosine with almost any text. Subtracting a baseline makes the scores of
different pictures comparable.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats

RANKS = (1, 3, 10, 30, 100, 300)
BASELINE_RANK = 300
"""A text's score on an image is its cosine less the image's baseline at this rank."""


def baselines_of(vectors: Floats, vocabulary: Floats) -> Floats:
    """The baselines (..., len(RANKS)) of vectors (..., d), given the default words' (words, d)."""
    rising: Floats = np.sort(vectors @ vocabulary.T, axis=-1)
    return rising[..., -np.array(RANKS)]


def at_rank(baselines: NDArray[Any], rank: int) -> Floats:
    """One of `RANKS`, out of baselines of shape (..., len(RANKS))."""
    return baselines[..., RANKS.index(rank)].astype(np.float32)
