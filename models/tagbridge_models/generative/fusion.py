"""Ways to rank categories from the S-C and C-T scores (Datta et al. 2006, section 4.1).

`evidence` is (..., 3, categories): the scores of C-T, of S-C's ratios and of its colour pairs.
Every method gives logits, so that a softmax turns them into the chance of each category.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from tagbridge_models.arrays import Doubles, Floats

Method: TypeAlias = Literal["score", "rank", "sc", "ct"]
METHODS: tuple[Method, ...] = get_args(Method)
_CT, _SC = slice(0, 1), slice(1, 3)
_BIAS_PRECISION = 3.0
"""The precision of the Gaussian prior on the biases, which keeps few images from overfitting."""
_WEIGHT_PRECISION = 4.0
"""The same for the logarithm of each weight."""


@dataclass(frozen=True)
class Fusion:
    score_weights: Doubles
    biases: Doubles
    """One for each category. They offset that a broad category fits every image fairly well."""
    sc_weights: Doubles
    ct_weights: Doubles
    rank_weights: Doubles
    sigma: Doubles
    """A scalar: the share of S-C in rank fusion."""

    @classmethod
    def untuned(cls, categories: int, sigma: float = 0.2) -> "Fusion":
        """Weights that suit general photos, and the paper's sigma."""
        return cls(
            score_weights=np.array([3.0, 5.0, 0.3]),
            biases=np.zeros(categories),
            sc_weights=np.array([9.0, 1.5]),
            ct_weights=np.array([4.0]),
            rank_weights=np.array([2.0]),
            sigma=np.array(sigma),
        )

    def logits(self, evidence: Floats, method: Method) -> Doubles:
        weights: Doubles = getattr(self, f"{method}_weights")
        return weights @ self.inputs(evidence, method) + (self.biases if method == "score" else 0)

    def inputs(self, evidence: Floats, method: Method) -> Doubles:
        """The values that the method's weights multiply, of shape (..., weights, categories)."""
        if method == "rank":
            return -np.log(self.fused_ranks(evidence))[..., None, :]
        return _gaps(evidence[..., {"score": slice(None), "sc": _SC, "ct": _CT}[method], :])

    def fused_ranks(self, evidence: Floats) -> Doubles:
        """The paper's pi: a weighted mean of the two models' ranks."""
        sc, ct = ranks(self.logits(evidence, "sc")), ranks(self.logits(evidence, "ct"))
        return self.sigma * sc + (1 - self.sigma) * ct


def ranks(scores: Doubles) -> NDArray[np.intp]:
    """1 for the highest score along the last axis, 2 for the next, and so on."""
    return np.argsort(-scores, kind="stable").argsort() + 1


def fit_fusion(evidence: Floats, truth: NDArray[np.intp], sigma: float | None) -> Fusion:
    """Choose the weights, and sigma unless it is given, on held-out images of known category."""
    fusion = Fusion.untuned(evidence.shape[-1])
    if sigma is not None:
        fusion = replace(fusion, sigma=np.array(sigma))
    if not len(truth):
        return fusion

    def fit(method: Method, start: Doubles) -> tuple[Doubles, Doubles]:
        return _fit_softmax(fusion.inputs(evidence, method), truth, start, method == "score")

    def mean_reciprocal_rank(candidate: Fusion) -> float:
        places = ranks(-candidate.fused_ranks(evidence))[np.arange(len(truth)), truth]
        return float((1 / places).mean())

    score_weights, biases = fit("score", fusion.score_weights)
    fusion = replace(
        fusion,
        score_weights=score_weights,
        biases=biases,
        sc_weights=fit("sc", fusion.sc_weights)[0],
        ct_weights=fit("ct", fusion.ct_weights)[0],
    )
    if sigma is None:
        candidates = [replace(fusion, sigma=np.array(tenths / 10)) for tenths in range(11)]
        fusion = max(candidates, key=mean_reciprocal_rank)
    return replace(fusion, rank_weights=fit("rank", fusion.rank_weights)[0])


def _gaps(scores: Floats) -> Doubles:
    """Each category's distance below the best, divided by the root of the median distance.

    On an unusual image all distances are large, which would otherwise look like certainty.
    """
    gaps = scores.astype(np.float64) - scores.max(axis=-1, keepdims=True)
    return np.asarray(gaps / np.sqrt(1e-3 - np.median(gaps, axis=-1, keepdims=True)))


def _fit_softmax(
    inputs: Doubles, truth: NDArray[np.intp], start: Doubles, biased: bool
) -> tuple[Doubles, Doubles]:
    """The most probable positive weights near `start`, and biases near zero."""
    # Only training needs the optimiser, and importing it slows every start.
    from scipy.optimize import minimize

    images, count, categories = inputs.shape

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        shifts, biases = parameters[:count], parameters[count:]
        weights = start * np.exp(shifts)
        logs = log_softmax(weights @ inputs + biases, axis=1)
        errors = np.exp(logs)
        errors[np.arange(images), truth] -= 1
        penalty = _WEIGHT_PRECISION * shifts @ shifts + _BIAS_PRECISION * biases @ biases
        return penalty / 2 - logs[np.arange(images), truth].sum(), np.append(
            weights * np.einsum("ic,iwc->w", errors, inputs) + _WEIGHT_PRECISION * shifts,
            errors.sum(axis=0) + _BIAS_PRECISION * biases,
        )

    bounds = [(-6, 6)] * count + [(-6, 6) if biased else (0, 0)] * categories
    best = minimize(loss, np.zeros(count + categories), jac=True, bounds=bounds).x
    return start * np.exp(best[:count]), best[count:]
