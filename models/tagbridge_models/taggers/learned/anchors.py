"""Unjudged pictures that keep a word from spreading, where people only chose its examples.

Five pictures tagged "Rex" fit two readings: that such dogs are Rex, and that everything is. The
zero-shot score settles that for a word that it knows. For other words, the collection must.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tagbridge_models.arrays import Floats

_SEEN = 2.0
"""If a word's examples lead the usual picture by these log-odds, it needs no anchors."""
_FEWEST_EXAMPLES = 3
_LEAST_LIKENESS, _USUAL_LIKENESS = 0.15, 0.4
_SAME_PICTURE = 0.999


class Anchors(NamedTuple):
    """Made-up answers about one word."""

    directions: Floats
    logits: Floats
    targets: Floats
    """The confidences to keep."""
    weight: float


@dataclass(frozen=True, eq=False)
class Background:
    """Random pictures of the collection."""

    directions: Floats
    logits: Floats
    """Before any correction, of shape (pictures, answered words)."""
    is_new: NDArray[np.bool_]
    """For each answered word, whether no picture would get it without the answers."""

    def anchors(
        self, word: int, rows: Floats, logits: Floats, yes: NDArray[np.bool_], floor: float
    ) -> Anchors:
        """`rows`, `logits` and `yes` are the directions, log-odds and answers of the word."""
        before = self.logits[:, word]
        raised = np.maximum(before, np.float32(floor))
        weight = self._weight(word, logits, yes, raised, floor) if len(before) else 0
        chosen = self._unlike(rows, yes) if weight else np.zeros(len(before), np.bool_)
        targets = np.zeros_like(before) if self.is_new[word] else expit(before)
        return Anchors(self.directions[chosen], raised[chosen], targets[chosen], weight)

    def _weight(
        self, word: int, logits: Floats, yes: NDArray[np.bool_], usual: Floats, floor: float
    ) -> float:
        confirmed, rejected = int(yes.sum()), int((~yes).sum())
        if not confirmed or np.median(logits[yes]) - np.median(usual) >= _SEEN:
            return 0
        if self.is_new[word] or np.median(logits[yes]) <= floor:
            return 1
        # Answers of both kinds come from the review queue, and tell how common the word is.
        return max(0, 1 - 2 * rejected / confirmed) if confirmed >= _FEWEST_EXAMPLES else 0

    def _unlike(self, rows: Floats, yes: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The unanswered pictures that are under half as like the examples as those are."""
        count, total = int(yes.sum()), rows[yes].sum(axis=0)
        mutual = (total @ total - count) / (count**2 - count) if count > 1 else _USUAL_LIKENESS
        unlike = self.directions @ total / count < max(mutual / 2, _LEAST_LIKENESS)
        return np.asarray(unlike & ((self.directions @ rows.T).max(axis=1) < _SAME_PICTURE))
