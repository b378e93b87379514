"""From pixels to each category's S-C and C-T scores."""

from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.generative.colour_texture import ColourTextureModel, centred_blocks
from tagbridge_models.generative.fusion import Fusion, Method
from tagbridge_models.generative.structure import DensityModel, IntervalModel
from tagbridge_models.vision.colour import to_luv, to_rgb
from tagbridge_models.vision.resize import to_working_size
from tagbridge_models.vision.segments import Borders, border_ratios, quantise

SHORTLIST = 10
SCREEN_ABOVE = 64
"""With no more categories than this, all are scored exactly."""


@dataclass(frozen=True)
class Features:
    borders: Borders
    blocks: Floats


@dataclass(frozen=True)
class Extractor:
    """What all categories share: the working size, the palette and the smallest segment."""

    side: int
    palette: Floats
    min_perimeter: int

    def features(self, pixels: Pixels) -> Features:
        luv = to_luv(to_working_size(pixels, self.side))
        borders = border_ratios(quantise(luv, self.palette), len(self.palette), self.min_perimeter)
        return Features(borders, centred_blocks(luv))

    def segmentation(self, pixels: Pixels) -> Pixels:
        luv = to_luv(to_working_size(pixels, self.side))
        return to_rgb(self.palette)[quantise(luv, self.palette)]


@dataclass(frozen=True)
class Categoriser:
    structure: IntervalModel | DensityModel
    colour_texture: ColourTextureModel
    fusion: Fusion

    def exact_evidence(self, features: Features) -> Floats:
        """The C-T score and the two S-C scores of every category, of shape (3, categories)."""
        exact = self.colour_texture.scores(features.blocks)
        return np.vstack([exact, self.structure.scores(features.borders)])

    def evidence(self, features: Features, method: Method) -> Floats:
        """Like `exact_evidence`, but quicker when there are many categories.

        C-T is estimated from a sample of the blocks. Only the categories that `method` then ranks
        highest are scored exactly.
        """
        if len(self.colour_texture.spans) <= SCREEN_ABOVE:
            return self.exact_evidence(features)
        estimates = self.colour_texture.estimates(features.blocks)
        evidence = np.vstack([estimates, self.structure.scores(features.borders)])
        shortlist = np.argsort(-self.fusion.logits(evidence, method))[:SHORTLIST]
        exact = self.colour_texture.scores(features.blocks, shortlist)
        # Part of the sampling error is common to all categories, so the estimates are corrected by
        # its median on the shortlist.
        evidence[0] += np.median(exact - estimates[shortlist])
        evidence[0, shortlist] = exact
        return evidence
