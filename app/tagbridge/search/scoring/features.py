"""The features by which a text or an example scores pictures. The fit reads the same ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.baselines import BASELINE_RANK, RANKS, at_rank
from tagbridge.search.query.constants import Features, Linear
from tagbridge.search.query.example_vectors import ExampleVector
from tagbridge.search.query.text_vectors import TextVector
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import CellStack

_USUAL_SHARE = 0.2
_RUNNER_UP = 4
"""A detail's source must beat the picture in this place, so that it may have a few copies."""


def text_and_whole(cosines: Floats, baselines: NDArray[Any], text: TextVector) -> Features:
    return {
        "whole": cosines,
        "whole_by_length": cosines * text.length,
        "best_word": at_rank(baselines, 1),
        "tenth_word": at_rank(baselines, 10),
        "baseline": at_rank(baselines, BASELINE_RANK),
        "commonness": text.commonness,
        "length": text.length,
    }


def baseline_weights(estimate: Linear, text: TextVector) -> Floats:
    """What each of a picture's baselines adds to its estimate, if its cosine adds 1."""
    steps = np.eye(len(RANKS) + 2, dtype=np.float32)
    scores = estimate(text_and_whole(steps[:, 1], steps[:, 2:], text))
    return np.asarray((scores[2:] - scores[0]) / (scores[1] - scores[0]), np.float32)


def text_and_cells(cells: CellStack, text: TextVector) -> Features:
    """One cell can show a word, but seldom all that a sentence says."""
    best = cells.cosines(text.centred).max(axis=1)
    return {"best_cell": best, "best_cell_by_length": best * text.length}


def example_and_whole(cosines: Floats, spread: Floats) -> Features:
    """`usual` is the cosine that a fifth of the pictures reach, for which `spread` stands.

    It is high where they resemble each other, as the scans of one archive do, and low where the
    example is of another kind.
    """
    return {"whole": cosines, "usual": float(np.quantile(spread, 1 - _USUAL_SHARE))}


def example_and_cells(cells: CellStack, example: ExampleVector, usual_detail: float) -> Features:
    """`detail` says how well each cell of the example finds a like cell in the picture."""
    detail = np.mean(
        [cells.matches(one, example.background).mean(axis=1) for one in example.cells], axis=0
    )
    runner_up = np.sort(detail)[-_RUNNER_UP] if len(detail) >= _RUNNER_UP else usual_detail
    subject = cells.cosines(example.subject)
    return {
        "detail": detail,
        "detail_lead": np.maximum(detail - max(runner_up, usual_detail), 0),
        "subject": subject.max(axis=1),
        "subject_overall": subject.mean(axis=1),
    }
