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
from tagbridge_models.vision.kmeans import kmeans, nearest

VARIANCE_FLOOR = 0.05
_MID_GREY = np.array([50, 0, 0, 0, 0, 0], np.float32)
_CELLS = 512
_SCREENED_BLOCKS = 1536


def centred_blocks(luv: Floats) -> Floats:
    """An image's block features (blocks, 6), measured from flat mid-grey."""
    return block_features(luv).reshape(-1, FEATURES) - _MID_GREY


@dataclass(frozen=True)
class Codebook:
    """Cells of the feature space, with a sample of training blocks to stand for each."""

    centres: Floats
    probes: Points
    cells: NDArray[np.int32]

    @classmethod
    def fit(cls, blocks: Floats, rng: np.random.Generator) -> "Codebook":
        centres = kmeans(_stretch(blocks), _CELLS, rng, iterations=8)
        used, cells = np.unique(nearest(_stretch(blocks), centres), return_inverse=True)
        return cls(centres[used], Points.of(blocks), cells.astype(np.int32))

    def cell_scores(self, coefficients: Floats) -> Floats:
        """A mixture's mean log-density in each cell."""
        densities = log_densities(self.probes, coefficients, np.array([[0, len(coefficients)]]))
        return (np.bincount(self.cells, densities[0]) / np.bincount(self.cells)).astype(np.float32)


@dataclass(frozen=True)
class ColourTextureModel:
    coefficients: Floats
    """Every component of every category: see `Mixture.coefficients`."""
    spans: NDArray[np.int64]
    """(categories, 2): where each category's components start and end."""
    centres: Floats
    cell_scores: Floats
    """(cells, categories)"""

    @classmethod
    def of(cls, mixtures: Sequence[Mixture], codebook: Codebook) -> "ColourTextureModel":
        coefficients = [mixture.coefficients() for mixture in mixtures]
        ends = np.cumsum([0, *(mixture.order for mixture in mixtures)], dtype=np.int64)
        return cls(
            np.concatenate(coefficients),
            np.column_stack([ends[:-1], ends[1:]]),
            codebook.centres,
            np.column_stack([codebook.cell_scores(each) for each in coefficients]),
        )

    def scores(self, blocks: Floats, categories: NDArray[np.intp] | None = None) -> Floats:
        """Equation 9, for all categories or for the given ones."""
        spans = self.spans if categories is None else self.spans[categories]
        return np.asarray(log_densities(Points.of(blocks), self.coefficients, spans).mean(axis=1))

    def estimates(self, blocks: Floats) -> Floats:
        """Equation 9 with each block scored as its cell is, for screening categories."""
        # An odd step does not keep to the same few columns of the image.
        sample = blocks[:: len(blocks) // _SCREENED_BLOCKS | 1]
        counts = np.bincount(nearest(_stretch(sample), self.centres), minlength=len(self.centres))
        shares = (counts / len(sample)).astype(np.float32)
        return np.asarray(np.einsum("i,ij->j", shares, self.cell_scores))


def _stretch(blocks: Floats) -> Floats:
    """Densities change fastest where there is little texture, so cells must be small there."""
    return np.hstack([blocks[:, :3], 8 * np.log1p(2 * blocks[:, 3:])], dtype=np.float32)
