"""From a tagger's raw score to the chance that the tag is right (Platt scaling)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from tagbridge_models.arrays import Floats

_LEAST_SLOPE = 1e-2
"""Per standard deviation of the scores: confidence must keep the scores' order."""


@dataclass(frozen=True)
class Calibration:
    """A rising logistic curve. `dataclasses.asdict` gives its form in a manifest."""

    slope: float
    intercept: float

    def confidence(self, scores: ArrayLike) -> Floats:
        logits = self.slope * np.asarray(scores, np.float64) + self.intercept
        return np.asarray(expit(logits), np.float32)


def fit_calibration(scores: ArrayLike, correct: ArrayLike) -> Calibration:
    """Fit to held-out `scores` and whether each was right (booleans of the same shape).

    Platt's softened targets keep the curve finite when the scores separate perfectly.
    """
    # Only training needs the optimiser, and importing it slows every start.
    from scipy.optimize import minimize

    values, truth = np.ravel(scores).astype(np.float64), np.ravel(correct).astype(bool)
    if not len(values):
        return Calibration(1.0, 0.0)
    right, wrong = truth.sum(), (~truth).sum()
    targets = np.where(truth, (right + 1) / (right + 2), 1 / (wrong + 2))
    centre, spread = values.mean(), values.std() if np.ptp(values) > 0 else 1.0
    design = np.stack([(values - centre) / spread, np.ones_like(values)])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = weights @ design
        cross_entropy = np.logaddexp(0, logits) - targets * logits
        return float(cross_entropy.sum()), design @ (expit(logits) - targets)

    bounds = [(_LEAST_SLOPE, None), (None, None)]
    slope, intercept = minimize(loss, np.array([1.0, 0.0]), jac=True, bounds=bounds).x
    return Calibration(float(slope / spread), float(intercept - slope * centre / spread))
