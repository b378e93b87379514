"""A query text's embedding, with the measures of it that the cut-off needs."""

import math
from dataclasses import dataclass

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.siglip.scoring import ZeroShot

_NEIGHBOURS = 30
_LONG_TEXT = 8


@dataclass(frozen=True, eq=False)
class TextVector:
    """A text's embedding, and how it lies among those of the default vocabulary."""

    vector: Floats
    length: float
    """The logarithm of its number of words."""
    is_ascii: bool
    nearest_word: float
    """Its cosine with the closest default word, after subtracting the vocabulary's mean."""
    nearest_words: float
    """The same, averaged over the closest few dozen."""
    commonness: float
    """How much better than the vocabulary's mean it fits an average picture."""
    is_unknown: bool = False
    """No word of it is English or one of the collection's tags: it is foreign, or nonsense."""


def describe(text: str, vector: Floats, zero_shot: ZeroShot) -> TextVector:
    vocabulary, centre = zero_shot.field, zero_shot.centre
    offset = vector - centre
    distance = max(float(np.linalg.norm(offset)), 1e-6)
    cosines = (vocabulary @ offset - centre @ offset) / (zero_shot.distances * distance)
    closest = np.partition(cosines, -_NEIGHBOURS)[-_NEIGHBOURS:]
    return TextVector(
        vector,
        length=math.log(np.clip(len(text.split()), 1, _LONG_TEXT)),
        is_ascii=text.isascii(),
        nearest_word=float(closest.max()),
        nearest_words=float(closest.mean()),
        commonness=float(offset @ zero_shot.background),
    )
