"""Tags from categories, by frequency, saliency and congruity (Datta et al. 2006, section 3)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.generative.fusion import Fusion, ranks
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.sc_ct.params import Params
from tagbridge_models.terms import Term

_CANDIDATES = 20
_FEWEST_TAGS, _MOST_TAGS, _USUAL_SHARE = 3, 5, 0.1
"""A category's tags are its three commonest, and two more if a tenth of its images have them."""


@dataclass(frozen=True)
class Relevance:
    """Equation 11 and its three measures, each by term. Only candidates have all three."""

    scores: Doubles
    candidates: NDArray[np.intp]
    """Best first."""
    frequency: Doubles
    saliency: Doubles
    congruity: Doubles

    def chosen(self, epsilon: float) -> NDArray[np.intp]:
        """The candidates above the `epsilon` percentile, and at least the best one."""
        return self.candidates[: max(1, round((1 - epsilon) * len(self.candidates)))]


@dataclass(frozen=True)
class TagModel:
    terms: tuple[Term, ...]
    shares: Floats
    """(categories, terms): the share of a category's tagged images that have the tag."""
    lexicon: Lexicon

    @cached_property
    def category_tags(self) -> NDArray[np.bool_]:
        """(categories, terms): the three to five tags that describe each category."""
        places = ranks(self.shares.astype(np.float64))
        usual = (places <= _MOST_TAGS) & (self.shares >= _USUAL_SHARE)
        return usual | ((places <= _FEWEST_TAGS) & (self.shares > 0))

    @cached_property
    def saliency(self) -> Doubles:
        """The middle term of equation 11. There are always two categories or more."""
        categories = len(self.shares)
        return np.asarray(np.log(categories / (1 + self.category_tags.sum(0))) / np.log(categories))

    def from_evidence(self, evidence: Floats, fusion: Fusion, params: Params) -> Relevance:
        if params.frequency == "count":
            b = {"sc": 1.0, "ct": 0.0}.get(params.fusion, params.b)
            pool = params.pool or int(np.clip(len(self.shares) // 16, 1, 10))
            sc, ct = (
                self.category_tags[ranks(fusion.logits(evidence, model)) <= pool].sum(axis=0)
                for model in ("sc", "ct")
            )
            frequency = b * sc + (1 - b) * ct
            return self.relevance(frequency, np.flatnonzero(frequency), params.tag_weights)
        chances = softmax(fusion.logits(evidence, params.fusion)).astype(np.float32)
        frequency = np.einsum("c,ct->t", chances, self.shares).astype(np.float64)
        candidates = np.argsort(-frequency, kind="stable")[:_CANDIDATES]
        return self.relevance(frequency, candidates, params.tag_weights)

    def relevance(
        self, frequency: Doubles, candidates: NDArray[np.intp], weights: tuple[float, float, float]
    ) -> Relevance:
        """Equation 11, given each term's frequency and the indexes of the candidates."""
        saliency, congruity = np.zeros((2, len(self.terms)))
        saliency[candidates] = self.saliency[candidates]
        congruity[candidates] = self.congruity(candidates)
        scores = weights[0] * frequency + weights[1] * saliency + weights[2] * congruity
        best_first = candidates[np.argsort(-scores[candidates], kind="stable")]
        return Relevance(scores, best_first, frequency, saliency, congruity)

    def congruity(self, candidates: NDArray[np.intp]) -> Doubles:
        """Equation 10. Where all distances are 0, each word gets the 1/2 of an average one."""
        senses = [self.terms[index].synset for index in candidates]
        distances = self.lexicon.distances(senses, senses).astype(np.float64)
        np.fill_diagonal(distances, 0)
        total = distances.sum()
        if not total:
            return np.full(len(senses), 0.5)
        return np.asarray(total / (total + len(senses) * distances.sum(axis=0)))


def tag_shares(categories: Sequence[Sequence[Collection[str]]], terms: Sequence[Term]) -> Floats:
    """`TagModel.shares` from the tags of each category's images."""
    columns = {term.tag: column for column, term in enumerate(terms)}
    shares = np.zeros((len(categories), len(terms)), np.float32)
    for row, images in zip(shares, categories, strict=True):
        for tags in images:
            row[[columns[tag] for tag in tags]] += 1
        row /= max(1, sum(1 for tags in images if tags))
    return shares
