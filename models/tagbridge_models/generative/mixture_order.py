"""Chooses the number of a Gaussian mixture's components by minimum description length."""

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.generative.gaussians import Fit, Mixture, Points, initial_mixture, run_em

_PATIENCE = 3
"""The search for the order ends after this many merges that do not shorten the description."""


def fit_mixture(points: Floats, max_order: int, floor: float, rng: np.random.Generator) -> Mixture:
    """Fits `max_order` components, then merges and refits them pair by pair (Bouman's method).

    Returns the mixture with the shortest description length.
    """
    prepared = Points.of(points)
    best = fit = run_em(prepared, initial_mixture(points, max_order, floor, rng), floor)
    while fit.mixture.order > max(1, best.mixture.order - _PATIENCE):
        fit = run_em(prepared, merge_closest(fit.mixture), floor)
        best = min(best, fit, key=lambda each: description_length(each, prepared))
    return best.mixture


def description_length(fit: Fit, points: Points) -> float:
    """Rissanen's criterion, in nats."""
    parameters = fit.mixture.order * points.monomials.shape[1] - 1
    values = points.count * points.dimension
    return float(-points.count * fit.log_likelihood + 0.5 * parameters * np.log(values))


def merge_closest(mixture: Mixture) -> Mixture:
    """Merges the two components whose merger loses least likelihood, keeping their moments."""
    first, second = np.triu_indices(mixture.order, 1)
    weights = mixture.weights[first] + mixture.weights[second]
    share = (mixture.weights[first] / weights)[:, None]
    gap = mixture.means[first] - mixture.means[second]
    means = mixture.means[second] + share * gap
    covariances = (
        share[..., None] * mixture.covariances[first]
        + (1 - share[..., None]) * mixture.covariances[second]
        + (share * (1 - share) * gap)[:, :, None] * gap[:, None, :]
    )
    volumes = mixture.weights * np.linalg.slogdet(mixture.covariances)[1]
    losses = weights * np.linalg.slogdet(covariances)[1] - volumes[first] - volumes[second]
    pair = losses.argmin()
    others = np.delete(np.arange(mixture.order), [first[pair], second[pair]])
    return Mixture(
        np.append(mixture.weights[others], weights[pair]),
        np.concatenate([mixture.means[others], means[[pair]]]),
        np.concatenate([mixture.covariances[others], covariances[[pair]]]),
    )
