"""Kernel ridge regression from embeddings to all words at once, with leave-one-out predictions.

The prior mean is zero and so is the target of a missing tag. A missing tag therefore only dampens
what similar images' tags suggest, and never speaks against a word by itself.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import ssyrk, strmm
from scipy.linalg.lapack import strtri
from scipy.sparse import csr_array

from tagbridge_models.arrays import Floats

Rows: TypeAlias = Callable[[Iterable[int]], Floats]
"""The embeddings of the training images with these numbers."""
Targets: TypeAlias = "csr_array[np.float32]"

ROWS_AT_ONCE = 1000
_LEAST_SPREAD = 0.25
_JITTER = 1e-3
"""Keeps the landmarks' kernel invertible when some of them are copies of each other."""


@dataclass(frozen=True, eq=False)
class Regression:
    landmarks: Floats
    """Unit vectors, of shape (landmarks, dimension)."""
    gamma: float
    weights: Floats
    """Of shape (landmarks, words)."""

    def predict(self, images: Floats) -> Floats:
        return kernel(images, self.landmarks, self.gamma) @ self.weights

    def to_arrays(self) -> dict[str, NDArray[np.float16]]:
        return {
            "landmarks": self.landmarks.astype(np.float16),
            "weights": self.weights.astype(np.float16),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], gamma: float) -> "Regression":
        return cls(
            arrays["landmarks"].astype(np.float32), gamma, arrays["weights"].astype(np.float32)
        )


def kernel(images: Floats, landmarks: Floats, gamma: float) -> Floats:
    """exp(-gamma (1 - cosine)): the Gaussian kernel on unit vectors."""
    values: Floats = images @ landmarks.T
    values -= 1
    values *= gamma
    return np.exp(values, out=values)


def choose_landmarks(targets: Targets, count: int, rng: np.random.Generator) -> list[int]:
    """A weighted sample, in which each word's tags weigh the same.

    A uniform sample would hold none of the few images that teach a rare word.
    """
    weights = np.full(targets.shape[0], 1 / targets.shape[0])
    weights += targets @ (1 / np.maximum(targets.sum(axis=0), 1))
    return [int(i) for i in np.argsort(rng.exponential(size=len(weights)) / weights)[:count]]


def fit_regression(
    rows: Rows,
    targets: Targets,
    *,
    landmarks: Iterable[int],
    held_out: int,
    sharpness: float,
    ridge: float,
    tick: Callable[[], None],
) -> tuple[Regression, Floats]:
    """The model, and what it would predict for each of the first `held_out` images without it.

    If every image is a landmark, the solution is exact. Otherwise it is Nyström's, in memory that
    does not grow with the number of images.
    """
    # Rounded as in a file, so that the weights fit the landmarks that are stored.
    points = rows(sorted(landmarks)).astype(np.float16).astype(np.float32)
    mean_distance = 1 - float(np.sum(points.mean(axis=0) ** 2))
    gamma = sharpness / max(mean_distance, _LEAST_SPREAD)
    gram = kernel(points, points, gamma)
    tick()
    if len(points) == targets.shape[0]:
        weights, left_out = _exact(gram, targets, ridge, held_out)
    else:
        whitening = _inverse_factor(gram, _JITTER)
        weights, left_out = _nystrom(
            lambda numbers: kernel(rows(numbers), points, gamma),
            whitening,
            targets,
            ridge,
            held_out,
            tick,
        )
    return Regression(points, gamma, weights), left_out


def _inverse_factor(matrix: Floats, ridge: float) -> Floats:
    """The lower triangle M with M'M = (matrix + ridge I)^-1. Overwrites `matrix`."""
    matrix[np.diag_indices_from(matrix)] += ridge
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(strtri(factor, lower=1, overwrite_c=1)[0], np.float32)


def _exact(gram: Floats, targets: Targets, ridge: float, held_out: int) -> tuple[Floats, Floats]:
    """With A = (K + ridge I)^-1, the weights are A y. Leaving out i gives y - (A y)_i / A_ii."""
    root = _inverse_factor(gram, ridge)
    dense = targets.toarray()
    weights = root.T @ (root @ dense)
    diagonal = np.einsum("ij,ij->j", root, root)
    return weights, (dense - weights / diagonal[:, None])[:held_out]


def _nystrom(
    similarities: Rows,
    whitening: Floats,
    targets: Targets,
    ridge: float,
    held_out: int,
    tick: Callable[[], None],
) -> tuple[Floats, Floats]:
    """Ridge regression on whitened similarities to the landmarks, which is stable in float32."""

    count, words = targets.shape

    def features(start: int, stop: int) -> Floats:
        """Of shape (landmarks, images)."""
        values = similarities(range(start, min(stop, count))).T
        return np.asarray(strmm(1, whitening, values, lower=1, overwrite_b=1), np.float32)

    normal = np.asfortranarray(np.eye(len(whitening), dtype=np.float32) * np.float32(ridge))
    moments = np.zeros((words, len(whitening)), np.float32)
    for start in range(0, count, ROWS_AT_ONCE):
        block = features(start, start + ROWS_AT_ONCE)
        normal = ssyrk(1, block, beta=1, c=normal, lower=1, overwrite_c=1)
        moments += targets[start : start + ROWS_AT_ONCE].T @ block.T
        tick()
    factor = cholesky(normal, lower=True, overwrite_a=True, check_finite=False)
    solution = cho_solve((factor, True), moments.T, check_finite=False)

    sample = features(0, held_out)
    fitted = sample.T @ solution
    spread = solve_triangular(factor, sample, lower=True, overwrite_b=True, check_finite=False)
    leverage = np.einsum("ij,ij->j", spread, spread)[:, None]
    left_out = (fitted - leverage * targets[:held_out].toarray()) / (1 - leverage)
    return whitening.T @ solution, left_out
