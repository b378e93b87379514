"""One state of a collection's words, and the step from one state to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import changes
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.collections import Collection
from tagbridge.db.text import stored
from tagbridge.search.index.columns import Column, Mask
from tagbridge.search.index.snapshot import Index
from tagbridge.search.index.text.kernels import Numbers
from tagbridge.search.index.text.segment import Segment, SegmentBuilder

_BATCH = 1_000
# Building a segment takes several times the memory that it then keeps.
_MOST_ITEMS, _MOST_POSITIONS = 250_000, 20_000_000


@dataclass(frozen=True, eq=False)
class Part:
    segment: Segment
    current: Mask
    """For each of its items: false once it is deleted, or a later segment has its new words."""

    def without(self, pks: Keys) -> "Part":
        own = self.segment.pks
        places = np.minimum(own.searchsorted(pks), len(own) - 1)
        if not len(places := places[own[places] == pks]):
            return self
        current = self.current.copy()
        current[places] = False
        return Part(self.segment, current)


@dataclass(frozen=True, eq=False)
class TextIndex:
    """It holds every item's words, whoever may see them."""

    revision: int = -1
    parts: Sequence[Part] = ()
    _rows: WeakKeyDictionary[Column, list[Numbers]] = field(default_factory=WeakKeyDictionary)

    @property
    def size(self) -> int:
        return sum(int(np.count_nonzero(part.current)) for part in self.parts)

    def rows_in(self, index: Index) -> list[Numbers]:
        """For each part, its items' rows in `index`, or -1."""
        if (rows := self._rows.get(index.keys)) is None:
            rows = self._rows[index.keys] = [
                np.where(part.current, index.rows_of(part.segment.pks), -1).astype(np.int32)
                for part in self.parts
            ]
        return rows


def advance(connection: Connection, index: TextIndex, collection: Collection) -> TextIndex:
    """Put the words that have changed since `index` into a new segment.

    Small segments are read again with them, so that their number stays low. So are segments that
    are mostly out of date.
    """
    pks = stored.changed(connection, collection.pk, index.revision)
    parts = []
    if index.parts:
        # Deletions only free memory here: a search ignores all items that its `Index` lacks.
        known = [part.segment.pks for part in index.parts]
        gone = np.concatenate([pks, changes.deleted(connection, collection, index.revision, known)])
        parts = [part.without(gone) for part in index.parts]
    kept: list[Part] = []
    for part in reversed(parts):
        size = int(np.count_nonzero(part.current))
        is_small = size <= 2 * len(pks) and size + len(pks) <= _MOST_ITEMS
        if is_small or 2 * size < len(part.current):
            pks = np.sort(np.concatenate([pks, part.segment.pks[part.current]]))
        else:
            kept.insert(0, part)
    new = [Part(one, np.ones(len(one.pks), np.bool_)) for one in _segments(connection, pks)]
    return TextIndex(collection.revision, (*kept, *new))


def _segments(connection: Connection, pks: Keys) -> Iterator[Segment]:
    builder = SegmentBuilder()
    for start in range(0, len(pks), _BATCH):
        builder.add(stored.read(connection, pks[start : start + _BATCH]))
        if len(builder.pks) >= _MOST_ITEMS or builder.size >= _MOST_POSITIONS:
            yield builder.build()
            builder = SegmentBuilder()
    if builder.pks:
        yield builder.build()
