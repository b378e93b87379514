"""Which candidates have a query term in their catalogue or document text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import text
from tagbridge.db.tokens import UNSPACED, query_tokens
from tagbridge.search.index.columns import Rows
from tagbridge.search.query.parsing import Term
from tagbridge.search.scoring.hits import Hits
from tagbridge.search.scoring.tag_match import TagMatcher

_PART_OF_TAG = 0.75
"""A word inside a human tag counts as text: less than a title, and more than another field."""
_SHARE_OF_RUN = 0.3
_MOST_TOKENS = 64


@dataclass(frozen=True, eq=False)
class TextMatcher:
    connection: Connection
    tags: TagMatcher

    def holding(self, term: Term) -> Hits:
        """The candidates whose text holds the term. Titles and rare terms count most."""
        candidates = self.tags.candidates
        index = candidates.index
        tokens = query_tokens(term.text, self.tags.expansion.thesaurus.lexicon)[:_MOST_TOKENS]
        postings = [
            (index.rows_of(pks), weight)
            for token in tokens
            for weight, pks in text.holders(self.connection, index.collection_pk, token)
        ]
        in_tags = self._inside_tags(term, tokens)
        if not postings and not len(in_tags):
            return Hits.certain(in_tags)
        # Items that are newer than the index have the row -1, which is the extra last place.
        counts, values = np.zeros((2, len(candidates.allowed) + 1), np.float32)
        for rows, weight in postings:
            counts[rows] += 1
            values[rows] += weight / len(tokens)
        # A run of Chinese may be several words, and terms are not required.
        loose = not term.quoted and UNSPACED.fullmatch(term.text)
        values *= counts >= len(tokens) * (_SHARE_OF_RUN if loose else 1)
        values[in_tags] = np.maximum(values[in_tags], _PART_OF_TAG)
        holds = (values[:-1] > 0) & index.flagged(candidates.kind)
        rows = np.flatnonzero(holds & candidates.allowed)
        rarity = _rarity(int(holds.sum()), candidates.population)
        return Hits(rows, values[rows] * np.float32(rarity))

    def _inside_tags(self, term: Term, tokens: Sequence[str]) -> Rows:
        """The rows with a human tag of which the term is only a part."""
        tags, expansion = self.tags, self.tags.expansion
        if not len(containing := expansion.containing(tokens)):
            return containing
        words = np.setdiff1d(containing, expansion.equal(expansion.query_word(term.text)))
        of_kind = tags.candidates.index.flagged(tags.candidates.kind)
        return tags.bags.holding(of_kind, words, tags.human_confidences)


def _rarity(holders: int, population: int) -> float:
    """The root of the inverse document frequency, scaled to 1 for a word of one item."""
    population = max(population, 1)
    return math.sqrt(math.log1p(population / max(holders, 1)) / math.log1p(population))
