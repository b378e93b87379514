"""A correction to a word's log-odds, learned from yes and no answers about that word alone.

Each word has a Gaussian process with a logistic likelihood, fitted by the Laplace approximation
(Rasmussen and Williams 2006, section 3.4). Its prior mean is zero, so no answer means no change.
The kernel is linear in the picture's direction, so the fit reduces to one vector and one bias.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.logistic import fit_logistic
from tagbridge_models.taggers.learned.anchors import Background
from tagbridge_models.taggers.learned.constants import Constants

_UNKNOWN_WORD = -4.0
"""If a word's confirmed pictures score below this, the zero-shot tagger does not know the word."""
_UNKNOWN_FLOOR = -3.0
"""Such a word starts from at least these log-odds on every picture."""
_ONE_SIDED = 0.05
"""Answers count as one-sided, more and more, as the rarer kind falls below this share."""
_HABIT_WORDS = 6
"""Answers about this many words can show a habit in full."""
_NEWTON_STEPS = 30
_LEAST_CURVATURE = 0.02
"""Damps Newton steps from log-odds that are far off. It does not move the optimum."""


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry an answer."""

    pictures: NDArray[np.intp]
    words: NDArray[np.intp]
    """Numbered from 0, with none left out."""
    yes: NDArray[np.bool_]
    logits: Floats
    """Before any correction."""


@dataclass(frozen=True, eq=False)
class Correction:
    """The arrays have one row for each answered word, except `centre`."""

    centre: Floats
    """The collection's mean embedding."""
    weights: Floats
    biases: Floats
    floors: Floats
    """The log-odds that a word's correction starts from at least."""
    bars: Floats
    """The log-odds from which a word is given."""

    def shifts(self, embedding: Floats, logits: Floats) -> Floats:
        """What to add to one picture's `logits` of the answered words."""
        learned = self.weights @ directions(embedding, self.centre) + self.biases
        return np.asarray(learned + np.maximum(self.floors - logits, 0), np.float32)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"answers.{name}": values for name, values in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Correction":
        return cls(*(arrays[f"answers.{name}"] for name in cls.__dataclass_fields__))


def directions(embeddings: Floats, centre: Floats) -> Floats:
    """Unit vectors from the collection's mean. Unrelated pictures then have a cosine near 0."""
    offsets = embeddings - centre
    return np.asarray(offsets / np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True), 1e-6))


def covariance(rows: Floats, constants: Constants) -> Doubles:
    """The prior covariance of one word's correction between pictures with these directions."""
    return constants.word_variance + constants.look_variance * (rows @ rows.T).astype(np.float64)


def fit_correction(
    answers: Answers,
    embeddings: Floats,
    centre: Floats,
    background: Background,
    constants: Constants,
    *,
    rejection: float = 1.0,
    tick: Callable[[], None] = lambda: None,
) -> tuple[Correction, Floats]:
    """The correction, and each answer's log-odds had that answer been left out."""
    counts = np.bincount(answers.words)
    groups = [np.flatnonzero(answers.words == word) for word in range(len(counts))]
    floors = np.array([_floor(answers.logits[at][answers.yes[at]]) for at in groups], np.float32)
    logits = np.maximum(answers.logits, floors[answers.words])
    yes = answers.yes.sum() / max(len(answers.yes), 1)
    balance = min(1.0, min(yes, 1 - yes) / _ONE_SIDED)
    known = floors[answers.words] < _UNKNOWN_WORD
    habit = (1 - balance) * _habit(answers, known, constants.habit_variance) if balance < 1 else 0

    weights = np.zeros((len(counts), len(centre)), np.float32)
    biases, left_out = np.zeros(len(counts), np.float32), logits.copy()
    for word, at in enumerate(groups):
        rows, said = directions(embeddings[answers.pictures[at]], centre), answers.yes[at]
        anchors = background.anchors(word, rows, logits[at], said, floors[word])
        rows = np.concatenate([rows, anchors.directions])
        weighed = np.where(said, 1.0, max(rejection, 1e-6))
        duals, shifts = laplace(
            covariance(rows, constants),
            np.append(logits[at] + habit * known[at], anchors.logits),
            np.append(said, anchors.targets),
            np.append(weighed, np.full(len(anchors.targets), anchors.weight)),
        )
        weights[word] = constants.look_variance * duals @ rows
        biases[word] = constants.word_variance * duals.sum()
        left_out[at] += shifts[: len(at)]
        tick()
    bars = (constants.answered_bar * balance * counts / (counts + 3)).astype(np.float32)
    return Correction(centre, weights, biases, floors, bars), left_out


def laplace(
    prior: Doubles, offsets: Floats, yes: Floats, counts: Doubles
) -> tuple[Doubles, Doubles]:
    """The duals `a` of the most probable correction `prior @ a`, and its leave-one-out values."""
    shifts = np.zeros(len(yes))
    for _ in range(_NEWTON_STEPS):
        chance = expit(offsets + shifts)
        curvature = counts * np.maximum(chance * (1 - chance), _LEAST_CURVATURE)
        targets = shifts + counts * (yes - chance) / curvature
        inverse = np.linalg.inv(prior + np.diag(1 / curvature))
        duals = inverse @ targets
        step = prior @ duals - shifts
        longest = np.abs(step).max()
        shifts += step * min(1, 2 / max(longest, 1e-9))
        if longest < 0.01:
            break
    return duals, targets - duals / np.diag(inverse)


def _floor(confirmed: Floats) -> float:
    unknown = len(confirmed) and np.median(confirmed) < _UNKNOWN_WORD
    return _UNKNOWN_FLOOR if unknown else -1e4


def _habit(answers: Answers, counted: NDArray[np.bool_], variance: float) -> float:
    """The log-odds by which a reviewer who only confirms, or only rejects, shifts all answers.

    It explains those answers and is never applied to a picture. Otherwise rejecting only the
    wrong tags would teach that every tag is wrong.
    """
    # Answers about one or two words tell about those words, and little about the reviewer.
    words = len(np.unique(answers.words[counted]))
    variance *= min(1, max(words - 1, 0) / (_HABIT_WORDS - 1)) ** 3
    if variance <= 0:
        return 0.0
    (habit,) = fit_logistic(
        np.ones((counted.sum(), 1)),
        answers.yes[counted],
        offset=answers.logits[counted],
        prior_precision=1 / variance,
    )
    return float(habit)
