"""Log-odds for the words of tag lists, in which a missing word is weak evidence of absence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.learned.blend import Evidence, fit_weights
from tagbridge_models.taggers.learned.constants import Constants
from tagbridge_models.taggers.learned.regression import Regression

_SUREST_SHARE = 0.3
"""Completeness is judged on this many of the surest predictions, as a share of all listed tags."""
_ARRAYS = ("weights", "examples", "expected_share", "lifts")


@dataclass(frozen=True, eq=False)
class Lists:
    """The arrays have one entry for each listed word, except `weights`."""

    regression: Regression
    images: int
    weights: Floats
    """Of the blend."""
    examples: Floats
    expected_share: Floats
    lifts: Floats
    """Log-odds that make up for the tags that incomplete lists leave out."""

    def logits(self, embedding: Floats, zero_shot: Floats, left_out: Floats | None) -> Floats:
        """For a training picture, `left_out` is the regression's prediction without it."""
        if left_out is None:
            predicted, examples = self.regression.predict(embedding[None])[0], self.examples
        else:
            predicted, examples = left_out, self.examples - 1
        evidence = Evidence(predicted, zero_shot, examples, self.expected_share, self.images)
        return evidence.logits(self.weights.tolist()) + self.lifts * (examples > 0)

    @property
    def novelty(self) -> float:
        """The chance that the next listed tag is a new word, by Good and Turing's estimate."""
        return float((np.sum(self.examples == 1) + 5) / (self.examples.sum() + 5))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        own = {f"lists.{name}": getattr(self, name) for name in _ARRAYS}
        numbers = {"gamma": np.array(self.regression.gamma), "images": np.array(self.images)}
        return {**self.regression.to_arrays(), **numbers, **own}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Lists":
        regression = Regression.from_arrays(arrays, arrays["gamma"].item())
        return cls(regression, arrays["images"].item(), *(arrays[f"lists.{n}"] for n in _ARRAYS))


def fit_lists(
    regression: Regression,
    left_out: Floats,
    zero_shot: Floats,
    listed: NDArray[np.bool_],
    examples: Floats,
    images: int,
    constants: Constants,
    rng: np.random.Generator,
) -> Lists:
    """`left_out`, `zero_shot` and `listed` are of shape (held-out pictures, listed words)."""
    expected_share = np.maximum(expit(zero_shot).mean(axis=0), np.float32(1e-6))
    # One example fewer for every image: a count that fell only for tagged images would reveal them.
    evidence = Evidence(left_out, zero_shot, examples - 1, expected_share, images)
    weights = fit_weights(evidence, listed, rng)
    repeated = examples > 1
    complete = completeness(evidence.logits(weights)[:, repeated], listed[:, repeated])
    shortfall = np.log(np.maximum((expected_share * images + 0.5) / (examples + 0.5), 1))
    lifts = (constants.restored * (1 - complete**2) * shortfall).astype(np.float32)
    return Lists(regression, images, np.array(weights, np.float32), examples, expected_share, lifts)


def completeness(logits: Floats, listed: NDArray[np.bool_]) -> float:
    """The share of the surest predictions that the lists hold (Elkan and Noto 2008)."""
    count = max(5, int(_SUREST_SHARE * listed.sum()))
    surest = np.argpartition(-logits.ravel(), min(count, logits.size) - 1)[:count]
    return float(listed.ravel()[surest].sum() / (count + 2))
