"""The features by which the cut-off decides what matches a text.

Some picture always fits best. So one linear model decides whether the collection shows the text at
all, and a second one sets the lowest score that matches.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.baselines import BASELINE_RANK, at_rank
from tagbridge.search.query.constants import Features, Linear
from tagbridge.search.query.text_vectors import TextVector
from tagbridge_models.arrays import Floats

_PEAK = 3
_PARTS, _SMALLEST_PART = (4, 16, 64), 100


def is_shown(
    presence: Linear,
    scores: Floats,
    cosines: Floats,
    baselines: NDArray[Any],
    text: TextVector,
    population: int,
) -> bool:
    """Whether the collection shows the text, or a random part of it would.

    The threshold rises with a collection's size. A broad word such as "water" fits very many
    pictures and none of them outstandingly, so only a smaller collection would pass it.
    """
    order = np.argsort(-scores, kind="stable")
    parts = [part for part in _PARTS if min(population // _SMALLEST_PART, len(order)) >= part]
    for part in (1, *parts):
        rows = order[part // 2 :: part]
        found = of_pictures(scores[rows], cosines[rows], baselines[rows], text, population // part)
        if presence(found) >= 0:
            return True
    return False


def of_pictures(
    scores: Floats, cosines: Floats, baselines: NDArray[Any], text: TextVector, population: int
) -> Features:
    """From the scores, whole cosines and baselines of the best pictures: at least one."""
    best = np.argsort(-scores, kind="stable")[:_PEAK]
    # One picture scores high by chance more often than three do.
    peak = float(scores[best].mean())
    lead = float(scores[best[0]]) - peak
    return {
        "peak": peak,
        "lead": lead,
        # One good picture is often chance for a word, and seldom for a sentence.
        "lead_by_length": lead * text.length,
        "over_best_word": float((cosines - at_rank(baselines, 1)).max()),
        "baseline": float(at_rank(baselines[best], BASELINE_RANK).mean()),
        **_of_text(text, population),
    }


def of_documents(
    cosines: Floats, baselines: NDArray[Any], text: TextVector, population: int
) -> Features:
    return {"margin": cosines - at_rank(baselines, BASELINE_RANK), **_of_text(text, population)}


def _of_text(text: TextVector, population: int) -> dict[str, float]:
    return {
        "length": text.length,
        "nearest_word": text.nearest_word,
        "nearest_words": text.nearest_words,
        "commonness": text.commonness,
        "nonsense": text.nonsense,
        # The best chance scores rise with the number of items.
        "size": math.log(max(population, 1)),
    }
