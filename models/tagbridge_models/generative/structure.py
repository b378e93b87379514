"""The structure-composition (S-C) model (Datta et al. 2006, section 2.1).

For each category and ordered pair of palette colours, a Beta distribution of the share of a
segment's perimeter that it has in common with a neighbour. Scores are means per border.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaln

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.vision.compiled import kernel
from tagbridge_models.vision.segments import Borders, Integers

BINS = 20
LEAST_LOG_PROBABILITY = -8.0
LEAST_LOG_FREQUENCY = -16.0
_CLAMP = 1e-3
"""Keeps ratios this far from 0 and 1, where a Beta density is zero or infinite."""
_CONCENTRATION = (0.1, 200.0)
"""Limits of alpha + beta, which is 0 if all ratios are 0 or 1, and infinite if all are equal."""


@dataclass(frozen=True)
class Betas:
    """One category's model."""

    shapes: Doubles
    """(pairs + 1, 2): alpha and beta. The last row is the prior, fitted to all the ratios."""
    counts: Doubles
    """(pairs,): the paper's eta."""

    @classmethod
    def fit(cls, sums: Doubles) -> "Betas":
        """From the total of the images' `ratio_sums`."""
        return cls(match_moments(np.column_stack([sums, sums.sum(axis=1)])), sums[0].copy())

    def log_intervals(self) -> Doubles:
        """(pairs, BINS): log P_sc, with each interval's probability in place of the density."""
        known = np.append(self.counts > 1, True)
        alpha, beta = self.shapes[known].T[..., None]
        masses = np.zeros((len(known), BINS))
        masses[known] = np.diff(betainc(alpha, beta, np.linspace(0, 1, BINS + 1)))
        blended = _blend(masses[:-1], masses[-1], self.counts[:, None])
        return np.log(np.maximum(blended, np.exp(LEAST_LOG_PROBABILITY)))

    def log_frequencies(self) -> Doubles:
        """(pairs,): the log of the share of borders that have each pair of colours."""
        return np.asarray(np.log((self.counts + 1) / (self.counts + 1).sum()))

    def log_density(self, borders: Borders) -> float:
        """Equation 8 as written."""
        ratios = np.clip(borders.ratios, _CLAMP, 1 - _CLAMP).astype(np.float64)
        logs = np.stack([np.log(ratios), np.log1p(-ratios)], axis=1)
        norms = betaln(self.shapes[:, 0], self.shapes[:, 1])
        own = ((self.shapes[borders.pairs] - 1) * logs).sum(axis=1) - norms[borders.pairs]
        prior = logs @ (self.shapes[-1] - 1) - norms[-1]
        densities = _blend(np.exp(own), np.exp(prior), self.counts[borders.pairs])
        return float(np.log(densities + 1e-300).sum() / max(1, len(ratios)))


@dataclass(frozen=True)
class IntervalModel:
    """Log-probabilities, a column for each category. Each is a byte, from 0 (certain) to 255."""

    intervals: NDArray[np.uint8]
    frequencies: NDArray[np.uint8]

    @classmethod
    def of(cls, categories: Iterable[Betas]) -> "IntervalModel":
        intervals, frequencies = [], []
        for betas in categories:
            intervals.append(_to_bytes(betas.log_intervals(), LEAST_LOG_PROBABILITY))
            frequencies.append(_to_bytes(betas.log_frequencies(), LEAST_LOG_FREQUENCY))
        return cls(np.stack(intervals, axis=1), np.stack(frequencies, axis=1))

    def scores(self, borders: Borders) -> Floats:
        """(2, categories): equation 8 over intervals, and the score of the colour pairs."""
        bins = np.minimum((borders.ratios * BINS).astype(np.int32), BINS - 1)
        return np.stack(
            [
                _mean_row(self.intervals, borders.pairs * BINS + bins, LEAST_LOG_PROBABILITY),
                _mean_row(self.frequencies, borders.pairs, LEAST_LOG_FREQUENCY),
            ]
        )


@dataclass(frozen=True)
class DensityModel:
    """The paper's own form: each category's `Betas`, stacked."""

    shapes: Doubles
    counts: Doubles

    @classmethod
    def of(cls, categories: Iterable[Betas]) -> "DensityModel":
        shapes, counts = zip(*((betas.shapes, betas.counts) for betas in categories), strict=True)
        return cls(np.stack(shapes), np.stack(counts))

    def scores(self, borders: Borders) -> Floats:
        """(2, categories): equation 8, and zeros, as the paper does not score colour pairs."""
        ratios = [c.log_density(borders) for c in map(Betas, self.shapes, self.counts)]
        return np.array([ratios, np.zeros(len(ratios))], np.float32)


def ratio_sums(borders: Borders, pairs: int) -> Doubles:
    """(3, pairs): the ratios' count, sum and sum of squares, which add up over images."""
    ratios = borders.ratios.astype(np.float64)
    weights = (np.ones_like(ratios), ratios, ratios * ratios)
    return np.array([np.bincount(borders.pairs, each, pairs) for each in weights], np.float64)


def match_moments(sums: Doubles) -> Doubles:
    """Alpha and beta (pairs, 2) from `ratio_sums`. Fewer than two ratios give a flat Beta."""
    count = np.maximum(sums[0], 1)
    mean = sums[1] / count
    variance = np.maximum(sums[2] / count - mean**2, 1e-12)
    mean = np.clip(mean, _CLAMP, 1 - _CLAMP)
    concentration = np.clip(mean * (1 - mean) / variance - 1, *_CONCENTRATION)
    shapes = np.stack([mean * concentration, (1 - mean) * concentration], axis=1)
    return np.where(sums[0][:, None] > 1, shapes, 1.0)


def _blend(own: Doubles, prior: Doubles, counts: Doubles) -> Doubles:
    """The paper's P_sc: the fewer ratios a pair had, the more the category's prior counts."""
    trust = np.where(counts > 1, counts / (counts + 1), 0)
    return np.asarray(trust * own + (1 - trust) * prior)


def _to_bytes(logs: Doubles, least: float) -> NDArray[np.uint8]:
    return np.asarray(np.rint(np.minimum(logs.ravel() / least, 1) * 255), np.uint8)


def _mean_row(table: NDArray[np.uint8], rows: Integers, least: float) -> Floats:
    """The image's sparse histogram times the table, which scores every category at once."""
    total = np.zeros(table.shape[1], np.float32)
    _add_rows(table, np.bincount(rows), total)
    return total * np.float32(least / 255 / max(1, len(rows)))


@kernel
def _add_rows(table: NDArray[np.uint8], histogram: NDArray[np.intp], total: Floats) -> None:
    for index in range(len(histogram)):
        if histogram[index]:
            row, count = table[index], np.float32(histogram[index])
            for category in range(len(total)):
                total[category] += count * np.float32(row[category])
