"""Every item's bag of words, packed for scanning.

An entry is a word's number, shifted left by eight bits, and a strength: `REJECTED`, `HUMAN`,
or between them a machine tag's confidence.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.changes import Word
from tagbridge.search import bag_kernels
from tagbridge.search.columns import Column, Mask, Rows
from tagbridge_models.arrays import Doubles, Floats

Bag: TypeAlias = Literal["both", "human", "machine"]
Entries: TypeAlias = NDArray[np.uint32]

REJECTED, HUMAN = 0, 255
_STEPS = HUMAN - 1


def pack(words: NDArray[np.intp], confidences: Doubles, human: Mask, rejected: Mask) -> Entries:
    machine = np.clip(np.rint(confidences * _STEPS), 1, _STEPS)
    strengths = np.select([rejected, human], [REJECTED, HUMAN], machine)
    return (words << 8 | strengths.astype(np.intp)).astype(np.uint32)


def confidences(bag: Bag) -> Floats:
    """The confidence that each strength stands for, or 0 where it is not in the bag."""
    table = (np.arange(HUMAN + 1) / _STEPS).astype(np.float32)
    table[HUMAN] = bag != "machine"
    table[:HUMAN] *= bag != "human"
    return table


def only(strength: int) -> Floats:
    """Like `confidences`, for one strength alone."""
    return (np.arange(HUMAN + 1) == strength).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Bags:
    """A changed bag is written anew at the end of `entries`, and `taken` drops the old ones."""

    words: tuple[Word, ...]
    entries: Column
    starts: Column
    lengths: Column
    signatures: Column
    """Bit (word mod 64) is set for each word of the row, so that most rows need no visit."""

    @classmethod
    def empty(cls) -> "Bags":
        dtypes = np.uint32, np.uint32, np.uint16, np.uint64
        return cls((), *(Column.empty(dtype) for dtype in dtypes))

    def put(self, rows: Rows, owners: Rows, entries: Entries, words: tuple[Word, ...]) -> "Bags":
        """Replace the bags of `rows`. `owners` has each entry's position in `rows`."""
        lengths = np.bincount(owners, minlength=len(rows))
        signatures = np.zeros(len(rows), np.uint64)
        np.bitwise_or.at(signatures, owners, _bits(entries >> 8))
        return Bags(
            words,
            self.entries.extended(entries[np.argsort(owners, kind="stable")]),
            self.starts.put(rows, self.entries.size + np.cumsum(lengths) - lengths),
            self.lengths.put(rows, lengths),
            self.signatures.put(rows, signatures),
        )

    def emptied(self, rows: Rows) -> "Bags":
        return replace(self, lengths=self.lengths.put(rows, 0))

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
        if not len(words):
            return np.empty(0, np.intp)
        signature = np.bitwise_or.reduce(_bits(words))
        likely = bag_kernels.sharing_bits(self.signatures.values, signature, allowed)
        weights = np.zeros(len(self.words), np.float32)
        weights[words] = 1
        return likely[self.strongest(likely, weights, strengths) > 0]

    def strongest(self, rows: Rows, weights: Floats, strengths: Floats) -> Floats:
        """Each row's highest product of a word's weight and its strength's."""
        return bag_kernels.strongest(*self._arrays(), rows, weights, strengths)

    def counts(self, rows: Rows, strengths: Floats) -> NDArray[np.int64]:
        """How many of the rows have each word, at a strength whose weight is above 0."""
        return bag_kernels.counts(*self._arrays(), rows, strengths, len(self.words))

    def distances(self, rows: Rows, edges: NDArray[np.uint8], bag: Bag) -> Doubles:
        """Equation 12 from a query to each row. `edges` is (query words, words)."""
        low, high = np.flatnonzero(confidences(bag))[[0, -1]]
        return bag_kernels.bag_distances(*self._arrays(), rows, edges, int(low), int(high))

    def _arrays(self) -> tuple[Entries, NDArray[np.uint32], NDArray[np.uint16]]:
        return self.entries.values, self.starts.values, self.lengths.values


def compile_kernels() -> None:
    """Run each once, on one bag."""
    rows, strengths = np.zeros(1, np.intp), confidences("both")
    bags = Bags.empty().put(rows, rows, np.array([HUMAN], np.uint32), (Word("", "", None),))
    bags.holding(np.ones(1, np.bool_), rows, strengths)
    bags.counts(rows, strengths)
    bags.distances(rows, np.zeros((1, 1), np.uint8), "both")


def _bits(words: NDArray[np.integer]) -> NDArray[np.uint64]:
    return np.uint64(1) << (words % 64).astype(np.uint64)
