"""Gaussian mixtures with full covariances: densities and EM.

A Gaussian's log-density is linear in a point's monomials up to degree two, and their weighted
sums are its sufficient statistics. So the E-step and the M-step are each one matrix product.
Points should be roughly centred, as the products are in single precision.
"""

from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.generative.gaussian_kernels import TILE, fill_monomials, mixture_densities
from tagbridge_models.vision.kmeans import kmeans, nearest

_ROUNDING = 1e-5
"""Bounds the relative error of single-precision sums, which must not make a variance negative."""


@dataclass(frozen=True)
class Mixture:
    """Weights (k,), means (k, d) and covariances (k, d, d)."""

    weights: Doubles
    means: Doubles
    covariances: Doubles

    @property
    def order(self) -> int:
        return len(self.weights)

    def coefficients(self) -> Floats:
        """Each component's log of weight times density, as (k, monomials) polynomial terms."""
        dimension = self.means.shape[1]
        precisions = np.linalg.inv(self.covariances)
        linear = np.einsum("kij,kj->ki", precisions, self.means)
        constant = np.log(self.weights) - 0.5 * (
            dimension * np.log(2 * np.pi)
            + np.linalg.slogdet(self.covariances)[1]
            + (linear * self.means).sum(axis=1)
        )
        quadratic = (precisions * (0.5 * np.eye(dimension) - 1))[:, _upper(dimension)]
        return np.hstack([constant[:, None], linear, quadratic]).astype(np.float32, order="C")


@dataclass(frozen=True)
class Points:
    """Points prepared for the kernels: `monomials` is (tiles, monomials, points in a tile)."""

    monomials: Floats
    count: int
    dimension: int

    @classmethod
    def of(cls, points: Floats) -> "Points":
        count, dimension = points.shape
        terms = (dimension + 1) * (dimension + 2) // 2
        # The padding's monomials are all zero, so it adds nothing to any statistic.
        monomials = np.zeros((-(-count // TILE), terms, TILE), np.float32)
        fill_monomials(np.ascontiguousarray(points.T, np.float32), monomials)
        return cls(monomials, count, dimension)


@dataclass(frozen=True)
class Fit:
    """A mixture, and the mean log-likelihood of its points before the last M-step."""

    mixture: Mixture
    log_likelihood: float


def log_densities(points: Points, coefficients: Floats, spans: np.ndarray) -> Floats:
    """Log-densities (mixtures, points). Mixture m is rows `spans[m, 0]:spans[m, 1]`."""
    return _evaluate(points, coefficients, spans, np.empty((0, 0, 0), np.float32))


def initial_mixture(points: Floats, order: int, floor: float, rng: np.random.Generator) -> Mixture:
    """The clusters of a short k-means on a sample, as Gaussians."""
    sample = points[rng.permutation(len(points))[: 64 * order]]
    centres = kmeans(sample, order, rng, iterations=5)
    prepared = Points.of(sample)
    members = np.zeros((len(prepared.monomials) * TILE, len(centres)), np.float32)
    members[np.arange(len(sample)), nearest(sample, centres)] = 1
    sums = prepared.monomials @ members.reshape(-1, TILE, len(centres))
    return _maximise(sums.sum(axis=0, dtype=np.float64).T, prepared.dimension, floor)


def run_em(
    points: Points, mixture: Mixture, floor: float, tolerance: float = 3e-3, steps: int = 100
) -> Fit:
    """EM until the mean log-likelihood gains less than `tolerance`.

    `floor` is added to each variance: flat backgrounds would make covariances singular.
    """
    fit = Fit(mixture, -np.inf)
    for _ in range(steps):
        previous = fit.log_likelihood
        sums, log_likelihood = _expect(points, fit.mixture)
        fit = Fit(_maximise(sums, points.dimension, floor), log_likelihood)
        if log_likelihood - previous < tolerance:
            break
    return fit


def _expect(points: Points, mixture: Mixture) -> tuple[Doubles, float]:
    """The E-step: sums of monomials by component (k, monomials), and the mean log-likelihood."""
    tiles, terms, _ = points.monomials.shape
    sums = np.empty((tiles, mixture.order, terms), np.float32)
    densities = _evaluate(points, mixture.coefficients(), np.array([[0, mixture.order]]), sums)
    return sums.sum(axis=0, dtype=np.float64), float(densities.mean(dtype=np.float64))


def _maximise(sums: Doubles, dimension: int, floor: float) -> Mixture:
    """The M-step. A component that is left with less than half a point is dropped."""
    sums = sums[sums[:, 0] >= min(0.5, sums[:, 0].max())]
    moments = sums / sums[:, :1]
    means = moments[:, 1 : 1 + dimension]
    products = np.empty((len(sums), dimension, dimension))
    upper = _upper(dimension)
    products[:, upper] = products.transpose(0, 2, 1)[:, upper] = moments[:, 1 + dimension :]
    floors = np.eye(dimension) * (floor + _ROUNDING * products)
    covariances = products - means[:, :, None] * means[:, None, :] + floors
    return Mixture(sums[:, 0] / sums[:, 0].sum(), means, covariances)


def _upper(dimension: int) -> np.ndarray:
    """A mask of the upper triangle, whose cells are in the order of the second-degree monomials."""
    axes = np.arange(dimension)
    return axes[:, None] <= axes


def _evaluate(points: Points, coefficients: Floats, spans: np.ndarray, sums: Floats) -> Floats:
    peaks, masses = np.empty((2, len(spans), len(points.monomials), TILE), np.float32)
    scratch = np.empty(((spans[:, 1] - spans[:, 0]).max(), TILE), np.float32)
    spans = np.ascontiguousarray(spans, np.int64)
    mixture_densities(points.monomials, coefficients, spans, scratch, peaks, masses, sums)
    peaks += np.log(masses, out=masses)
    return peaks.reshape(len(spans), -1)[:, : points.count]
