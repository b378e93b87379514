"""The settings of the `bhmmm` tagger."""

from dataclasses import dataclass
from typing import Literal, get_args

from tagbridge_models.generative.hierarchical import Estimate, Prior
from tagbridge_models.taggers.common import check_values

_RANGES = {
    "components": (1, 100),
    "smoothing": (1e-6, 10),
    "draws": (1, 100_000),
    "blobs": (2, 2000),
    "working_size": (32, 768),
    "max_words": (2, 10_000),
    "seed": (0, 2**32 - 1),
}
_CHOICES = {"prior": get_args(Prior), "estimate": get_args(Estimate), "counts": ("root", "raw")}


@dataclass(frozen=True)
class Params:
    prior: Prior = "multi-level"
    """`none` is the paper's maximum-likelihood baseline."""
    components: int = 25
    """The most components of one word's mixture: the paper's J."""
    estimate: Estimate = "mean"
    """The posterior's mean, or its mode with `smoothing` as the least count."""
    smoothing: float = 0.01
    """Added to each blob's count in a maximum-likelihood component, which would have zeros."""
    counts: Literal["root", "raw"] = "root"
    """The square root keeps a large plain area, such as sky, from outweighing a small object."""
    draws: int | None = 16
    """For scoring, an image's counts are scaled down to this sum. `None` leaves them as they are.
    """
    blobs: int = 500
    working_size: int = 192
    """The longer side at which images are seen."""
    max_words: int = 2000
    """The most tags that are learned. The commonest are kept."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_values(self, _RANGES, _CHOICES)


PAPER = Params(counts="raw", draws=None)
"""Equation 2 on the counts as they are."""
