"""Calibrated zero-shot scores for any text, whatever vocabulary it belongs to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.record import ModelRecord, default_record, shipped_record
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.taggers.base import Progress, ignore_progress
from tagbridge_models.taggers.siglip.vocabulary import (
    TextEmbedder,
    default_vocabulary,
    embed_terms,
    prompt,
)

_SHARPNESS = 100.0
"""Of the soft maximum over the field; about SigLIP's own logit scale."""
_IMAGES_AT_ONCE = 1024


class Weights(NamedTuple):
    """The coefficients of the log-odds. docs/siglip.md defines each feature."""

    match: float
    commonness: float
    specificity: float
    competition: float
    intercept: float


class WordFeatures(NamedTuple):
    """The features that depend on the text alone, each of shape (texts,)."""

    commonness: Floats
    specificity: Floats


@dataclass(frozen=True, eq=False)
class ZeroShot:
    """Scores a text against an image, relative to a broad field of other concepts."""

    embedding_model: str
    field: Floats
    """The default vocabulary's unit vectors, in its order."""
    background: Floats
    """The mean vector of varied images, or zeros where none is known for the model."""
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
        if record and record.vocabulary:
            return cls._of(record, record.vocabulary.vectors)
        if "field" not in arrays:
            raise ModelUnavailableError(
                f"The tagger lacks the vectors of the model {embedding_model}. Build it again."
            )
        field = arrays["field"].astype(np.float32)
        background = arrays.get("background", np.zeros_like(field[0]))
        own = arrays.get("constants")
        constants = default_record().tags if own is None else json.loads(own.item())
        return cls(embedding_model, field, background, constants)

    @classmethod
    def _of(cls, record: ModelRecord, field: Floats) -> "ZeroShot":
        background = np.zeros_like(field[0]) if record.background is None else record.background
        return cls(record.identity, field, background, record.tags)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """What a model file must hold for `from_arrays`: nothing for a built-in model."""
        if shipped_record(self.embedding_model):
            return {}
        return {
            "field": self.field.astype(np.float16),
            "background": self.background,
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
        return WordFeatures(offsets @ self.background / specificity, specificity)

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
        """The log-odds that each text is a right tag for each image, of shape (images, texts)."""
        words = self.word_features(texts)
        context = self.context(images) if context is None else context
        return total(self.parts(self.matches(images, images @ texts.T, words), words, context))

    def confidence(self, images: Floats, texts: Floats, context: Floats | None = None) -> Floats:
        return np.asarray(expit(self.logits(images, texts, context)), np.float32)


def competition(cosines: Floats) -> Floats:
    """By how much the soft maximum of each row of field cosines exceeds the row's mean."""
    best = cosines.max(axis=-1, keepdims=True)
    mass = np.exp(_SHARPNESS * (cosines - best)).sum(axis=-1, keepdims=True)
    return np.asarray(best + np.log(mass) / _SHARPNESS - cosines.mean(axis=-1, keepdims=True))


def total(parts: Mapping[str, Floats]) -> Floats:
    first, *others = parts.values()
    return sum(others, start=first)
