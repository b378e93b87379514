"""The passes over the training images. Each holds one category's sample in memory at most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.generative.categoriser import Extractor
from tagbridge_models.generative.colour_texture import VARIANCE_FLOOR
from tagbridge_models.generative.gaussians import Mixture, Points, run_em
from tagbridge_models.generative.mixture_order import fit_mixture
from tagbridge_models.generative.structure import Betas, ratio_sums
from tagbridge_models.taggers.base import Example
from tagbridge_models.taggers.sc_ct.params import Params
from tagbridge_models.vision.colour import to_luv
from tagbridge_models.vision.kmeans import kmeans
from tagbridge_models.vision.resize import to_working_size

_DEFAULT_SIDE, _SMALLEST_SIDE = 384, 32
_SIZE_SAMPLE = 15
_SURVEY_IMAGES = 200
_SURVEY_PIXELS = 40_000
_BLOCKS_PER_COMPONENT = 256
"""The fewest blocks for each component. Further components would only be merged away again."""


@dataclass(frozen=True)
class Survey:
    """A random sample of all the training images, which gives the working size and the palette."""

    for_size: Sequence[Example]
    for_colours: Sequence[Example]

    @classmethod
    def of(cls, examples: Sequence[Example], rng: np.random.Generator) -> "Survey":
        sample = [examples[index] for index in rng.permutation(len(examples))[:_SURVEY_IMAGES]]
        return cls(sample[:_SIZE_SAMPLE], sample)

    def __len__(self) -> int:
        return len(self.for_size) + len(self.for_colours)

    def fit(
        self, params: Params, read: Callable[[Example], Pixels], rng: np.random.Generator
    ) -> Extractor:
        typical = np.median([max(read(example).shape[:2]) for example in self.for_size])
        side = params.working_size or int(np.clip(typical, _SMALLEST_SIDE, _DEFAULT_SIDE))
        colours, images = [], len(self.for_colours)
        for example in self.for_colours:
            luv = to_luv(to_working_size(read(example), side))
            colours.append(_sample(luv.reshape(-1, 3), _SURVEY_PIXELS // images, rng))
        palette = kmeans(np.concatenate(colours), params.palette_size, rng)
        return Extractor(side, palette, params.min_perimeter)


@dataclass(frozen=True)
class CategoryFit:
    betas: Betas
    mixtures: tuple[Mixture, ...]
    """One for each maximum order."""


@dataclass(frozen=True)
class CategoryFitter:
    extractor: Extractor
    samples: int
    orders: Sequence[int]
    read: Callable[[Example], Pixels]
    seed: int

    def fit(
        self, first: Sequence[Example], later: Sequence[Example]
    ) -> tuple[CategoryFit, CategoryFit]:
        """A category's models from the `first` images, and after adding the `later` ones."""
        rng = np.random.default_rng(self.seed)
        quota = -(-self.samples // (len(first) + len(later)))
        sums, blocks = self._gather(first, quota, rng)
        most = max(1, len(blocks) // _BLOCKS_PER_COMPONENT)
        mixtures = tuple(
            fit_mixture(blocks, min(order, most), VARIANCE_FLOOR, np.random.default_rng(self.seed))
            for order in self.orders
        )
        early = CategoryFit(Betas.fit(sums), mixtures)
        if not later:
            return early, early
        more_sums, more_blocks = self._gather(later, quota, rng)
        points = Points.of(np.concatenate([blocks, more_blocks]))
        mixtures = tuple(run_em(points, each, VARIANCE_FLOOR).mixture for each in mixtures)
        return early, CategoryFit(Betas.fit(sums + more_sums), mixtures)

    def _gather(
        self, examples: Sequence[Example], quota: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, Floats]:
        pairs = len(self.extractor.palette) ** 2
        sums, blocks = np.zeros((3, pairs)), []
        for example in examples:
            features = self.extractor.features(self.read(example))
            sums += ratio_sums(features.borders, pairs)
            blocks.append(_sample(features.blocks, quota, rng))
        return sums, np.concatenate(blocks)


def _sample(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    return rows[rng.choice(len(rows), min(count, len(rows)), replace=False)]
