"""Which candidates carry a query word as a tag.

A word matches a tag that is the same word, a synonym or a descendant.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from tagbridge.search.index import bags
from tagbridge.search.index.bags import Bag, Bags
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.expansion import QueryExpansion, QueryWord
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.scoring.hits import Hits
from tagbridge_models.arrays import Floats

_DESCENDANT = 0.8
"""A narrower tag's weight, against 1 for the word itself."""


@dataclass(frozen=True, eq=False)
class TagMatcher:
    candidates: Candidates
    expansion: QueryExpansion
    bag: Bag
    _rejecting: dict[QueryWord, Rows] = field(default_factory=dict, init=False)

    @property
    def bags(self) -> Bags:
        return self.candidates.index.bags

    @property
    def confidences(self) -> Floats:
        """The confidence of each stored strength, or 0 for the tags that this search ignores."""
        return bags.confidences(self.bag)

    @property
    def human_confidences(self) -> Floats:
        return bags.only(bags.HUMAN) * self.confidences

    def unfiltered(self) -> "TagMatcher":
        """The same matcher over all the collection's images."""
        return replace(self, candidates=self.candidates.among(self.candidates.index.images))

    def weights(self, word: QueryWord) -> Floats:
        """How well the word matches each tag of the index: 1, less for a descendant, or 0."""
        matching = self.expansion.matching(word)
        weights = np.zeros(len(self.bags.words), np.float32)
        weights[matching.numbers] = _DESCENDANT
        weights[matching.equal] = 1
        return weights

    def tagged(self, word: QueryWord) -> Hits:
        """The candidates with a matching tag, each with that tag's weight times its confidence."""
        matching = self.expansion.matching(word).numbers
        rows = self.bags.holding(self.candidates.allowed, matching, self.confidences)
        return Hits(rows, self.bags.strongest(rows, self.weights(word), self.confidences))

    def carrying(self, word: QueryWord, rejected: Rows) -> Mask:
        """The rows of `tagged` as a mask, less the `rejected` ones."""
        marks = np.zeros(len(self.candidates.allowed), np.bool_)
        if self.bags.mark(marks, self.expansion.matching(word).numbers, self.confidences):
            marks &= self.candidates.allowed
            marks[rejected] = False
        return marks

    def exactly_tagged(self, word: QueryWord) -> Rows:
        """The candidates to which a person gave this word or a synonym."""
        equal = self.expansion.equal(word)
        return self.bags.holding(self.candidates.allowed, equal, self.human_confidences)

    def rejecting(self, word: QueryWord) -> Rows:
        """The candidates for which a person rejected this word or a synonym."""
        if word not in self._rejecting:
            equal = self.expansion.equal(word)
            rows = self.bags.holding(self.candidates.allowed, equal, bags.only(bags.REJECTED))
            overruled = self.exactly_tagged(word) if len(rows) else rows
            self._rejecting[word] = np.setdiff1d(rows, overruled) if len(overruled) else rows
        return self._rejecting[word]

    def by_people(self, word: QueryWord, rows: Rows) -> Hits:
        """Those of `rows` that have a matching human tag."""
        values = self.bags.strongest(rows, self.weights(word), self.human_confidences)
        return Hits(rows[values > 0], values[values > 0])

    def highest_confidence(self, word: QueryWord) -> float:
        """Of any candidate's tag that matches the word."""
        matches = np.sign(self.weights(word))
        rows = self.bags.holding(self.candidates.allowed, np.flatnonzero(matches), self.confidences)
        return float(self.bags.strongest(rows, matches, self.confidences).max(initial=0))
