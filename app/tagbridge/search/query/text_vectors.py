"""A query text's embedding, with the features of it that the cut-off needs."""

import math
from dataclasses import dataclass

import numpy as np

from tagbridge.search.query.constants import TextConstants
from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import STOP_WORDS, Lexicon
from tagbridge_models.taggers.siglip.scoring import ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import default_vocabulary

_NEIGHBOURS = 30
_LONG_TEXT = 8
_LONGEST_TRANSLATED = 4


@dataclass(frozen=True, eq=False)
class TextVector:
    """A text's embedding, and how it lies among those of the default vocabulary."""

    vector: Floats
    centred: Floats
    """The vector less the vocabulary's mean, which all texts share."""
    length: float
    """The logarithm of its number of words."""
    nearest_word: float
    """The cosine of `centred` with the closest default word."""
    nearest_words: float
    """The same, averaged over the closest few dozen."""
    commonness: float
    """How much better than the vocabulary's mean it fits an average picture."""
    nonsense: float
    """From 0 for a word of any language to 1 for a meaningless string."""
    translation: str | None = None
    """For a short foreign text, the default word that it means."""


def describe(
    text: str, vector: Floats, zero_shot: ZeroShot, constants: TextConstants, lexicon: Lexicon
) -> TextVector:
    """A short foreign text is moved most of the way to the default word that translates it."""
    nonsense, translation = 0.0, None
    cosines = word_cosines(vector, zero_shot)
    if _is_foreign(text, lexicon):
        # A model without a record borrows constants, and may have another dimension.
        if len(constants.nonsense) == len(vector):
            share = (vector - zero_shot.centre) @ constants.nonsense
            nonsense = float(np.interp(share, [0.45, 0.75], [0, 1]))
        if len(text.split()) <= _LONGEST_TRANSLATED and cosines.max() >= constants.translation:
            translation = default_vocabulary()[cosines.argmax()].tag
            vector = vector + 2 * zero_shot.field[cosines.argmax()]
            vector /= np.linalg.norm(vector)
            cosines = word_cosines(vector, zero_shot)
    closest = np.partition(cosines, -_NEIGHBOURS)[-_NEIGHBOURS:]
    centred = vector - zero_shot.centre
    return TextVector(
        vector,
        centred,
        length=math.log(np.clip(len(text.split()), 1, _LONG_TEXT)),
        nearest_word=float(closest.max()),
        nearest_words=float(closest.mean()),
        commonness=float(centred @ zero_shot.background),
        nonsense=nonsense,
        translation=translation,
    )


def word_cosines(vector: Floats, zero_shot: ZeroShot) -> Floats:
    """With each default word, measured from the vocabulary's mean."""
    centred = vector - zero_shot.centre
    distance = max(float(np.linalg.norm(centred)), 1e-6)
    products = zero_shot.field @ centred - zero_shot.centre @ centred
    return np.asarray(products / (zero_shot.distances * distance))


def _is_foreign(text: str, lexicon: Lexicon) -> bool:
    """Whether some word of it is not English."""
    words = [word for word in lexicon.phrases(text) if word not in STOP_WORDS]
    return not words or any(lexicon.noun_share(word) is None for word in words)
