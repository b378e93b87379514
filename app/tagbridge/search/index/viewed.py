"""An index as a restricted caller sees it: without hidden items, doubtful tags and their words.

It shares the vectors with the whole index, and follows that one's changes row by row.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from tagbridge.db import changes
from tagbridge.db.bulk.tags import Word
from tagbridge.db.database import Database
from tagbridge.db.views import EVERYTHING
from tagbridge.search.index.bags import Bags
from tagbridge.search.index.columns import Column, Rows
from tagbridge.search.index.confident import confident_entries
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import HIDDEN, Index

_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class _Viewed:
    index: Index
    expansion: QueryExpansion
    uses: NDArray[np.int64]
    """How many entries each word has."""

    @property
    def nbytes(self) -> int:
        bags = self.index.bags
        return 1 + bags.entries.buffer.nbytes + bags.postings.entries.nbytes + 8 * bags.starts.size


def viewed(
    database: Database, index: Index, expansion: QueryExpansion
) -> tuple[Index, QueryExpansion]:
    """What the database's view leaves of an index. Never call it inside a transaction."""
    view, thesaurus = database.view, expansion.thesaurus
    if not view.restricted or not (view.min_confidence or index.has_hidden):
        return index, expansion

    def advance(kept: _Viewed | None) -> _Viewed:
        if kept and kept.index.revision >= index.revision:
            seen, uses = kept.index, kept.uses
            if seen.admission is not index.admission:
                seen = replace(seen, admission=index.admission)
        else:
            with database.through(EVERYTHING).read() as connection:
                seen, uses = _advanced(connection, index, kept, view.min_confidence)
        known = kept.expansion if kept else None
        if not (known and known.thesaurus is thesaurus and known.words is seen.bags.words):
            known = QueryExpansion(thesaurus, seen.bags.words, known)
        return _Viewed(seen, known, uses)

    found = index.derived.current(("view", view.min_confidence), advance)
    return found.index, found.expansion


def _advanced(
    connection: Connection, index: Index, kept: _Viewed | None, bar: float
) -> tuple[Index, NDArray[np.int64]]:
    flags = np.where(index.flags.values & HIDDEN, 0, index.flags.values).astype(np.uint8)
    rows, bags, uses = np.arange(len(flags)), Bags.empty(), np.zeros(0, np.int64)
    known = len(kept.index.pks) if kept else 0
    if kept and np.array_equal(kept.index.pks, index.pks[:known]):
        written = changes.changed(connection, index.collection_pk, kept.index.revision)
        changed = index.mask(index.rows_of(written))
        changed[:known] |= flags[:known] != kept.index.flags.values
        changed[known:] = True
        rows, bags = np.flatnonzero(changed), kept.index.bags
        replaced = bags.unpack(rows[rows < known])[1]
        uses = kept.uses - np.bincount(replaced, minlength=len(kept.uses))
    numbers = {word: number for number, word in enumerate(bags.words)}
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        bags, added = _with(
            connection, index, bags, part, np.flatnonzero(flags[part]), bar, numbers
        )
        uses = np.pad(uses, (0, len(added) - len(uses))) + added
    # A word that only hidden pictures still carry must not stay known to completion or spelling.
    if not uses.all() or bags.waste > uses.sum() + _ROWS_AT_ONCE:
        bags, uses = bags.taken(np.arange(len(flags))), uses[uses > 0]
    return replace(index, flags=Column(flags, len(flags)), bags=bags.posted()), uses


def _with(
    connection: Connection,
    index: Index,
    bags: Bags,
    rows: Rows,
    visible: Rows,
    bar: float,
    numbers: dict[Word, int],
) -> tuple[Bags, NDArray[np.int64]]:
    """The bags with these rows replaced, and each word's new entries. `visible` indexes `rows`."""
    owners, words, strengths = confident_entries(connection, index, rows[visible], bar)
    renumbered = np.zeros(len(index.bags.words), np.intp)
    for word in np.flatnonzero(np.bincount(words)).tolist():
        renumbered[word] = numbers.setdefault(index.bags.words[word], len(numbers))
    words = renumbered[words]
    every = bags.words if len(numbers) == len(bags.words) else tuple(numbers)
    bags = bags.put(rows, visible[owners], (words << 8 | strengths).astype(np.uint32), every)
    return bags, np.bincount(words, minlength=len(numbers))
