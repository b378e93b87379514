"""From a tagger's raw score to the chance that the tag is right (Platt scaling)."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tagbridge_models.arrays import Floats
from tagbridge_models.logistic import fit_logistic

_LEAST_SLOPE = 1e-2
"""Per standard deviation of the scores: confidence must keep the scores' order."""


@dataclass(frozen=True)
class Calibration:
    """A rising logistic curve. `dataclasses.asdict` gives its form in a manifest."""

    slope: float
    intercept: float

    def confidence(self, scores: ArrayLike) -> Floats:
        logits = self.slope * np.asarray(scores, np.float64) + self.intercept
        return np.asarray(scipy.special.expit(logits), np.float32)


def fit_calibration(scores: ArrayLike, correct: ArrayLike) -> Calibration:
    """Fit to held-out `scores` and whether each was right (booleans of the same shape).

    Platt's softened targets keep the curve finite when the scores separate perfectly.
    """
    values, truth = np.ravel(scores).astype(np.float64), np.ravel(correct).astype(bool)
    if not len(values):
        return Calibration(1.0, 0.0)
    right, wrong = truth.sum(), (~truth).sum()
    targets = np.where(truth, (right + 1) / (right + 2), 1 / (wrong + 2))
    centre, spread = values.mean(), values.std() if np.ptp(values) > 0 else 1.0
    design = np.stack([(values - centre) / spread, np.ones_like(values)], axis=1)
    # The faint prior only settles the slope when all scores are equal.
    slope, intercept = fit_logistic(design, targets, prior_mean=(1, 0), prior_precision=1e-6)
    if slope < _LEAST_SLOPE:
        slope = _LEAST_SLOPE
        (intercept,) = fit_logistic(design[:, 1:], targets, offset=slope * design[:, 0])
    return Calibration(float(slope / spread), float(intercept - slope * centre / spread))
