"""Chooses a tag's sense by the other tags of the same picture: a crane among bulldozers.

Each sense of a tag gets the score `prior + weight * sqrt(support + noise)`. Its support is the
sum of its dot products with the other tags' vectors (see `relatedness`).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon.collectives import PERSON
from tagbridge_models.lexicon.lexicon import Lexicon
from tagbridge_models.terms import Term
from tagbridge_models.vision.compiled import kernel

Numbers = NDArray[np.intp]

_MOST_SENSES = 6
_ABSTRACT = 1.0
"""A sense this hard to picture, such as a shape, never replaces the default vocabulary's."""
_ALIKE = 0.1
"""Two senses whose dot product is above this are not told apart."""
_NOISE = 0.01
"""About the dot product of unrelated senses. It keeps the root from magnifying those."""
_CACHED_WORDS = 2**15


@dataclass(frozen=True)
class Weights:
    """On the scale of `Meaning.plausibility`. scripts/fit_senses.py fits the defaults."""

    support: float = 6.0
    margin: float = 3.0
    """The lead of a sense that the default vocabulary gives without a description."""
    described_margin: float = 0.5
    """The same with a description, which marks the word as ambiguous."""
    guessed_margin: float = 0.5
    """The lead of the usual sense of a word outside the default vocabulary."""
    role: float = 1.5
    """The handicap of a role in one field, such as the pitcher in baseball."""
    subject: float = 0.1
    """The support between two senses that the default vocabulary lists under one heading."""
    listed: float = 0.5
    """How much of its lag in plausibility a sense keeps if the default vocabulary has it too."""


@dataclass(frozen=True)
class _Word:
    senses: tuple[str | None, ...]
    """The usual one first."""
    priors: Floats
    lengths: Numbers
    features: Numbers
    values: Floats
    """One sparse vector for each sense, end to end, after one for the word as a whole."""


class SenseChooser:
    """A tag's usual sense is the one in `common`, the default vocabulary, else the lexicon's.

    `subjects` gives the heading, such as "Road and rail", that a sense has in that vocabulary.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        common: Sequence[Term],
        subjects: Mapping[str, str],
        weights: Weights | None = None,
    ) -> None:
        self._lexicon = lexicon
        self._terms = common
        self._subjects = subjects
        self._headings = sorted(set(subjects.values()))
        self._weights = weights or Weights()
        self._word = lru_cache(_CACHED_WORDS)(self._describe)

    def choose(self, tags: Sequence[str]) -> list[str | None]:
        """For the tags of one picture: each one's sense if it is not the usual one, else None."""
        return self.choose_each([tags])[0]

    def choose_each(self, pictures: Sequence[Sequence[str]]) -> list[list[str | None]]:
        """The same for several pictures."""
        tags: dict[str, int] = {}
        numbers = [tags.setdefault(tag, len(tags)) for picture in pictures for tag in picture]
        owners = np.repeat(np.arange(len(pictures)), np.fromiter(map(len, pictures), np.intp))
        choices = iter(self.choose_many([*tags], np.array(numbers, np.intp), owners).tolist())
        return [
            [self.sense(tag, n) if (n := next(choices)) else None for tag in picture]
            for picture in pictures
        ]

    def sense(self, tag: str, choice: int) -> str | None:
        return self._word(tag).senses[choice]

    def choose_many(self, tags: Sequence[str], numbers: Numbers, pictures: Numbers) -> Numbers:
        """Picture `pictures[i]` has `tags[numbers[i]]`. Gives a choice for each i; 0 is usual."""
        choices = np.zeros(len(numbers), np.intp)
        if len(numbers) < 2:
            return choices
        words = [self._word(tag) for tag in tags]
        order = np.argsort(pictures, kind="stable")
        lengths = np.concatenate([word.lengths for word in words])
        choices[order] = _best_senses(
            np.ascontiguousarray(numbers[order], np.intp),
            np.flatnonzero(np.diff(pictures[order], prepend=-1, append=-1)),
            np.cumsum([0, *(len(word.lengths) for word in words)]),
            np.concatenate([word.priors for word in words]),
            np.concatenate([[0], np.cumsum(lengths)]),
            np.concatenate([word.features for word in words]),
            np.concatenate([word.values for word in words]),
            self._weights.support,
        )
        return choices

    @cached_property
    def _common(self) -> dict[str, Term]:
        return {self._lexicon.key(term.tag): term for term in self._terms if term.synset}

    def _describe(self, tag: str) -> _Word:
        priors = self._priors(tag)
        vectors = [self._vector(sense) for sense in priors]
        # As a companion, the word counts with all its senses, each by its probability.
        shares = np.exp(list(priors.values()))
        whole: defaultdict[int, float] = defaultdict(float)
        for share, vector in zip((shares / shares.sum()).tolist(), vectors, strict=True):
            for feature, value in vector.items():
                whole[feature] += share * value
        rows: list[Mapping[int, float]] = [whole, *vectors]
        return _Word(
            tuple(priors),
            np.array([0, *priors.values()], np.float32),
            np.array([len(row) for row in rows], np.intp),
            np.array([feature for row in rows for feature in row], np.intp),
            np.array([value for row in rows for value in row.values()], np.float32),
        )

    def _vector(self, sense: str) -> dict[int, float]:
        """One feature for each subject, then the lexicon's. People appear in every subject."""
        first = len(self._headings)
        vector = {first + n: value for n, value in self._lexicon.sense_vector(sense).items()}
        if sense in self._subjects and not self._is_person(sense):
            vector[self._headings.index(self._subjects[sense])] = self._weights.subject**0.5
        return vector

    def _priors(self, tag: str) -> dict[str, float]:
        """The candidate senses with their log-odds against the usual one, which comes first."""
        lexicon, weights = self._lexicon, self._weights
        term = self._common.get(lexicon.key(tag))
        if (usual := term.synset if term else lexicon.default_sense(tag)) is None:
            return {}
        meanings = sorted(lexicon.meanings(tag), key=lambda meaning: -meaning.plausibility)
        margin = weights.guessed_margin
        if term:
            margin = weights.described_margin if term.description else weights.margin
        priors = {usual: 0.0}
        for meaning in meanings[:_MOST_SENSES]:
            is_rival = term is None or meaning.picturability > _ABSTRACT
            if is_rival and not self._are_alike(meaning.sense, usual):
                gap = meanings[0].plausibility - meaning.plausibility
                share = weights.listed if meaning.sense in self._subjects else 1
                priors[meaning.sense] = -share * gap - margin
        for meaning in meanings:
            if meaning.sense in priors and meaning.person and lexicon.has_topic(meaning.sense):
                priors[meaning.sense] -= weights.role
        return priors

    def _are_alike(self, one: str, other: str) -> bool:
        """Close senses, such as water as a lake and as a liquid, do not compete."""
        if self._is_person(one) and self._is_person(other):
            return True
        a, b = self._lexicon.sense_vector(one), self._lexicon.sense_vector(other)
        return one == other or sum(value * b.get(n, 0) for n, value in a.items()) > _ALIKE

    def _is_person(self, sense: str) -> bool:
        return sense == PERSON or PERSON in self._lexicon.ancestors(sense)


@kernel
def _best_senses(
    words: Numbers,
    picture_starts: Numbers,
    first_rows: Numbers,
    priors: Floats,
    row_starts: Numbers,
    features: Numbers,
    values: Floats,
    weight: float,
) -> Numbers:
    """A word's first row is its whole vector, and the following rows are its senses."""
    choices = np.zeros(len(words), np.intp)
    context = np.empty(features.max() + 1 if len(features) else 0, np.float64)
    for feature in features:  # A page of results touches few of them.
        context[feature] = 0

    def add(word: int, sign: float) -> None:
        row = first_rows[word]
        for at in range(row_starts[row], row_starts[row + 1]):
            context[features[at]] += sign * values[at]

    for picture in range(len(picture_starts) - 1):
        places = range(picture_starts[picture], picture_starts[picture + 1])
        known = 0
        for place in places:
            add(words[place], 1.0)
            known += first_rows[words[place] + 1] - first_rows[words[place]] > 1
        for place in places:
            first, end = first_rows[words[place]] + 1, first_rows[words[place] + 1]
            if known < 2 or end - first < 2:
                continue
            add(words[place], -1.0)
            best = -1e9
            for row in range(first, end):
                support = 0.0
                for at in range(row_starts[row], row_starts[row + 1]):
                    support += context[features[at]] * values[at]
                score = priors[row] + weight * np.sqrt(support + _NOISE)
                if score > best + 1e-4:
                    best, choices[place] = score, row - first
            add(words[place], 1.0)
        for place in places:
            add(words[place], -1.0)
    return choices
