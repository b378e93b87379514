"""The Dirichlet prior of the hierarchical mixtures (Shi et al. 2006, sections 3.2 and 3.3)."""

import numpy as np
from scipy.special import digamma, zeta

from tagbridge_models.arrays import Doubles

_PRECISIONS = (1e-2, 1e5)
"""The range of the sum of the prior counts. Equal samples would drive it to infinity."""


def fit_dirichlet(mean_log: Doubles) -> Doubles:
    """The maximum-likelihood prior counts phi (blobs,), given the samples' mean of log theta.

    They are the fixed point of equations 7 and 8. Those depend on the old counts only through
    their sum, so a search for that one number replaces thousands of rounds of iteration.
    """
    # Only training needs the solver, and importing it slows every start.
    from scipy.optimize import brentq

    def counts(log_sum: float) -> Doubles:
        return inverse_digamma(digamma(np.exp(log_sum)) + mean_log)

    def growth(log_sum: float) -> float:
        return float(np.log(counts(log_sum).sum())) - log_sum

    low, high = np.log(_PRECISIONS)
    if growth(high) > -1e-9:
        return counts(high)
    return counts(brentq(growth, low, high, xtol=1e-6))


def inverse_digamma(y: Doubles) -> Doubles:
    """Newton's method from Minka's starting point. zeta(2, x) is the derivative of digamma."""
    x = np.where(y >= -2.22, np.exp(y) + 0.5, -1 / np.minimum(y + np.euler_gamma, -1))
    for _ in range(4):
        x -= (digamma(x) - y) / zeta(2, x)
    return x
