"""Gaussian mixtures with full covariances: densities, EM and the choice of order.

A Gaussian's log-density is linear in a point's monomials up to degree two, and their weighted
sums are its sufficient statistics. So the E-step and the M-step are each one matrix product.
Points should be roughly centred, as the products are in single precision.
"""

from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.vision.compiled import kernel
from tagbridge_models.vision.kmeans import kmeans, nearest

_TILE = 128
"""Points a product. Its operands stay in the cache, and BLAS starts no threads for it."""
_ROUNDING = 1e-5
"""Bounds the relative error of single-precision sums, which must not make a variance negative."""
_PATIENCE = 3
"""The search for the order ends after this many merges that do not shorten the description."""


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
        monomials = np.zeros((-(-count // _TILE), terms, _TILE), np.float32)
        _expand(np.ascontiguousarray(points.T, np.float32), monomials)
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
    members = np.zeros((len(prepared.monomials) * _TILE, len(centres)), np.float32)
    members[np.arange(len(sample)), nearest(sample, centres)] = 1
    sums = prepared.monomials @ members.reshape(-1, _TILE, len(centres))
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


def fit_mixture(points: Floats, max_order: int, floor: float, rng: np.random.Generator) -> Mixture:
    """Bouman's method: fit `max_order` components, merge and refit, keep the best description."""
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
    """Replace by one Gaussian of equal moments the two whose merger loses least likelihood."""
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
    """Where in a symmetric matrix the second-degree monomials stand, in their order."""
    axes = np.arange(dimension)
    return axes[:, None] <= axes


def _evaluate(points: Points, coefficients: Floats, spans: np.ndarray, sums: Floats) -> Floats:
    peaks, masses = np.empty((2, len(spans), len(points.monomials), _TILE), np.float32)
    room = np.empty(((spans[:, 1] - spans[:, 0]).max(), _TILE), np.float32)
    spans = np.ascontiguousarray(spans, np.int64)
    _mix(points.monomials, coefficients, spans, room, peaks, masses, sums)
    peaks += np.log(masses, out=masses)
    return peaks.reshape(len(spans), -1)[:, : points.count]


@kernel
def _expand(planes: Floats, monomials: Floats) -> None:
    dimension, count = planes.shape
    for tile in range(len(monomials)):
        terms, start = monomials[tile], tile * _TILE
        for i in range(min(_TILE, count - start)):
            terms[0, i] = 1
        for axis in range(dimension):
            values = planes[axis][start : start + _TILE]
            for i in range(len(values)):
                terms[1 + axis, i] = values[i]
        term = 1 + dimension
        for first in range(1, 1 + dimension):
            for second in range(first, 1 + dimension):
                product, left, right = terms[term], terms[first], terms[second]
                for i in range(len(product)):
                    product[i] = left[i] * right[i]
                term += 1


@kernel
def _mix(
    monomials: Floats,
    coefficients: Floats,
    spans: np.ndarray,
    room: Floats,
    peaks: Floats,
    masses: Floats,
    sums: Floats,
) -> None:
    """Each density as exp(peak) times mass. Unless `sums` is empty, each tile's statistics too."""
    f, width = np.float32, room.shape[1]
    for tile in range(len(monomials)):
        terms = monomials[tile]
        for mixture in range(len(spans)):
            components = coefficients[spans[mixture, 0] : spans[mixture, 1]]
            joint = room[: len(components)]
            np.dot(components, terms, joint)
            peak, mass = peaks[mixture, tile], masses[mixture, tile]
            for i in range(width):
                peak[i], mass[i] = joint[0, i], 0
            for k in range(1, len(joint)):
                row = joint[k]
                for i in range(width):
                    peak[i] = max(peak[i], row[i])
            for k in range(len(joint)):
                row = joint[k]
                for i in range(width):
                    # exp(x) as exp(x / 32) to the 32nd power: within 1e-5, and it runs as SIMD.
                    x = max(row[i] - peak[i], f(-30)) * f(1 / 32)
                    y = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * f(1 / 24))))
                    for _ in range(5):
                        y *= y
                    row[i] = y
                    mass[i] += y
            if len(sums):
                for k in range(len(joint)):
                    row = joint[k]
                    for i in range(width):
                        row[i] /= mass[i]
                np.dot(joint, terms.T, sums[tile])
