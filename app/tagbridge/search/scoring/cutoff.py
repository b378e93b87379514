"""Whether a collection shows a text at all.

Some picture always fits best. A logistic model decides whether it fits well enough, from the best
scores and from features of the text.
scripts/fit_cutoff.py fits `WEIGHTS` and `BARS` for the default embedding model.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.baselines import BASELINE_RANK, at_rank
from tagbridge.search.query.text_vectors import TextVector
from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import Lexicon

_PEAK = 3
_RIVALS = 0.6


class Features(NamedTuple):
    best: float
    """The best image's cosine, less a share of its tenth best default word's."""
    lead: float
    """How far that lies above the mean of the best three."""
    lead_by_length: float
    """One good image is often chance for a word, and seldom for a sentence."""
    over_rivals: float
    """By how much the text beats the best default word, on the three images where it does best."""
    baseline: float
    """How well any word fits the three best images."""
    length: float
    nearest_word: float
    nearest_words: float
    commonness: float
    unknown: float
    """No word of it is English or the collection's. The rest tell foreign words from nonsense."""
    unknown_not_ascii: float
    unknown_nearest_word: float
    unknown_commonness: float


WEIGHTS = Features(
    best=113.18,
    lead=-90.52,
    lead_by_length=89.78,
    over_rivals=48.21,
    baseline=-20.35,
    length=-1.5,
    nearest_word=-6.19,
    nearest_words=11.47,
    commonness=36.03,
    unknown=-9.53,
    unknown_not_ascii=2.24,
    unknown_nearest_word=10.54,
    unknown_commonness=-149.19,
)
BARS = {3: -9.61, 30: -5.25, 100: -3.34, 500: -1.2, 4500: 1.94, 20000: 4.07}
"""By number of images. Chance scores rise with it."""


def is_unknown(text: str, lexicon: Lexicon) -> bool:
    return all(lexicon.noun_share(word) is None for word in lexicon.phrases(text))


def features(cosines: Floats, stored: NDArray[Any], text: TextVector) -> Features:
    """From the cosines and baselines of the images that are closest to the text: at least one."""
    scores, baselines = cosines - _RIVALS * at_rank(stored, 10), at_rank(stored, BASELINE_RANK)
    best = float(scores.max())
    lead, unknown = best - peak(scores), text.is_unknown
    return Features(
        best,
        lead,
        lead * text.length,
        over_rivals=peak(cosines - at_rank(stored, 1)),
        baseline=float(baselines[_best_few(cosines - baselines)].mean()),
        length=text.length,
        nearest_word=text.nearest_word,
        nearest_words=text.nearest_words,
        commonness=text.commonness,
        unknown=unknown,
        unknown_not_ascii=unknown and not text.is_ascii,
        unknown_nearest_word=unknown * text.nearest_word,
        unknown_commonness=unknown * text.commonness,
    )


def is_present(found: Features, images: int) -> bool:
    bar = np.interp(math.log(max(images, 1)), np.log(list(BARS)), list(BARS.values()))
    return bool(np.dot(found, WEIGHTS) >= bar)


def peak(values: Floats) -> float:
    """The mean of the best few: one image scores high by chance more often than three do."""
    return float(values[_best_few(values)].mean()) if len(values) else -math.inf


def _best_few(values: Floats) -> NDArray[np.intp]:
    return np.argpartition(values, -min(_PEAK, len(values)))[-_PEAK:]
