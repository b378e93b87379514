"""Logistic regression, for every calibration and blend that the project fits."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tagbridge_models.arrays import Doubles


def fit_logistic(
    design: ArrayLike,
    truth: ArrayLike,
    *,
    sample_weights: ArrayLike = 1.0,
    offset: ArrayLike = 0.0,
    prior_mean: ArrayLike = 0.0,
    prior_precision: ArrayLike = 0.0,
) -> Doubles:
    """The most probable coefficients of the log-odds `design @ coefficients + offset`.

    `design` has shape (samples, features), with a column of ones if an intercept is wanted.
    `truth` holds booleans or chances. The prior is an independent Gaussian on each coefficient,
    and the default precision of 0 gives maximum likelihood. scikit-learn's estimator takes
    neither an offset nor a prior mean.
    """
    # Only training needs the optimiser, and importing it slows every start.
    from scipy.optimize import minimize

    features, targets, counts, known = (
        np.asarray(values, np.float64) for values in (design, truth, sample_weights, offset)
    )
    mean, precision = (
        np.broadcast_to(np.asarray(values, np.float64), features.shape[1:])
        for values in (prior_mean, prior_precision)
    )

    def loss(coefficients: Doubles) -> tuple[float, Doubles]:
        logits, shift = features @ coefficients + known, coefficients - mean
        value = np.sum(counts * (np.logaddexp(0, logits) - targets * logits))
        gradient = (counts * (scipy.special.expit(logits) - targets)) @ features
        return float(value + precision @ shift**2 / 2), gradient + precision * shift

    def curvature(coefficients: Doubles) -> Doubles:
        chance = scipy.special.expit(features @ coefficients + known)
        spread: Doubles = (features.T * (counts * chance * (1 - chance))) @ features
        return spread + np.diag(precision)

    found = minimize(loss, mean.copy(), jac=True, hess=curvature, method="trust-exact")
    return np.asarray(found.x, np.float64)
