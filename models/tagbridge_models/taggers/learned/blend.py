"""Log-odds from the regression and the zero-shot score, weighted by how much a word was taught."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tagbridge_models.arrays import Floats
from tagbridge_models.logistic import fit_logistic

PRIOR_WEIGHTS = (-3.5, 1.3, 12.5, 1.0, 0.85, 0.0, -1.0, -1.0)
"""In the order of `Evidence.features`. Fitted on parts of corel5k's training split."""
_PRIOR_PRECISION = 3.0
_HALF_TRUST = 0.5
"""The number of examples at which they count as much as the zero-shot score."""
_RIPPLE = 0.1
"""How far below zero the regression swings without any rejection."""
_REJECTION_SLOPE = 8.0
_RANDOM_WORDS = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of (image, word) pairs. The arrays broadcast to one shape."""

    regression: Floats
    zero_shot: Floats
    """Log-odds."""
    examples: Floats
    """The number of images that carry the word."""
    expected_share: Floats
    """The word's mean zero-shot confidence over the collection."""
    images: int

    def features(self) -> list[Floats]:
        root = np.sqrt(np.maximum(self.regression, 0) + np.float32(0.01))
        lift = self.zero_shot - np.log(self.expected_share)
        count = np.log(np.maximum(self.examples, 1))
        share = count - np.log(np.float32(self.images))
        return [
            np.ones_like(share),
            self.regression,
            root,
            lift,
            share,
            count,
            root * count,
            root * lift,
        ]

    @property
    def trust(self) -> Floats:
        return self.examples / (self.examples + np.float32(_HALF_TRUST))

    def fixed_parts(self) -> dict[str, Floats]:
        return {
            "zero_shot": (1 - self.trust) * self.zero_shot,
            "rejections": _REJECTION_SLOPE * np.minimum(self.regression + np.float32(_RIPPLE), 0),
        }

    def parts(self, weights: Sequence[float]) -> dict[str, Floats]:
        """The summands of the log-odds. A word that was never taught keeps its zero-shot score."""
        taught = sum(w * feature for w, feature in zip(weights, self.features(), strict=True))
        return {"examples": self.trust * taught, **self.fixed_parts()}

    def logits(self, weights: Sequence[float]) -> Floats:
        return np.asarray(sum(self.parts(weights).values()), np.float32)

    def select(self, pairs: NDArray[np.bool_]) -> "Evidence":
        arrays = (self.regression, self.zero_shot, self.examples, self.expected_share)
        regression, zero_shot, examples, share = (a[pairs] for a in np.broadcast_arrays(*arrays))
        return Evidence(regression, zero_shot, examples, share, self.images)


def fit_weights(
    evidence: Evidence, tagged: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[float, ...]:
    """Logistic regression on held-out evidence, which little data leaves near the prior."""
    # Most pairs are plainly wrong: a sample of them, weighted up, stands for all.
    plausibility = 4 * np.maximum(evidence.regression, 0) + expit(evidence.zero_shot)
    chance = np.minimum(_RANDOM_WORDS / tagged.shape[1] + plausibility + tagged, 1)
    pairs = rng.random(tagged.shape, np.float32) < chance
    sample = evidence.select(pairs)
    weights = fit_logistic(
        (np.stack(sample.features()) * sample.trust).T,
        tagged[pairs],
        sample_weights=1 / chance[pairs].astype(np.float64),
        offset=np.sum(list(sample.fixed_parts().values()), axis=0),
        prior_mean=PRIOR_WEIGHTS,
        prior_precision=_PRIOR_PRECISION,
    )
    return tuple(weights.tolist())
