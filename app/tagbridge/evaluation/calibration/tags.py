"""Fits the zero-shot tagger's constants for one embedding model. docs/siglip.md has the method."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tagbridge.evaluation.datasets import Labelled
from tagbridge.evaluation.metrics import marks
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import CellStack, Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.logistic import fit_logistic
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.siglip import ZeroShot, own_words
from tagbridge_models.terms import Term

_WHOLE = ("match", "specificity", "competition")
_CELLS = (*_WHOLE, "commonness", "cell_match", "cell_commonness", "cell_competition")
# These two were chosen by F1 on the training pictures, which the likelihood does not maximise.
_WHOLE_COMMONNESS = {"commonness": -5.0}
_CROWDING = {"crowding": -9.0}
_RIDGE = 1e-4
"""Only keeps a fit on very few pictures finite."""

Features = Mapping[str, ArrayLike]
"""Arrays that broadcast to the shape (pictures, words)."""


@dataclass(frozen=True)
class Sample:
    """Labelled pictures of one data set."""

    entries: Sequence[Labelled]
    pictures: Sequence[Picture]
    is_complete: bool
    """Whether every picture lists every word that it shows."""

    @property
    def words(self) -> list[str]:
        counts = Counter(tag for entry in self.entries for tag in entry.tags)
        return sorted(tag for tag, count in counts.items() if count > 1 or self.is_complete)


def background(samples: Sequence[Sample]) -> Floats:
    """The mean vector and the mean cell. Each set counts the same."""
    means = []
    for sample in samples:
        vectors = [p.embedding for p in sample.pictures if p.embedding is not None]
        cells = CellStack([picture.cells for picture in sample.pictures if picture.cells])
        means.append([np.mean(vectors, axis=0), cells.means.mean(axis=0)])
    return np.asarray(np.mean(means, axis=0), np.float32)


def fit(
    embedder: Embedder, zero_shot: ZeroShot, samples: Mapping[str, Sample], lexicon: Lexicon
) -> dict[str, Any]:
    """A record's `tags`, except `plainness`. `zero_shot` has the field and the background."""
    sets = list(samples.values())
    terms = [[Term(word) for word in sample.words] for sample in sets]
    plain = [
        _features(zero_shot, sample, siglip.embed_terms(embedder, words))
        for sample, words in zip(sets, terms, strict=True)
    ]
    constants: dict[str, Any] = {
        "whole": _regress(sets, plain, _WHOLE, _WHOLE_COMMONNESS),
        "cells": _regress(sets, plain, _CELLS, {}),
    }
    zero_shot = replace(zero_shot, constants={**zero_shot.constants, **constants})

    own = []
    for sample, words in zip(sets, terms, strict=True):
        tagger = siglip.build(embedder, lexicon, words, zero_shot=zero_shot)
        logits = [zero_shot.score(p, tagger.vectors, tagger.words).logits for p in sample.pictures]
        found = own_words.features(tagger.terms, tagger.vectors, zero_shot, lexicon)
        own.append({**found, "logits": np.array(logits)})
    weights = _regress(sets, own, ("uses", "specificity"), {**_CROWDING, "logits": 1.0})
    del weights["logits"]
    return {**constants, "own_words": weights}


def _features(zero_shot: ZeroShot, sample: Sample, texts: Floats) -> Features:
    words = zero_shot.word_features(texts)
    rows = [zero_shot.features(picture, texts, words)[0] for picture in sample.pictures]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _regress(
    samples: Sequence[Sample],
    features: Sequence[Features],
    free: Sequence[str],
    fixed: Mapping[str, float],
) -> dict[str, float]:
    """Each set gets its own intercept. That of the set with complete labels is returned."""
    designs, offsets, truths = [], [], []
    for number, (sample, found) in enumerate(zip(samples, features, strict=True)):
        truth = marks([entry.tags for entry in sample.entries], sample.words)
        columns = [*(found[name] for name in (*fixed, *free)), *np.eye(len(samples))[number]]
        table = np.stack([np.broadcast_to(column, truth.shape).ravel() for column in columns], 1)
        offsets.append(table[:, : len(fixed)] @ np.array(list(fixed.values())))
        designs.append(table[:, len(fixed) :])
        truths.append(truth.ravel())
    fitted = fit_logistic(
        np.vstack(designs),
        np.concatenate(truths),
        offset=np.concatenate(offsets),
        prior_precision=_RIDGE,
    )
    intercept = fitted[len(free) + [sample.is_complete for sample in samples].index(True)]
    return {**_named(free, fitted[: len(free)]), **fixed, **_named(["intercept"], [intercept])}


def _named(names: Sequence[str], values: ArrayLike) -> dict[str, float]:
    return dict(zip(names, np.asarray(values).round(3).tolist(), strict=True))
