"""From a random sample of judged tags to a confidence bar with a known precision.

Bars are tested from high to low with exact binomial bounds, and testing stops at the first
failure. In such a fixed sequence the risk of passing any bad bar is that of a single test. The
bars and their order follow from the confidences alone, never from the answers.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from tagbridge_models.arrays import Doubles

RISK = 0.05
_TEST_RISK = 0.03
"""For a sample with errors. The margin is for people who look again after more answers."""
_FIRST_SHARE = 0.2
"""The first test covers about this share of the sample. With less, one wrong tag would end it."""
_MOST_FIRST_ERRORS = 8
_GROWTH = (1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3, 4, 6, 10)


@dataclass(frozen=True)
class Precision:
    estimate: float
    low: float
    """Clopper and Pearson's one-sided bound, with 95% assurance."""

    @classmethod
    def of(cls, right: NDArray[np.bool_]) -> "Precision":
        good, count = int(right.sum()), len(right)
        return cls(
            good / count,
            float(scipy.special.betaincinv(good, count - good + 1, RISK)) if good else 0.0,
        )


def lowest_bar(confidences: Doubles, right: NDArray[np.bool_], precision: float) -> float | None:
    """The lowest confidence from which tags are shown to reach `precision`, if there is one."""
    falling, bar = np.sort(confidences)[::-1], None
    if not (steps := _steps(len(falling), precision)):
        return None
    first = min(max(bisect_right(steps, _FIRST_SHARE * len(falling)) - 1, 0), _MOST_FIRST_ERRORS)
    # A test between two steps would allow no more errors than the one before, among more tags.
    for size in (*steps[first:], len(falling)):
        above = right[confidences >= falling[size - 1]]
        if np.count_nonzero(~above) >= bisect_right(steps, len(above)):
            break
        bar = float(falling[size - 1])
    return bar


def answers_needed(confidences: Doubles, right: NDArray[np.bool_], precision: float) -> int:
    """A guess at how many more answers would show a bar, if they go like those so far.

    If none would, the guess is to double the sample, which lets a higher bar be tested.
    """
    count, fewest = len(right), fewest_answers(precision)
    ordered = right[np.argsort(-confidences, kind="stable")]
    if ordered.all():
        return max(fewest - count, 1)
    for growth in _GROWTH:
        size = max(int(np.ceil(count * growth)), fewest)
        stretched = ordered[np.arange(size) * count // size]
        if lowest_bar(-np.arange(size, dtype=np.float64), stretched, precision) is not None:
            return size - count
    return max(count, fewest)


def fewest_answers(precision: float) -> int:
    """The size of the smallest sample that can show `precision`: one with no wrong tag."""
    return int(np.ceil(np.log(RISK) / np.log(precision)))


def _steps(count: int, precision: float) -> list[int]:
    """The fewest tags among which 0, 1, 2 and so on may be wrong, as far as `count`."""
    sizes, steps = np.arange(fewest_answers(precision), count + 1), []
    while len(sizes):
        steps.append(int(sizes[0]))
        sizes = sizes[1:][scipy.special.bdtr(len(steps), sizes[1:], 1 - precision) <= _TEST_RISK]
    return steps
