"""Evaluation metrics. `truth` and `given` are boolean arrays of shape (images, words)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Doubles

Marks: TypeAlias = NDArray[np.bool_]

_CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class PerWord:
    """A word that is never given has precision 0."""

    precision: Doubles
    recall: Doubles
    f1: Doubles

    @classmethod
    def of(cls, truth: Marks, given: Marks) -> "PerWord":
        right = (truth & given).sum(axis=0)
        precision, recall = _ratio(right, given.sum(axis=0)), _ratio(right, truth.sum(axis=0))
        return cls(precision, recall, _harmonic(precision, recall))

    def summary(self) -> dict[str, float]:
        precision, recall = self.precision.mean(), self.recall.mean()
        return {
            "words": len(self.recall),
            "recalled": int(np.count_nonzero(self.recall)),
            "precision": float(precision),
            "recall": float(recall),
            "mean_f1": float(self.f1.mean()),
            "f1_of_means": float(_harmonic(precision, recall)),
        }


def marks(tag_lists: Sequence[Collection[str]], words: Sequence[str]) -> Marks:
    rows = [[word in tags for word in words] for tags in map(set, tag_lists)]
    return np.array(rows, bool).reshape(len(tag_lists), len(words))


def per_image(
    truth: Sequence[Collection[str]], given: Sequence[Collection[str]]
) -> dict[str, float]:
    """Each image's precision and recall, averaged over the images."""
    right = np.array([len(set(a) & set(b)) for a, b in zip(truth, given, strict=True)])
    counts = np.array([len(tags) for tags in given])
    return {
        "tags_an_image": float(counts.mean()),
        "precision": float(_ratio(right, counts).mean()),
        "recall": float(_ratio(right, np.array([len(tags) for tags in truth])).mean()),
    }


def precision_and_recall(truth: Marks, scores: NDArray[Any]) -> tuple[Doubles, Doubles]:
    """For one word, at each distinct score from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(scores[order][1:] != scores[order][:-1]), len(order) - 1)
    right = np.cumsum(truth[order])[ends]
    return right / (ends + 1), _ratio(right, truth.sum())


def average_precision(truth: Marks, scores: NDArray[Any]) -> float:
    precision, recall = precision_and_recall(truth, scores)
    return float(precision @ np.diff(recall, prepend=0))


def mean_curve(truth: Marks, scores: NDArray[Any], recalls: Doubles) -> Doubles:
    """The best precision at each recall or more, averaged over the words."""
    curves = []
    for column in range(truth.shape[1]):
        precision, recall = precision_and_recall(truth[:, column], scores[:, column])
        best = np.maximum.accumulate(precision[::-1])[::-1]
        curves.append(best[np.searchsorted(recall, recalls)])
    return np.asarray(np.mean(curves, axis=0))


def reliability(confidences: Doubles, right: Marks) -> tuple[Doubles, Doubles, float]:
    """Mean confidence and accuracy in each of ten bins that has tags, and the calibration error."""
    bins = np.minimum((confidences * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    said = np.bincount(bins, confidences)[used] / counts[used]
    found = np.bincount(bins, right)[used] / counts[used]
    return said, found, float(np.abs(said - found) @ counts[used] / max(len(bins), 1))


def by_rank(hits: Marks, relevant: NDArray[Any]) -> tuple[Doubles, Doubles]:
    """Mean precision and recall at each rank, from (queries, ranks) and each query's total."""
    right = np.cumsum(hits, axis=1)
    precision = right / np.arange(1, hits.shape[1] + 1)
    return precision.mean(axis=0), _ratio(right, relevant[:, None]).mean(axis=0)


def places(scores: NDArray[Any], truth: NDArray[np.intp]) -> NDArray[np.intp]:
    """The rank of each row's true column, from 1. A truth of -1 ranks after every column."""
    order = np.argsort(-scores, axis=1, kind="stable")
    found = np.argmax(order == truth[:, None], axis=1) + 1
    return np.where(truth < 0, np.iinfo(np.intp).max, found)


def _ratio(part: Any, whole: Any) -> Doubles:
    return np.asarray(part / np.where(whole > 0, whole, 1), np.float64)


def _harmonic(a: Any, b: Any) -> Doubles:
    return _ratio(2 * a * b, a + b)
