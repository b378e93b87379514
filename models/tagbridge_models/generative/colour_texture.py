"""The colour-texture (C-T) model (Datta et al. 2006, section 2.2), and its fast estimate.

Each category is a Gaussian mixture of block features. Scores are means per block.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.generative.gaussians import Mixture, Points, log_densities
from tagbridge_models.vision.blocks import FEATURES, block_features

VARIANCE_FLOOR = 0.05
_MID_GREY = np.array([50, 0, 0, 0, 0, 0], np.float32)
_SCREENED_BLOCKS = 256
_GOLDEN = (5**0.5 - 1) / 2


def centred_blocks(luv: Floats) -> Floats:
    """An image's block features (blocks, 6), measured from flat mid-grey."""
    return block_features(luv).reshape(-1, FEATURES) - _MID_GREY


@dataclass(frozen=True)
class ColourTextureModel:
    coefficients: Floats
    """Every component of every category: see `Mixture.coefficients`."""
    spans: NDArray[np.int64]
    """(categories, 2): where each category's components start and end."""

    @classmethod
    def of(cls, mixtures: Sequence[Mixture]) -> "ColourTextureModel":
        coefficients = [mixture.coefficients() for mixture in mixtures]
        ends = np.cumsum([0, *(mixture.order for mixture in mixtures)], dtype=np.int64)
        return cls(np.concatenate(coefficients), np.column_stack([ends[:-1], ends[1:]]))

    def scores(self, blocks: Floats, categories: NDArray[np.intp] | None = None) -> Floats:
        """Equation 9, for all categories or for the given ones."""
        spans = self.spans if categories is None else self.spans[categories]
        return np.asarray(log_densities(Points.of(blocks), self.coefficients, spans).mean(axis=1))

    def estimates(self, blocks: Floats) -> Floats:
        """Equation 9 on a small sample of the blocks, for screening categories."""
        # Golden-ratio steps spread the sample evenly. A fixed step could hit only a few columns.
        places = np.arange(_SCREENED_BLOCKS) * _GOLDEN % 1
        return self.scores(blocks[(places * len(blocks)).astype(np.intp)])
