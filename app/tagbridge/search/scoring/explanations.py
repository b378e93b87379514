"""Why each result matched, and how many results carry each tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index import bags
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.expansion import QueryExpansion, QueryWord
from tagbridge.search.index.snapshot import Index
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import MAX_DISTANCE


class Match(NamedTuple):
    query: str
    tag: str
    distance: int
    is_match: bool
    """False for a tag that is only the nearest: no synonym and no descendant."""


def matches(tags: TagMatcher, query_words: Sequence[QueryWord], rows: Rows) -> list[list[Match]]:
    """For each row and query word: the closest tag that matches it, else the closest of all."""
    found: list[list[Match]] = [[] for _ in rows]
    owners, words, strengths = tags.bags.unpack(rows)
    confidences = tags.confidences[strengths]
    if not confidences.any() or not query_words:
        return found
    every = tags.bags.words
    for word, edges in zip(query_words, tags.expansion.edges(query_words), strict=True):
        matching = tags.expansion.matching(word)
        of_words = np.full(len(edges), -1)
        of_words[matching.numbers] = matching.steps
        steps, distances = of_words[words], edges[words]
        is_match, is_equal = steps >= 0, steps == 0
        distances = np.where(is_match, np.minimum(distances, steps), distances)
        usable = (confidences > 0) & (distances < MAX_DISTANCE)
        if len(refused := owners[is_equal & (strengths == bags.REJECTED)]):
            usable &= ~np.isin(owners, refused) | (is_equal & (strengths == bags.HUMAN))
        order = np.lexsort((-confidences, ~is_equal, distances, ~is_match, owners))
        order, last = order[usable[order]], -1
        columns = (column[order].tolist() for column in (owners, words, distances, is_match))
        for owner, number, distance, matched in zip(*columns, strict=True):
            if owner != last:
                found[owner].append(Match(word.text, every[number].tag, distance, matched))
            last = owner
    return found


@dataclass(frozen=True, eq=False)
class TagCounts:
    """How many of some rows carry each tag. All spellings of a tag count as one."""

    expansion: QueryExpansion
    by_word: NDArray[np.int64]
    by_key: NDArray[np.int64]

    def commonest(self, most: int, among: Rows | None = None) -> list[int]:
        """The numbers of the keys that occur, commonest first and then by key."""
        numbers = self.by_key.nonzero()[0] if among is None else among[self.by_key[among] > 0]
        if len(numbers) > most:
            counts = self.by_key[numbers]
            numbers = numbers[counts >= np.partition(counts, -most)[-most]]
        keys = map(self.expansion.keys.__getitem__, listed := numbers.tolist())
        ranked = sorted(zip((-self.by_key[numbers]).tolist(), keys, listed, strict=True))
        return [number for _, _, number in ranked[:most]]

    def spelling(self, number: int) -> str:
        """A key's commonest spelling."""
        words, own = self.expansion.words, self.expansion.spellings_of_keys[number]
        if len(own) == 1:
            return words[own[0]].tag
        return min((-self.by_word[word], words[word].tag) for word in own)[1]


def count_tags(index: Index, expansion: QueryExpansion, rows: Rows, strengths: Floats) -> TagCounts:
    by_word = index.bags.counts(rows, strengths)
    by_key = np.bincount(expansion.key_numbers, by_word, len(expansion.keys)).astype(np.int64)
    return TagCounts(expansion, by_word, by_key)
