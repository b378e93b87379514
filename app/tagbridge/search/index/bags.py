"""Every item's bag of words, packed for scanning.

An entry is a word's number, shifted left by eight bits, and a strength: `REJECTED`, `HUMAN`,
or between them a machine tag's confidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.bulk.tags import Word
from tagbridge.search.index import bag_kernels
from tagbridge.search.index.columns import Column, Mask, Rows
from tagbridge.search.index.masks import marked
from tagbridge_models.arrays import Doubles, Floats

Bag: TypeAlias = Literal["both", "human", "machine"]
Entries: TypeAlias = NDArray[np.uint32]

REJECTED, HUMAN = 0, 255
_STEPS = HUMAN - 1
_FEW_CHANGES = 200


def pack(words: NDArray[np.intp], confidences: Doubles, human: Mask, rejected: Mask) -> Entries:
    strengths = np.select([rejected, human], [REJECTED, HUMAN], strength_of(confidences))
    return np.asarray(words << 8 | strengths.astype(np.intp), np.uint32)


def strength_of(confidences: Doubles) -> Doubles:
    """Of machine tags."""
    return np.asarray(np.clip(np.rint(confidences * _STEPS), 1, _STEPS))


@cache
def confidences(bag: Bag) -> Floats:
    """The confidence that each strength stands for, or 0 where it is not in the bag."""
    table = (np.arange(HUMAN + 1) / _STEPS).astype(np.float32)
    table[HUMAN] = bag != "machine"
    table[:HUMAN] *= bag != "human"
    return table


@cache
def only(strength: int) -> Floats:
    """Like `confidences`, for one strength alone."""
    return np.asarray(np.arange(HUMAN + 1) == strength, np.float32)


@dataclass(frozen=True, eq=False)
class Postings:
    """The rows of each word as they once were, and the rows that have changed since."""

    entries: Entries
    bounds: NDArray[np.int64]
    changed: tuple[Rows, ...] = ()


@dataclass(frozen=True, eq=False)
class Bags:
    """A changed bag is written anew at the end of `entries`, and `taken` drops the old ones."""

    words: tuple[Word, ...]
    entries: Column
    starts: Column
    lengths: Column
    postings: Postings

    @classmethod
    def empty(cls) -> "Bags":
        postings = Postings(np.empty(0, np.uint32), np.zeros(1, np.int64))
        columns = Column.empty(np.uint32), Column.empty(np.uint32), Column.empty(np.uint16)
        return cls((), *columns, postings)

    def put(self, rows: Rows, owners: Rows, entries: Entries, words: tuple[Word, ...]) -> "Bags":
        """Replace the bags of `rows`. `owners` has each entry's position in `rows`."""
        lengths = np.bincount(owners, minlength=len(rows))
        return Bags(
            words,
            self.entries.extended(entries[np.argsort(owners, kind="stable")]),
            self.starts.put(rows, self.entries.size + np.cumsum(lengths) - lengths),
            self.lengths.put(rows, lengths),
            replace(self.postings, changed=(*self.postings.changed, rows)),
        )

    def emptied(self, rows: Rows) -> "Bags":
        return self.put(rows, rows[:0], np.empty(0, np.uint32), self.words)

    def posted(self) -> "Bags":
        """Ready for searching: with new postings if so many rows have changed that it pays."""
        changed = np.concatenate([np.empty(0, np.intp), *self.postings.changed])
        if len(changed) > max(self.starts.size // 32, _FEW_CHANGES):
            postings = Postings(*bag_kernels.invert(*self._arrays(), len(self.words)))
            return replace(self, postings=postings)
        return replace(self, postings=replace(self.postings, changed=(changed,)))

    @property
    def waste(self) -> int:
        return self.entries.size - int(self.lengths.values.sum())

    def taken(self, rows: Rows) -> "Bags":
        """These rows alone, without old entries and unused words."""
        owners, words, strengths = self.unpack(rows)
        used = np.bincount(words, minlength=len(self.words)) > 0
        entries = ((np.cumsum(used) - 1)[words] << 8 | strengths).astype(np.uint32)
        kept = tuple(self.words[number] for number in np.flatnonzero(used))
        return Bags.empty().put(np.arange(len(rows)), owners, entries, kept)

    def unpack(self, rows: Rows) -> tuple[Rows, Rows, Rows]:
        """For each entry of these rows: its row's position in `rows`, its word, its strength."""
        lengths = self.lengths.values[rows].astype(np.intp)
        owners = np.repeat(np.arange(len(rows)), lengths)
        shifts = self.starts.values[rows] - (np.cumsum(lengths) - lengths)
        entries = self.entries.values[np.arange(len(owners)) + shifts[owners]].astype(np.intp)
        return owners, entries >> 8, entries & 255

    def holding(self, allowed: Mask, words: Rows, strengths: Floats) -> Rows:
        """The allowed rows that have one of `words` at a strength whose weight is above 0."""
        if len(words) and self.mark(marks := np.zeros(len(allowed), np.bool_), words, strengths):
            marks &= allowed
            return marked(marks)
        return np.empty(0, np.intp)

    def mark(self, marks: Mask, words: Rows, strengths: Floats) -> bool:
        """Like `holding`, into an empty mask. False if it has stayed empty."""
        made = bag_kernels.mark(*self._posted(words), strengths > 0, marks)
        for rows, strongest in self._changed(words, strengths):
            marks[rows] = holds = strongest > 0
            made += int(holds.sum())
        return made > 0

    def strongest(self, rows: Rows, weights: Floats, strengths: Floats) -> Floats:
        """Each row's highest product of a word's weight and its strength's."""
        return bag_kernels.strongest(*self._arrays(), rows, weights, strengths)

    def surest(self, rows: Rows, words: Rows, strengths: Floats) -> Floats:
        """`strongest` where `words` weigh 1 and all others 0, without reading the rows' bags.

        The weights of the strengths that count must rise with them.
        """
        best = np.zeros(self.starts.size, np.uint8)
        counted = np.arange(HUMAN + 1, dtype=np.uint8) * (strengths > 0)
        bag_kernels.raise_strengths(*self._posted(words), counted, best)
        for changed, strongest in self._changed(words, counted.astype(np.float32)):
            best[changed] = strongest
        return strengths.take(best.take(rows))

    def counts(self, rows: Rows, strengths: Floats) -> NDArray[np.int64]:
        """How many of the rows have each word, at a strength whose weight is above 0."""
        return bag_kernels.counts(*self._arrays(), rows, strengths, len(self.words))

    def carried(
        self, rows: Rows, kinds: NDArray[np.uint8], table: NDArray[np.uint64]
    ) -> NDArray[np.uint64]:
        """Which of up to 32 tags each row carries, as bits. `kinds` sorts the strengths.

        `table[word, kind]` is two integers. The first has the tags that such an entry carries, and
        32 bits higher those that it rejects. The second has those whose rejection it overrules.
        """
        result = np.empty(len(rows), np.uint64)
        bag_kernels.carried(*self._arrays(), rows, kinds, table, result)
        return result

    def distances(self, rows: Rows, edges: NDArray[np.uint8], bag: Bag) -> Doubles:
        """Equation 12 from a query to each row. `edges` is (query words, words)."""
        low, high = np.flatnonzero(confidences(bag))[[0, -1]]
        return bag_kernels.bag_distances(*self._arrays(), rows, edges, int(low), int(high))

    def _posted(self, words: Rows) -> tuple[Entries, NDArray[np.int64], Rows]:
        """The postings, their bounds, and those of `words` that they know."""
        postings = self.postings
        return postings.entries, postings.bounds, words[words < len(postings.bounds) - 1]

    def _changed(self, words: Rows, strengths: Floats) -> Iterator[tuple[Rows, Floats]]:
        """The rows whose postings are outdated, each with its `strongest` of `words`."""
        for rows in filter(len, self.postings.changed) if len(words) else ():
            weights = np.zeros(len(self.words), np.float32)
            weights[words] = 1
            yield rows, self.strongest(rows, weights, strengths)

    def _arrays(self) -> tuple[Entries, NDArray[np.uint32], NDArray[np.uint16]]:
        return self.entries.values, self.starts.values, self.lengths.values


def compile_kernels() -> None:
    """Run each once, on one bag."""
    rows, strengths = np.zeros(1, np.intp), confidences("both")
    bags = Bags.empty().put(rows, rows, np.array([HUMAN], np.uint32), (Word("", "", None),))
    bags.holding(np.ones(1, np.bool_), rows, strengths)
    bags.surest(rows, rows, strengths)
    bag_kernels.invert(*bags._arrays(), 1)
    bags.carried(rows, np.zeros(HUMAN + 1, np.uint8), np.zeros((1, 1, 2), np.uint64))
    bags.distances(rows, np.zeros((1, 1), np.uint8), "both")
