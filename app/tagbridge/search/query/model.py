"""What a ranker is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from tagbridge.db.features import Embedding
from tagbridge.search.index.bags import Bag
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.expansion import QueryExpansion, QueryWord
from tagbridge.search.index.nearest import VectorSearch
from tagbridge.search.index.snapshot import DOCUMENT, Index
from tagbridge.search.query.parsing import MAX_TERMS, Parsed
from tagbridge.search.query.text_vectors import TextVector
from tagbridge_models.arrays import Doubles, Floats


@dataclass(frozen=True, eq=False)
class Example:
    """A picture that results should be like."""

    tags: Mapping[str, float] = field(default_factory=dict)
    """With their confidences: its human tags if it is `tagged`, else its machine tags."""
    tagged: bool = False
    embedding: Embedding | None = None
    regions: Floats | None = None
    senses: Mapping[str, str | None] = field(default_factory=dict)
    """Those that a tagger gave its tags."""


@dataclass(frozen=True, eq=False)
class Query:
    """One search, inside its transaction."""

    connection: Connection
    index: Index
    expansion: QueryExpansion
    vectors: VectorSearch
    words: Parsed
    text_vectors: Mapping[str, TextVector]
    """For a ranker that uses embeddings: each of `looks.texts(words)`."""
    examples: Sequence[Example]
    kind: int
    """The flag of images or of documents."""
    allowed: Mask
    bag: Bag
    cutoff: bool
    warnings: list[str] = field(default_factory=list)

    @property
    def wants_documents(self) -> bool:
        return self.kind == DOCUMENT

    @cached_property
    def population(self) -> int:
        """How many items of its kind the collection has."""
        return int(np.count_nonzero(self.index.flags.values & self.kind))

    @cached_property
    def typed_words(self) -> list[QueryWord]:
        return [self.expansion.query_word(term.text) for term in self.words.terms]

    @cached_property
    def example_words(self) -> list[QueryWord]:
        """The examples' surest tags, each with its mean confidence."""
        found: dict[str, QueryWord] = {}
        for example in self.examples:
            for tag, confidence in example.tags.items():
                earlier = found.get(key := self.expansion.thesaurus.key(tag))
                weight = confidence / len(self.examples) + (earlier.weight if earlier else 0)
                found[key] = self.expansion.tag_word(tag, weight, example.senses.get(tag))
        return sorted(found.values(), key=lambda word: -word.weight)[: 2 * MAX_TERMS]

    @cached_property
    def all_words(self) -> list[QueryWord]:
        key = self.expansion.thesaurus.key
        found: dict[str, QueryWord] = {}
        for word in (*self.typed_words, *self.example_words):
            found.setdefault(key(word.text), word)
        return list(found.values())


@dataclass(frozen=True, eq=False)
class Ranking:
    """The results, in no order. The masks cover the whole index."""

    rows: Rows
    scores: Doubles | Floats
    distances: Doubles | None = None
    by_text: Mask | None = None
    by_look: Mask | None = None

    def where(self, keep: Mask) -> "Ranking":
        distances = None if self.distances is None else self.distances[keep]
        return Ranking(self.rows[keep], self.scores[keep], distances, self.by_text, self.by_look)


@dataclass(frozen=True)
class Ranker:
    rank: Callable[[Query], Ranking]
    uses_embeddings: bool = False
    uses_regions: bool = False
