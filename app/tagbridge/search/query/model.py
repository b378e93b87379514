"""What a search asks for, and the ranking that answers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tagbridge.db.features import Embedding
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.expansion import QueryExpansion, QueryWord
from tagbridge.search.query.parsing import MAX_TERMS, Parsed
from tagbridge_models.arrays import Doubles, Floats


class Shortfall(str):
    """A warning that not all candidates were looked at."""

    @classmethod
    def because(cls, cause: str) -> "Shortfall":
        return cls(f"{cause} Narrow the search with a tag or a filter.")


@dataclass(frozen=True, eq=False)
class Example:
    """A picture that results should be like."""

    tags: Mapping[str, float] = field(default_factory=dict)
    """With their confidences: its human tags if it is `tagged`, else its machine tags."""
    tagged: bool = False
    embedding: Embedding | None = None
    regions: Floats | None = None
    senses: Mapping[str, str | None] = field(default_factory=dict)
    """The WordNet sense that a tagger gave each tag."""


@dataclass(frozen=True, eq=False)
class Query:
    """The words and examples of one search."""

    words: Parsed
    examples: Sequence[Example]
    cutoff: bool
    """Whether to keep only real matches, or to rank every candidate."""
    typed_words: list[QueryWord]
    """One for each of `words.terms`."""
    example_words: list[QueryWord]
    """The examples' most confident tags, each with its mean confidence."""
    all_words: list[QueryWord]
    """The typed words and then the examples' words, without repeats."""
    depth: int | None = None
    """If only so many of the best results are shown, a ranker may leave the others unscored."""

    @classmethod
    def build(
        cls, expansion: QueryExpansion, words: Parsed, examples: Sequence[Example], *, cutoff: bool
    ) -> "Query":
        typed = [expansion.query_word(term.text) for term in words.terms]
        of_examples = _example_words(expansion, examples)
        by_key: dict[str, QueryWord] = {}
        for word in (*typed, *of_examples):
            by_key.setdefault(expansion.thesaurus.key(word.text), word)
        return cls(words, examples, cutoff, typed, of_examples, list(by_key.values()))


def _example_words(expansion: QueryExpansion, examples: Sequence[Example]) -> list[QueryWord]:
    found: dict[str, QueryWord] = {}
    for example in examples:
        senses = example.senses
        if example.tagged:
            senses = dict(
                zip(example.tags, expansion.thesaurus.senses.choose([*example.tags]), strict=True)
            )
        for tag, confidence in example.tags.items():
            earlier = found.get(key := expansion.thesaurus.key(tag))
            weight = confidence / len(examples) + (earlier.weight if earlier else 0)
            found[key] = expansion.tag_word(tag, weight, senses.get(tag))
    return sorted(found.values(), key=lambda word: -word.weight)[: 2 * MAX_TERMS]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The results, in no order. The masks cover the whole index."""

    rows: Rows
    scores: Doubles | Floats
    distances: Doubles | None = None
    by_text: Mask | None = None
    by_look: Mask | None = None
    warnings: Sequence[str] = ()
    phrases_by_look: Sequence[Mask] = ()
    """What each of the query's `embedded_phrases` adds to `by_look`."""
    unscored: Mask | None = None
    """More results, which would all come after the query's `depth`."""

    @property
    def size(self) -> int:
        return len(self.rows) + (
            0 if self.unscored is None else int(np.count_nonzero(self.unscored))
        )

    @cached_property
    def every_row(self) -> Rows:
        if self.unscored is None:
            return self.rows
        return np.concatenate([self.rows, np.flatnonzero(self.unscored)])

    @property
    def is_complete(self) -> bool:
        """False if only the closest items were compared, so that more may match."""
        return not any(isinstance(warning, Shortfall) for warning in self.warnings)

    def where(self, keep: Mask | Rows) -> "Ranking":
        distances = None if self.distances is None else self.distances[keep]
        return replace(self, rows=self.rows[keep], scores=self.scores[keep], distances=distances)

    def with_warnings(self, warnings: Sequence[str]) -> "Ranking":
        return replace(self, warnings=(*self.warnings, *warnings))
