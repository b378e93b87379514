"""What `group_by` asks for: the results that share a metadata value, or that are duplicates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import items
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.views import view_of
from tagbridge.fields import values
from tagbridge.search.fields import grouping
from tagbridge.search.fields.access import Fields
from tagbridge.search.fields.grouping import Groups
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import Index
from tagbridge.services.library import duplicates

DUPLICATES = "duplicates"


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: Groups
    values_of: Callable[[Rows], list[str | None]]
    """What the groups of these rows have in common."""


@dataclass(frozen=True, eq=False)
class _Duplicates:
    revision: int
    pks: Keys
    """Group after group, and the oldest of each first."""
    starts: Rows

    @property
    def nbytes(self) -> int:
        return self.pks.nbytes + self.starts.nbytes


def by(connection: Connection, fields: Fields, key: str, rows: Rows) -> Grouping:
    if key == DUPLICATES:
        return _by_duplicates(connection, fields.index, rows)
    field = fields.get(key)

    def values_of(shown: Rows) -> list[str | None]:
        cells = (field.dictionary.cells[code] for code in field.codes[shown].tolist())
        return [values.shortened(values.joined(cell)) or None for cell in cells]

    return Grouping(Groups.of(grouping.labels(field, rows)), values_of)


def _by_duplicates(connection: Connection, index: Index, rows: Rows) -> Grouping:
    def advance(known: _Duplicates | None) -> _Duplicates:
        if known and known.revision >= index.revision:
            return known
        found = duplicates.groups(connection, index.collection_pk)
        pks = np.array([pk for group in found for pk in group], np.int64)
        return _Duplicates(index.revision, pks, np.cumsum([0, *map(len, found)]))

    known = index.derived.current((DUPLICATES, view_of(connection)), advance)
    members, sizes = index.rows_of(known.pks), np.diff(known.starts)
    # Pictures that are newer than the index have the row -1, which is the extra last place.
    labels = np.zeros(len(index.pks) + 1, np.uint32)
    labels[members] = np.repeat(np.arange(len(sizes)) + 1, sizes)

    def oldest(row: int) -> int:
        if not (label := labels[row]):
            return row
        group = members[known.starts[label - 1] : known.starts[label]]
        return int(group[(group >= 0) & index.images[group]][0])

    def values_of(shown: Rows) -> list[str | None]:
        pks = index.pks[[oldest(row) for row in shown.tolist()]].tolist()
        ids = {item.pk: item.id for item in items.by_pk(connection, pks)}
        return [ids.get(pk) for pk in pks]

    return Grouping(Groups.of(labels[rows]), values_of)
