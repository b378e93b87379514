"""The settings of the `sc-ct` tagger."""

from dataclasses import dataclass
from typing import Literal

from tagbridge_models.errors import TrainingError
from tagbridge_models.generative.fusion import METHODS, Method
from tagbridge_models.taggers.common import check_values

_RANGES = {
    "working_size": (32, 1024),
    "palette_size": (2, 96),
    "min_perimeter": (1, 1000),
    "max_order": (1, 128),
    "samples": (256, 262_144),
    "sigma": (0, 1),
    "pool": (1, 1000),
    "a1": (0, 1),
    "a2": (0, 1),
    "b": (0, 1),
    "epsilon": (0, 1),
    "seed": (0, 2**32 - 1),
}
_CHOICES = {
    "beta": ("interval", "density"),
    "fusion": METHODS,
    "frequency": ("expected", "count"),
}
_WEIGHTS = {"expected": (0.75, 0.07), "count": (0.4, 0.2)}


@dataclass(frozen=True)
class Params:
    """Training chooses each value that is `None`. docs/sc-ct.md explains them all."""

    working_size: int | None = None
    """The longer side at which images are seen: 384, or the training images' size if smaller."""
    palette_size: int = 64
    min_perimeter: int = 4
    beta: Literal["interval", "density"] = "interval"
    max_order: int = 48
    samples: int = 32_768
    """The most blocks that one category's mixture is fitted to."""
    fusion: Method = "score"
    sigma: float | None = None
    frequency: Literal["expected", "count"] = "expected"
    """A tag's expected share of the likely categories' images, or its count in the pool."""
    pool: int | None = None
    """Categories that each model adds to the pool, where `frequency` is `count`."""
    a1: float | None = None
    a2: float | None = None
    b: float = 0.3
    epsilon: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_values(self, _RANGES, _CHOICES)
        a1, a2, a3 = self.tag_weights
        if a3 < -1e-9:
            raise TrainingError(f"a1 ({a1}) and a2 ({a2}) must add up to at most 1.")

    @property
    def tag_weights(self) -> tuple[float, float, float]:
        """The weights of frequency, saliency and congruity."""
        a1, a2 = _WEIGHTS[self.frequency]
        a1, a2 = a1 if self.a1 is None else self.a1, a2 if self.a2 is None else self.a2
        return a1, a2, 1 - a1 - a2


PAPER = Params(
    palette_size=20,
    min_perimeter=1,
    beta="density",
    max_order=10,
    fusion="rank",
    sigma=0.2,
    frequency="count",
    pool=10,
    epsilon=0.6,
)
"""The settings of the paper."""
