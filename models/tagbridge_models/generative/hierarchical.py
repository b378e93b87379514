"""A mixture for each word, under priors from the concept hierarchy (Shi et al. 2006, section 3)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.generative.dirichlet import fit_dirichlet
from tagbridge_models.generative.multinomials import Mixture, fit_mixture
from tagbridge_models.lexicon.hierarchy import Concept

Prior: TypeAlias = Literal["none", "two-level", "multi-level"]
Estimate: TypeAlias = Literal["mean", "mode"]

_STEPS_PER_NAT = 16
"""Log probabilities are rounded to 1/16, which float16 holds exactly and which compresses well."""


@dataclass(frozen=True)
class WordMixtures:
    """All words' components in one table, so that scoring is one matrix product."""

    components: Mixture
    starts: NDArray[np.int32]
    """Each word's first component."""

    @classmethod
    def of(cls, mixtures: Sequence[Mixture]) -> "WordMixtures":
        log_theta = np.concatenate([mixture.log_theta for mixture in mixtures])
        log_theta *= _STEPS_PER_NAT
        np.rint(log_theta, out=log_theta)
        log_theta /= _STEPS_PER_NAT
        log_weights = np.concatenate([mixture.log_weights for mixture in mixtures])
        sizes = [len(mixture.log_weights) for mixture in mixtures]
        return cls(Mixture(log_weights, log_theta), np.cumsum([0, *sizes[:-1]], dtype=np.int32))

    def log_likelihoods(self, counts: Floats) -> Floats:
        """Equation 1, from counts (images, blobs) to (images, words)."""
        joint = self.components.log_joint(counts)
        return np.asarray(np.logaddexp.reduceat(joint, self.starts, axis=1), np.float32)


@dataclass(frozen=True)
class WordFitter:
    """Fits the words of one vocabulary. `images_of` gives the counts of some words' images."""

    images_of: Callable[[Sequence[int]], Floats]
    components: int
    smoothing: float
    estimate: Estimate
    rng: np.random.Generator

    def fit(self, root: Concept, prior: Prior) -> WordMixtures:
        words = sorted(root.words())
        if prior == "multi-level":
            mixtures = dict(self._from_the_root_down(root, None))
            return WordMixtures.of([mixtures[word] for word in words])
        phi = self._shared_prior(words) if prior == "two-level" else None
        return WordMixtures.of([self._mixture(self.images_of([word]), phi) for word in words])

    def _shared_prior(self, words: Sequence[int]) -> Doubles:
        """Equation 7: one prior, from the maximum-likelihood components of every word."""
        log_thetas = (self._mixture(self.images_of([word]), None).log_theta for word in words)
        sums = [(each.sum(axis=0, dtype=np.float64), len(each)) for each in log_thetas]
        totals, sizes = zip(*sums, strict=True)
        return fit_dirichlet(np.sum(totals, axis=0) / sum(sizes))

    def _from_the_root_down(
        self, concept: Concept, phi: Doubles | None
    ) -> Iterator[tuple[int, Mixture]]:
        """Section 3.4: a word is fitted under its parent's prior `phi`, and sets its children's.

        A concept that is no word pools the images below it. It is never proposed as a tag, so
        it needs no mixture under `phi`.
        """
        counts = self.images_of(concept.words() if concept.word is None else [concept.word])
        if concept.word is not None:
            yield concept.word, self._mixture(counts, phi)
        if concept.children:
            own = self._own_prior(counts)
            phi = phi if own is None else own
        del counts
        for child in concept.children:
            yield from self._from_the_root_down(child, phi)

    def _own_prior(self, counts: Floats) -> Doubles | None:
        """Equation 8. None for a single component, which has no spread to fit a prior to."""
        log_theta = self._mixture(counts, None).log_theta
        if len(log_theta) < 2:
            return None
        return fit_dirichlet(log_theta.mean(axis=0, dtype=np.float64))

    def _mixture(self, counts: Floats, phi: Doubles | None) -> Mixture:
        """Equation 9 under the prior counts `phi`, or the smoothed equation 3 without them."""
        floor = 0.0
        if phi is None:
            added = np.full(counts.shape[1], self.smoothing)
        elif self.estimate == "mean":
            added = phi
        else:
            added, floor = phi - 1, self.smoothing
        return fit_mixture(counts, self.components, added.astype(np.float32), self.rng, floor)
