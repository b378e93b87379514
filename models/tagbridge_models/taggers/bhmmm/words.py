"""Fits and scores each tag's mixture, on images that are already blob counts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import TrainingError
from tagbridge_models.generative.hierarchical import WordFitter, WordMixtures
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.lexicon.hierarchy import concept_hierarchy
from tagbridge_models.taggers.bhmmm.params import Params
from tagbridge_models.taggers.common import vocabulary_of
from tagbridge_models.terms import Term

_MOST_IMAGES = 2000
"""A concept with more images is fitted to a sample of them."""


@dataclass(frozen=True)
class WordModel:
    """Scores the words of a vocabulary for images given as counts of shape (images, blobs)."""

    params: Params
    terms: tuple[Term, ...]
    mixtures: WordMixtures

    def log_likelihoods(self, counts: NDArray[Any]) -> Floats:
        evidence = _evidence(counts, self.params)
        if (draws := self.params.draws) is not None:
            evidence *= draws / np.maximum(evidence.sum(axis=1, keepdims=True), draws)
        return self.mixtures.log_likelihoods(evidence)

    def scores(self, counts: NDArray[Any]) -> Floats:
        """Scores of shape (images, words), ordered in each image as the likelihoods are."""
        return comparable(self.log_likelihoods(counts))


def comparable(log_likelihoods: Floats) -> Floats:
    """Each word's log share of an image's likelihood, which can be compared across images."""
    return np.asarray(log_softmax(log_likelihoods, axis=-1), np.float32)


def fit_words(
    counts: NDArray[Any],
    tag_lists: Sequence[Sequence[str]],
    params: Params,
    lexicon: Lexicon,
    *,
    terms: Sequence[Term] = (),
    tick: Callable[[], None] = lambda: None,
) -> WordModel:
    """Fit to `counts` (images, blobs) and each image's tags. `tick` is called before each fit."""
    if len(counts) != len(tag_lists) or not any(tag_lists):
        raise TrainingError(
            "Each row of blob counts needs a list of tags, and one must have a tag."
        )
    vocabulary = _vocabulary(tag_lists, terms, lexicon, params.max_words)
    rows: dict[str, list[int]] = {term.tag: [] for term in vocabulary}
    for row, tags in enumerate(tag_lists):
        for tag in rows.keys() & tags:
            rows[tag].append(row)
    rng = np.random.default_rng(params.seed)

    def images_of(words: Sequence[int]) -> Floats:
        tick()
        pooled = np.unique(np.concatenate([rows[vocabulary[word].tag] for word in words]))
        if len(pooled) > _MOST_IMAGES:
            pooled = rng.choice(pooled, _MOST_IMAGES, replace=False)
        return _evidence(counts[pooled], params)

    root = concept_hierarchy(lexicon, [term.synset for term in vocabulary])
    fitter = WordFitter(images_of, params.components, params.smoothing, params.estimate, rng)
    return WordModel(params, vocabulary, fitter.fit(root, params.prior))


def _evidence(counts: NDArray[Any], params: Params) -> Floats:
    values = counts.astype(np.float32)
    return np.sqrt(values) if params.counts == "root" else values


def _vocabulary(
    tag_lists: Sequence[Sequence[str]], terms: Sequence[Term], lexicon: Lexicon, most: int
) -> tuple[Term, ...]:
    images = Counter(tag for tags in tag_lists for tag in dict.fromkeys(tags))
    kept = {tag for tag, _ in images.most_common(most)}
    known = ([tag for tag in tags if tag in kept] for tags in tag_lists)
    return vocabulary_of(lexicon, known, terms)
