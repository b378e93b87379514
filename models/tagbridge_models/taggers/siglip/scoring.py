"""Calibrated zero-shot scores for any text, whatever vocabulary it belongs to."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Box, Cells
from tagbridge_models.embedding.boxes import box_around
from tagbridge_models.embedding.record import ModelRecord, default_record, shipped_record
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.taggers.base import Picture, Progress, ignore_progress
from tagbridge_models.taggers.siglip.vocabulary import (
    TextEmbedder,
    default_vocabulary,
    embed_terms,
    prompt,
)

_SHARPNESS = 100.0
"""Of the soft maximum over the field; about SigLIP's own logit scale."""
_IMAGES_AT_ONCE = 1024
_BEST_CELLS = 12
"""A word's match in the cells is the mean of its best one in this many."""
_CONTEXT_STEP = 5
"""Every fifth cell is enough to measure the competition in cells."""
_PART_OF = {
    **dict.fromkeys(("commonness", "cell_commonness", "specificity", "intercept"), "word"),
    "cell_competition": "competition",
}
"""The part of an explanation that a feature counts in, where that is not its own name."""


class Weights(NamedTuple):
    """The coefficients of the log-odds without cells. docs/siglip.md defines each feature."""

    match: float
    commonness: float
    specificity: float
    competition: float
    intercept: float


class WordFeatures(NamedTuple):
    """The features that depend on the text alone, each of shape (texts,)."""

    commonness: Floats
    specificity: Floats
    cell_commonness: Floats


@dataclass(frozen=True, eq=False)
class WordScores:
    """How one picture scores on a list of words."""

    parts: Mapping[str, Floats]
    """The summands of the log-odds, each of shape (words,)."""
    whole_matches: Floats
    cell_matches: Floats | None
    """Of shape (words, cells)."""
    cells: Cells | None
    describes_whole: Callable[[int], bool] = lambda word: False

    @cached_property
    def logits(self) -> Floats:
        return total(self.parts)

    def box(self, word: int) -> Box | None:
        """Where the word is. None without cells, and for a word such as "kitchen" or "winter"."""
        if self.cells is None or self.cell_matches is None or self.describes_whole(word):
            return None
        return box_around(self.cell_matches[word], self.cells.plain)


@dataclass(frozen=True, eq=False)
class ZeroShot:
    """Scores a text against an image, relative to a broad field of other concepts."""

    embedding_model: str
    field: Floats
    """The default vocabulary's unit vectors, in its order."""
    background: Floats
    """The mean vector of varied images, or zeros if the model has no record."""
    cell_background: Floats
    """Their mean cell, or zeros."""
    constants: Mapping[str, Any]
    """The section `tags` of the model's record."""

    @classmethod
    def for_model(cls, embedder: TextEmbedder, progress: Progress = ignore_progress) -> "ZeroShot":
        """A model without a record first embeds the default vocabulary, which takes minutes."""
        record = embedder.record
        texts = tuple(prompt(term.tag, term.description) for term in default_vocabulary())
        if record.vocabulary and record.vocabulary.texts == texts:
            field = record.vocabulary.vectors
        else:
            # Rounded as in a file, so that a restart changes no score.
            field = embed_terms(embedder, default_vocabulary(), progress)
            field = field.astype(np.float16).astype(np.float32)
        return cls._of(record, field)

    @classmethod
    def from_arrays(cls, embedding_model: str, arrays: Mapping[str, NDArray[Any]]) -> "ZeroShot":
        record = shipped_record(embedding_model)
        if record and record.vocabulary and "constants" not in arrays:
            return cls._of(record, record.vocabulary.vectors)
        if "field" not in arrays:
            raise ModelUnavailableError(
                f"The tagger lacks the vectors of the model {embedding_model}. Build it again."
            )
        field = arrays["field"].astype(np.float32)
        if "constants" not in arrays:
            return cls._of(replace(default_record(), identity=embedding_model, folder=None), field)
        whole, cell = arrays["background"]
        return cls(embedding_model, field, whole, cell, json.loads(arrays["constants"].item()))

    @classmethod
    def _of(cls, record: ModelRecord, field: Floats) -> "ZeroShot":
        whole, cell = np.zeros_like(field[:2]) if record.background is None else record.background
        return cls(record.identity, field, whole, cell, record.tags)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """What a model file must hold for `from_arrays`: nothing for a built-in record."""
        if (record := shipped_record(self.embedding_model)) and record.tags == self.constants:
            return {}
        return {
            "field": self.field.astype(np.float16),
            "background": np.array([self.background, self.cell_background]),
            "constants": np.array(json.dumps(self.constants)),
        }

    @cached_property
    def weights(self) -> Weights:
        return Weights(**self.constants["whole"])

    @cached_property
    def centre(self) -> Floats:
        """What all texts share. It says nothing of any one of them."""
        return np.asarray(self.field.mean(axis=0), np.float32)

    @cached_property
    def distances(self) -> Floats:
        """Of each word of the field from the centre."""
        return np.asarray(np.linalg.norm(self.field - self.centre, axis=1), np.float32)

    def word_features(self, texts: Floats) -> WordFeatures:
        offsets = texts - self.centre
        specificity = np.maximum(np.linalg.norm(offsets, axis=1), np.float32(1e-6))
        whole, cell = (
            offsets @ mean / specificity for mean in (self.background, self.cell_background)
        )
        return WordFeatures(whole, specificity, cell)

    def score(self, picture: Picture, texts: Floats, words: WordFeatures) -> WordScores:
        """One picture's log-odds and boxes for `texts`, whose `word_features` are `words`.

        A picture without cells, or a model without a record, is scored by the whole vector alone.
        """
        features, cell_matches = self.features(picture, texts, words)
        uses_cells = cell_matches is not None and self.cell_background.any()
        parts: dict[str, Floats] = {}
        for name, weight in self.constants["cells" if uses_cells else "whole"].items():
            part = _PART_OF.get(name, name)
            parts[part] = (
                parts.get(part, np.zeros(len(texts), np.float32)) + weight * features[name]
            )
        return WordScores(parts, features["match"], cell_matches, picture.cells)

    def features(
        self, picture: Picture, texts: Floats, words: WordFeatures
    ) -> tuple[dict[str, Floats], Floats | None]:
        """The features that docs/siglip.md defines, and each cell's match: (texts, cells)."""
        if picture.embedding is None:
            raise ValueError("This tagger needs a picture's embedding.")
        vectors = picture.embedding[None]
        if picture.cells:
            vectors = np.vstack([vectors, picture.cells.vectors()])
        # The centre is subtracted because it would multiply the rounding noise of the cells.
        shared = vectors @ self.centre
        offsets = texts @ vectors.T - shared
        sampled = slice(None, None, _CONTEXT_STEP)
        # For the default vocabulary, the texts are the field.
        in_field = offsets[:, sampled] if texts is self.field else self.field @ vectors[sampled].T
        rivals = competition(in_field.T)[:, 0]
        matches = np.asarray(offsets / words.specificity[:, None], np.float32)
        features = {
            "match": matches[:, 0],
            **words._asdict(),
            "competition": rivals[:1],
            "intercept": np.ones(1, np.float32),
        }
        if not picture.cells:
            return features, None
        best = np.sort(matches[:, 1:])[:, -max(1, len(vectors) // _BEST_CELLS) :]
        features["cell_match"] = best.mean(axis=1)
        features["cell_competition"] = rivals[min(1, len(rivals) - 1) :].mean(keepdims=True)
        return features, matches[:, 1:]

    def matches(self, images: Floats, cosines: Floats, words: WordFeatures) -> Floats:
        """Each image's cosine to the direction from the centre to each text.

        `cosines` is `images @ texts.T`.
        """
        return np.asarray((cosines - (images @ self.centre)[:, None]) / words.specificity)

    def context(self, images: Floats) -> Floats:
        """How well the field's best concepts fit each image, of shape (images, 1)."""
        result = np.empty((len(images), 1), np.float32)
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            rows = slice(start, start + _IMAGES_AT_ONCE)
            result[rows] = competition(images[rows] @ self.field.T)
        return result

    def parts(self, matches: Floats, words: WordFeatures, context: Floats) -> dict[str, Floats]:
        """The summands of the log-odds, which broadcast to the shape of `matches`."""
        weights = self.weights
        word = weights.commonness * words.commonness + weights.specificity * words.specificity
        return {
            "match": weights.match * matches,
            "word": word + weights.intercept,
            "competition": weights.competition * context,
        }

    def logits(self, images: Floats, texts: Floats, context: Floats | None = None) -> Floats:
        """Log-odds from whole vectors alone, of shape (images, texts)."""
        words = self.word_features(texts)
        context = self.context(images) if context is None else context
        return total(self.parts(self.matches(images, images @ texts.T, words), words, context))


def competition(cosines: Floats) -> Floats:
    """By how much the soft maximum of each row of field cosines exceeds the row's mean."""
    # Reducing the rows of a transposed array is several times as slow.
    cosines = np.ascontiguousarray(cosines)
    best = cosines.max(axis=-1, keepdims=True)
    mass = np.exp(_SHARPNESS * (cosines - best)).sum(axis=-1, keepdims=True)
    return np.asarray(best + np.log(mass) / _SHARPNESS - cosines.mean(axis=-1, keepdims=True))


def total(parts: Mapping[str, Floats]) -> Floats:
    first, *others = parts.values()
    return sum(others, start=first)
