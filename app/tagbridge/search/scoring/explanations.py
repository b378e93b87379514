"""Why each result matched, and how many results carry each tag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index import bags
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.expansion import QueryExpansion, QueryWord
from tagbridge.search.index.snapshot import Index
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import MAX_DISTANCE


@dataclass(frozen=True)
class Match:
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
    for word, edges in zip(query_words, tags.expansion.edges(query_words), strict=True):
        matching = tags.expansion.matching(word)
        steps = np.full(len(edges), -1)
        steps[list(matching)] = list(matching.values())
        is_match = steps[words] >= 0
        distances = np.where(is_match, np.minimum(edges[words], steps[words]), edges[words])
        is_equal = steps[words] == 0
        refused = owners[is_equal & (strengths == bags.REJECTED)]
        usable = (confidences > 0) & (distances < MAX_DISTANCE)
        usable &= ~np.isin(owners, refused) | (is_equal & (strengths == bags.HUMAN))
        order = np.lexsort((-confidences, ~is_equal, distances, ~is_match, owners))
        order = order[usable[order]]
        for at in order[np.unique(owners[order], return_index=True)[1]]:
            tag = tags.bags.words[words[at]].tag
            found[owners[at]].append(Match(word.text, tag, int(distances[at]), bool(is_match[at])))
    return found


@dataclass(frozen=True, eq=False)
class TagCounts:
    """How many of some rows carry each tag. All spellings of a tag count as one."""

    expansion: QueryExpansion
    by_word: NDArray[np.int64]
    by_key: NDArray[np.int64]

    def falling(self, numbers: Rows | None = None) -> Iterator[int]:
        """The numbers of the keys that occur, commonest first and then by key."""
        numbers = np.arange(len(self.by_key)) if numbers is None else numbers
        counts = self.by_key[numbers]
        for count in np.unique(counts[counts > 0])[::-1]:
            yield from sorted(
                numbers[counts == count].tolist(), key=self.expansion.keys.__getitem__
            )

    def spelling(self, number: int) -> str:
        """A key's commonest spelling."""
        words: list[int] = np.flatnonzero(self.expansion.key_numbers == number).tolist()
        return min((-self.by_word[word], self.expansion.words[word].tag) for word in words)[1]


def count_tags(index: Index, expansion: QueryExpansion, rows: Rows, strengths: Floats) -> TagCounts:
    by_word = index.bags.counts(rows, strengths)
    by_key = np.bincount(expansion.key_numbers, by_word, len(expansion.keys)).astype(np.int64)
    return TagCounts(expansion, by_word, by_key)
