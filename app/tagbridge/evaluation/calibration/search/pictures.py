"""Labelled pictures, embedded and tagged as a collection would hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagbridge.db.features import Embedding
from tagbridge.evaluation.datasets import Labelled
from tagbridge.evaluation.labels import pixels_of
from tagbridge.search.index.baselines import baselines_of
from tagbridge.search.index.columns import Mask, Rows
from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding import CellStack, Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.siglip import SiglipTagger


@dataclass(frozen=True, eq=False)
class Analysed:
    """One picture. Tags are given by their keys."""

    embedding: Embedding
    machine_tags: dict[str, float]
    true_tags: frozenset[str] = frozenset()


def analyse(
    pixels: Pixels, tags: Sequence[str], embedder: Embedder, tagger: SiglipTagger, lexicon: Lexicon
) -> Analysed:
    vector, cells = embedder.embed_picture(pixels)
    proposed = tagger.annotate(Picture(embedding=vector, cells=cells)).tags
    return Analysed(
        Embedding(embedder.identity, vector, baselines_of(vector, tagger.zero_shot.field), cells),
        {lexicon.key(tag.tag): tag.confidence for tag in proposed},
        frozenset(map(lexicon.key, tags)),
    )


@dataclass(frozen=True, eq=False)
class Pictures:
    entries: Sequence[Labelled]
    analysed: Sequence[Analysed]

    @classmethod
    def embed(
        cls, entries: Sequence[Labelled], embedder: Embedder, tagger: SiglipTagger, lexicon: Lexicon
    ) -> "Pictures":
        return cls(
            entries, [analyse(pixels_of(e), e.tags, embedder, tagger, lexicon) for e in entries]
        )

    def __len__(self) -> int:
        return len(self.entries)

    def part(self, rows: slice) -> "Pictures":
        return Pictures(self.entries[rows], self.analysed[rows])

    @cached_property
    def vectors(self) -> Floats:
        return np.array([one.embedding.vector for one in self.analysed])

    @cached_property
    def baselines(self) -> Floats:
        return np.array([one.embedding.baselines for one in self.analysed])

    @cached_property
    def cells(self) -> CellStack:
        return CellStack([one.embedding.cells for one in self.analysed if one.embedding.cells])

    def showing(self, keys: frozenset[str]) -> Mask:
        """The pictures whose true tags have one of these keys."""
        return np.array([not keys.isdisjoint(one.true_tags) for one in self.analysed])


def collections_of(count: int, sizes: Sequence[int], each: int) -> Iterator[Rows]:
    """Seeded samples of `count` items: `each` of every size up to half, and then all items."""
    random = np.random.default_rng(0)
    for size in sizes:
        for _ in range(each if 2 * size <= count else 0):
            yield random.choice(count, size, replace=False)
    yield np.arange(count)
