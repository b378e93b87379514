"""Which candidates have a query term in their catalogue text, their names or their document."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from tagbridge.db.text.passages import Field
from tagbridge.db.text.words import UNSPACED
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.masks import marked
from tagbridge.search.index.text.kernels import Levels
from tagbridge.search.index.text.lookup import Passages, TextLookup
from tagbridge.search.query.parsing import Term
from tagbridge.search.scoring.hits import Hits
from tagbridge.search.scoring.tag_match import TagMatcher

_TITLE, _OTHER_FIELD = 100, 50
_PLAIN_LENGTH = 8
_PART_OF_TAG = 0.75
"""A word inside a human tag counts as text: less than a title, and more than another field."""
_SHARE_OF_RUN = 0.3


@dataclass(frozen=True, eq=False)
class TextMatcher:
    connection: Connection
    tags: TagMatcher
    lookup: TextLookup
    _containing: dict[Term, Rows] = field(default_factory=dict)

    def holding(self, term: Term) -> Hits:
        """The candidates whose text holds the term. Titles and rare terms count most."""
        patterns = [self.lookup.pattern(run) for run in term.runs]
        if not (len(in_tags := self.inside_tags(term)) or any(map(self.lookup.occurs, patterns))):
            return Hits.certain(in_tags)
        levels = [self.lookup.levels(pattern, _weights) for pattern in patterns]
        # A run of Chinese may be several words, and terms are not required.
        loose = not term.quoted and UNSPACED.fullmatch(term.text)
        total = self._mean(levels, _SHARE_OF_RUN if loose else 1)
        if len(in_tags):
            total[in_tags] = np.maximum(total[in_tags], round(_PART_OF_TAG * _TITLE))
        candidates, holders = self.tags.candidates, marked(total > 0)
        rows = holders[candidates.allowed[holders]]
        rarity = _rarity(len(holders), candidates.population)
        return Hits(rows, total[rows] * np.float32(rarity / _TITLE))

    def tags_containing(self, term: Term) -> Rows:
        """The numbers of the tags of which the term is only a part."""
        if term not in self._containing:
            expansion = self.tags.expansion
            equal = expansion.equal(expansion.query_word(term.text)).tolist()
            containing = {*expansion.containing(term.runs).tolist()}.difference(equal)
            self._containing[term] = np.array(sorted(containing), np.intp)
        return self._containing[term]

    def inside_tags(self, term: Term) -> Rows:
        """The rows that have one of `tags_containing` from a person."""
        if not len(numbers := self.tags_containing(term)):
            return numbers
        return self.tags.bags.holding(self.lookup.visible, numbers, self.tags.human_confidences)

    def _mean(self, levels: Sequence[Levels], share: float) -> Levels:
        """The mean level of the rows that have at least this share of the runs."""
        if len(levels) == 1:
            return levels[0]
        counts = np.zeros(len(self.lookup.visible), np.uint8)
        for part in levels:
            counts += part > 0
        rows = np.flatnonzero(counts >= max(math.ceil(share * len(levels)), 1))
        mean = np.zeros_like(counts)
        if levels:
            mean[rows] = np.ceil(np.mean([part[rows] for part in levels], axis=0))
        return mean


def field_weight(of: Field) -> int:
    return _TITLE if of.is_title else _OTHER_FIELD


def _weights(found: Passages) -> NDArray[np.float32]:
    """Titles weigh most, and then short passages."""
    counts = found.counts.astype(np.float32)
    others = np.maximum(found.lengths - found.counts, 0).astype(np.float32)
    density = counts / (counts + others / _PLAIN_LENGTH)
    weights: NDArray[np.float32] = np.rint(found.by_field(field_weight) * (0.6 + 0.4 * density))
    return weights


def _rarity(holders: int, population: int) -> float:
    """The root of the inverse document frequency, scaled to 1 for a word of one item."""
    population = max(population, 1)
    return math.sqrt(math.log1p(population / max(holders, 1)) / math.log1p(population))
