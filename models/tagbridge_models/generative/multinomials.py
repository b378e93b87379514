"""Mixtures of multinomials over blobs, fitted by EM (Shi et al. 2006, sections 2 and 3.4)."""

from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Floats

_MAX_ITERATIONS = 20
_SETTLED = 1e-3
"""EM stops when an image's responsibilities change by less than this, on average."""
_EMPTY = 1e-3


@dataclass(frozen=True)
class Mixture:
    """Equation 1's weights w (components,) and equation 2's theta (components, blobs), as logs."""

    log_weights: Floats
    log_theta: Floats

    def log_joint(self, counts: Floats) -> Floats:
        """log w(j) + log p(image | theta(j)), from (images, blobs) to (images, components)."""
        return counts @ self.log_theta.T + self.log_weights


def fit_mixture(
    counts: Floats, components: int, added: Floats, rng: np.random.Generator, floor: float = 0.0
) -> Mixture:
    """Equations 3 and 9 for `counts` (images, blobs), with at most `components` components."""
    responsibilities = _first_groups(counts, components, rng)
    for _ in range(_MAX_ITERATIONS):
        responsibilities = responsibilities[:, responsibilities.sum(axis=0) > _EMPTY]
        mixture = m_step(counts, responsibilities, added, floor)
        previous, responsibilities = responsibilities, e_step(counts, mixture)
        if np.abs(responsibilities - previous).sum() < _SETTLED * len(counts):
            break
    return mixture


def e_step(counts: Floats, mixture: Mixture) -> Floats:
    """The probability of each component given each image, of shape (images, components)."""
    joint = mixture.log_joint(counts)
    # The clip keeps denormal numbers, which are very slow, out of the next matrix product.
    shares: Floats = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -40))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def m_step(counts: Floats, responsibilities: Floats, added: Floats, floor: float = 0.0) -> Mixture:
    """theta(j) is in proportion to its expected counts plus `added` (blobs,), at least `floor`."""
    theta = np.maximum(responsibilities.T @ counts + added, floor)
    theta /= theta.sum(axis=1, keepdims=True)
    return Mixture(np.log(responsibilities.mean(axis=0)), np.log(theta))


def _first_groups(counts: Floats, components: int, rng: np.random.Generator) -> Floats:
    """Each image joins the most similar of a few seeds, which are drawn as in k-means++.

    Similarity is the Bhattacharyya coefficient of two histograms.
    """
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9))
    similarities = [roots @ roots[rng.integers(len(roots))]]
    gaps = np.where(roots.any(axis=1), 1 - similarities[0], 0)
    while len(similarities) < components and gaps.max() > 1e-4:
        chances = np.maximum(gaps, 0).astype(np.float64)
        similarities.append(roots @ roots[rng.choice(len(roots), p=chances / chances.sum())])
        gaps = np.minimum(gaps, 1 - similarities[-1])
    nearest = np.argmax(similarities, axis=0)
    return np.asarray(nearest[:, None] == np.arange(len(similarities)), np.float32)
