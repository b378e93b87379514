"""One state of a collection as search sees it, and the step from one state to the next."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from tagbridge.db import changes
from tagbridge.db.bulk.features import read_levels, read_regions, read_vectors
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.bulk.tags import TagRows, Word, read_tags
from tagbridge.db.collections import Collection
from tagbridge.search.index import bags as packing
from tagbridge.search.index.admission import Admission
from tagbridge.search.index.bags import Bags
from tagbridge.search.index.baselines import RANKS
from tagbridge.search.index.columns import Column, Mask, Rows
from tagbridge.search.index.derived import Derived
from tagbridge.search.index.quantised import Codes
from tagbridge.search.index.tag_senses import with_senses
from tagbridge_models.arrays import Floats
from tagbridge_models.vision import regions

IMAGE, DOCUMENT, TAGGED, EMBEDDED, HIDDEN = 1, 2, 4, 8, 16
"""An item's flags. A deleted item has none."""

_BATCH = 4_000
_TOLERATED_WASTE = 1_000


@dataclass(frozen=True)
class EmbeddingSpace:
    """The embedding model whose vectors an index takes. It ignores all others."""

    model: str
    dimension: int


@dataclass(frozen=True, eq=False)
class Index:
    """A row for each item, oldest first. Searches may go on using it while `advance` runs."""

    collection_pk: int
    revision: int
    space: EmbeddingSpace | None
    keys: Column
    flags: Column
    id_ranks: Column
    """Each row's place in the order of ids. The ids themselves would take too much memory."""
    baselines: Column
    outlines: Column
    """The mean of each image's regions."""
    bags: Bags
    codes: Codes | None
    admission: Admission | None = None
    """Decides which machine tags enter the bags. Only an index of bare vectors has none."""
    derived: Derived = field(default_factory=Derived)

    @property
    def model(self) -> str:
        return self.space.model if self.space else ""

    @property
    def pks(self) -> Keys:
        return self.keys.values

    @property
    def size(self) -> int:
        """The number of items, which leaves out the rows of deleted ones."""
        return int(np.count_nonzero(self.flags.values))

    @property
    def images(self) -> Mask:
        return self.flagged(IMAGE)

    @property
    def has_hidden(self) -> bool:
        return self.count(HIDDEN) > 0

    def flagged(self, flags: int) -> Mask:
        """The rows that have all these flags. Searches share the mask, so none may change it."""
        if (found := self._flagged.get(flags)) is None:
            found = self._flagged[flags] = self.flags.values & flags == flags
            found.flags.writeable = False
        return found

    def count(self, flags: int) -> int:
        """How many rows are `flagged`."""
        if flags not in self._counts:
            self._counts[flags] = int(np.count_nonzero(self.flagged(flags)))
        return self._counts[flags]

    @cached_property
    def _flagged(self) -> dict[int, Mask]:
        return {}

    @cached_property
    def _counts(self) -> dict[int, int]:
        return {}

    def rows_of(self, pks: Keys) -> Rows:
        """Each item's row, or -1 for one that is newer than this state."""
        if not len(self.pks):
            return np.full(len(pks), -1)
        rows = np.minimum(np.searchsorted(self.pks, pks), len(self.pks) - 1)
        return np.where(self.pks[rows] == pks, rows, -1)

    def mask(self, rows: Rows) -> Mask:
        """Ignores -1."""
        mask = np.zeros(len(self.pks) + 1, np.bool_)
        mask[rows] = True
        return mask[:-1]


def outline(described: Floats) -> Floats:
    """From regions (..., 16, 7). No two images are closer under IRM than their outlines are."""
    mean: Floats = np.einsum("...r,...rf->...f", described[..., 0], described[..., 1:])
    return mean


def empty(collection_pk: int, space: EmbeddingSpace | None, *, with_codes: bool) -> Index:
    return Index(
        collection_pk,
        revision=-1,
        space=space,
        keys=Column.empty(np.int64),
        flags=Column.empty(np.uint8),
        id_ranks=Column.empty(np.int32),
        baselines=Column.empty(np.float16, len(RANKS)),
        outlines=Column.empty(np.float16, regions.SHAPE[1] - 1),
        bags=Bags.empty(),
        codes=Codes.empty(space.dimension, 0) if space and with_codes else None,
    )


def advance(connection: Connection, index: Index, collection: Collection) -> Index:
    """Read what has changed since `index`. Only the newest state may be advanced."""
    changed = changes.changed(connection, collection.pk, index.revision)
    known = len(index.pks)
    if known:
        index = _without(
            index, changes.deleted(connection, collection, index.revision, [index.pks])
        )
    elif index.codes and index.space:
        index = replace(index, codes=Codes.empty(index.space.dimension, 2 * len(changed)))
    numbers: dict[Word, int] = {word: number for number, word in enumerate(index.bags.words)}
    for start in range(0, len(changed), _BATCH):
        index = _with(connection, index, changed[start : start + _BATCH], numbers)
    if len(index.pks) > known:
        index = replace(index, id_ranks=_id_ranks(connection, index, known))
    index = _tidied(index)
    embedded = index.flagged(IMAGE | EMBEDDED)
    codes = index.codes and index.codes.sketched(embedded, index.baselines.values)
    return replace(index, revision=collection.revision, bags=index.bags.posted(), codes=codes)


def _without(index: Index, pks: Keys) -> Index:
    rows = index.rows_of(pks)
    rows = rows[rows >= 0]
    return replace(index, flags=index.flags.put(rows, 0), bags=index.bags.emptied(rows))


def _with(connection: Connection, index: Index, pks: Keys, numbers: dict[Word, int]) -> Index:
    rows = np.searchsorted(index.pks, pks)
    is_new = rows == len(index.pks)
    rows[is_new] += np.arange(np.count_nonzero(is_new))

    def spread(found: tuple[Keys, NDArray[Any]], *shape: int) -> NDArray[Any]:
        owners, flat = found
        values = np.zeros((len(pks), *shape), flat.dtype)
        values[np.searchsorted(pks, owners)] = flat.reshape(-1, *shape)
        return values

    tags, documents = read_tags(connection, pks), changes.documents(connection, pks)
    if index.admission:
        tags = index.admission.admitted_rows(connection, tags, documents)
        tags = with_senses(tags, index.admission.thesaurus.senses)
    flags = np.where(np.isin(pks, documents), DOCUMENT, IMAGE)
    flags[np.isin(pks, tags.pks[tags.human & ~tags.rejected])] |= TAGGED
    flags[np.isin(pks, changes.hidden(connection, pks))] |= HIDDEN
    baselines, codes = index.baselines, index.codes
    if space := index.space:
        embedded = read_levels(connection, pks, space.model)
        flags[np.isin(pks, embedded[0])] |= EMBEDDED
        baselines = baselines.put(rows, spread(embedded, len(RANKS)))
        if codes:
            vectors = read_vectors(connection, pks, space.model)
            codes = codes.put(rows, spread(vectors, space.dimension))
    outlines = outline(spread(read_regions(connection, pks), *regions.SHAPE))
    return replace(
        index,
        keys=index.keys.put(rows, pks),
        flags=index.flags.put(rows, flags),
        baselines=baselines,
        outlines=index.outlines.put(rows, outlines),
        bags=_with_tags(index.bags, rows, np.searchsorted(pks, tags.pks), tags, numbers),
        codes=codes,
    )


def _with_tags(
    bags: Bags, rows: Rows, owners: Rows, tags: TagRows, numbers: dict[Word, int]
) -> Bags:
    unseen = [word for word in dict.fromkeys(tags.words) if word not in numbers]
    numbers.update((word, len(bags.words) + at) for at, word in enumerate(unseen))
    words = np.repeat(np.array([numbers[word] for word in tags.words], np.intp), tags.uses)
    entries = packing.pack(words, tags.confidences, tags.human, tags.rejected)
    return bags.put(rows, owners, entries, (*bags.words, *unseen) if unseen else bags.words)


def _id_ranks(connection: Connection, index: Index, known: int) -> Column:
    """Make room for the rows from `known` on, each just above the id that precedes it."""
    size = len(index.pks)
    ranks = np.zeros(size, np.int32)
    if size - known > min(known, _BATCH):
        order = index.rows_of(changes.id_order(connection, index.collection_pk))
        ranks[order] = np.arange(len(order))
        return Column(ranks, size)
    pairs = changes.predecessors(connection, index.pks[known:])
    new = index.rows_of(np.array([pk for pk, _ in pairs]))
    before = index.rows_of(np.array([-1 if pk is None else pk for _, pk in pairs]))
    old = index.id_ranks.values
    above = np.empty(len(new), np.int32)  # The lowest old rank that must come after it.
    for at, row in enumerate(before):
        above[at] = 0 if row < 0 else old[row] + 1 if row < known else above[at - 1]
    order = np.argsort(above, kind="stable")
    shifts = np.cumsum(np.bincount(above, minlength=size), dtype=np.int32)
    ranks[:known] = old + shifts[old]
    ranks[new[order]] = above[order] + np.arange(len(new))
    return Column(ranks, size)


def _tidied(index: Index) -> Index:
    """Drop deleted rows and replaced bags once they take a good part of the memory."""
    size = len(index.pks)
    deleted = size - index.size
    if deleted > max(size // 8, _TOLERATED_WASTE):
        rows = np.flatnonzero(index.flags.values)
        ranks = np.argsort(np.argsort(index.id_ranks.values[rows])).astype(np.int32)
        return replace(
            index,
            keys=index.keys.taken(rows),
            flags=index.flags.taken(rows),
            id_ranks=Column(ranks, len(rows)),
            baselines=index.baselines.taken(rows) if index.space else index.baselines,
            outlines=index.outlines.taken(rows),
            bags=index.bags.taken(rows),
            codes=index.codes and index.codes.taken(rows),
        )
    if index.bags.waste > max(index.bags.entries.size // 3, _TOLERATED_WASTE):
        return replace(index, bags=index.bags.taken(np.arange(size)))
    return index
