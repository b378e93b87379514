"""Chooses the questions whose answers would teach `learned` the most.

An answer about one picture also lowers the doubt about its word on other pictures, most on those
that look alike. A question's worth is the variance that it removes from the word's correction,
summed over the pictures where the word is in doubt (Cohn, Ghahramani and Jordan 1996).
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.learned.answers import covariance, directions
from tagbridge_models.taggers.learned.constants import Constants

CANDIDATES = 12
"""How many of a picture's best words to consider, whether or not they became its tags."""
_LEAST_CONFIDENCE = 0.02
_LEAST_DOUBT = 1e-3
_ANSWERED_DOUBT = 0.05
"""For an answered word that is no longer among the picture's best."""


def best_first(
    embeddings: Floats,
    confidences: Sequence[Mapping[str, float]],
    answered: Sequence[Collection[str]],
    constants: Constants | None = None,
) -> Iterator[tuple[int, str]]:
    """The open questions, as a picture's number and a word. Each argument has a row a picture.

    Each choice allows for the answers to those before it, so the questions vary.
    """
    rows = directions(embeddings, embeddings.mean(axis=0))
    doubts: dict[str, dict[int, float]] = defaultdict(dict)
    for picture, words in enumerate(confidences):
        for word, confidence in words.items():
            if confidence >= _LEAST_CONFIDENCE:
                doubts[word][picture] = max(confidence * (1 - confidence), _LEAST_DOUBT)
    for picture, judged in enumerate(answered):
        for word in doubts.keys() & judged:
            doubts[word].setdefault(picture, _ANSWERED_DOUBT)

    def about(word: str) -> Iterator[tuple[float, int, str]]:
        pictures, doubt = list(doubts[word]), np.array(list(doubts[word].values()))
        done = np.array([word in answered[picture] for picture in pictures])
        spread = covariance(rows[pictures], constants or Constants())
        if done.any():
            observed = spread[done][:, done] + np.diag(1 / doubt[done])
            spread -= spread[:, done] @ np.linalg.solve(observed, spread[done])
        while not done.all():
            variances = np.diag(spread) + 1 / doubt
            worth = np.where(done, -1, doubt @ spread**2 / variances)
            best = int(worth.argmax())
            yield -float(worth[best]), pictures[best], word
            done[best] = True
            spread -= np.outer(spread[best], spread[best]) / variances[best]

    return ((picture, word) for _, picture, word in heapq.merge(*map(about, doubts)))
