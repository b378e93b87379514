"""Each metadata key with its kind and its values, so that a front end can build its filters."""

from itertools import islice

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import field_values, items
from tagbridge.db.collections import Collection
from tagbridge.fields import values
from tagbridge.fields.dates import calendar
from tagbridge.schemas.fields import FieldList, FieldRange, MetadataField
from tagbridge.schemas.search import ValueCount
from tagbridge.search.fields import facets
from tagbridge.search.fields.access import Fields
from tagbridge.search.fields.facets import Tally
from tagbridge.search.fields.field import Field
from tagbridge.search.index.snapshot import IMAGE, Index
from tagbridge.services.library import checks
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context


def page(
    context: Context, collection: Collection, limit: int, cursor: str | None, most_values: int
) -> FieldList:
    after = checks.check_text(cursor or "", "The cursor")
    index, _ = indexes.current(context, collection)
    rows = np.flatnonzero(index.images)
    with context.database.read() as connection:
        # One at a time, so that the index may drop the earlier columns of a large collection.
        every = (
            Fields(connection, index, IMAGE).get(key)
            for key in field_values.keys(connection, collection.pk, after)
        )
        filled = (field for field in every if _count(field))
        described = []
        for field in islice(filled, limit):
            described.append(_described(connection, index, Tally.of(field, rows), most_values))
            after = field.key
        return FieldList(items=described, next_cursor=after if next(filled, None) else None)


def _count(field: Field) -> int:
    return int(field.cell_counts[field.filled].sum())


def _described(connection: Connection, index: Index, tally: Tally, limit: int) -> MetadataField:
    field = tally.field
    return MetadataField(
        key=_spelling(connection, index, field),
        kind=field.kind,
        count=_count(field),
        distinct=len(tally.entries),
        unreadable=field.unreadable[0],
        range=None if field.kind == "text" else _range(tally),
        values=[
            ValueCount(value=value, count=count, label=label)
            for value, count, label in (facets.count(tally, None, (), limit) if limit else ())
        ],
    )


def _spelling(connection: Connection, index: Index, field: Field) -> str:
    """As the oldest image with the key writes it."""
    row = np.argmax(index.images & (field.codes > 0))
    found = items.by_pk(connection, [int(index.pks[row])])
    keys = (key for item in found for key, _ in values.flatten("", item.metadata))
    return next((key for key in keys if values.field_key(key) == field.key), field.key)


def _range(tally: Tally) -> FieldRange | None:
    scale = tally.field.scale
    read = tally.entries[scale.is_read[tally.entries]]
    if not len(read):
        return None
    start, end = float(scale.starts[read].min()), float(scale.ends[read].max())
    if tally.field.kind == "date":
        return FieldRange(min=calendar.year_of(start), max=calendar.year_of(end - 1))
    low, high = (_whole_if_exact(n) for n in (start, float(np.nextafter(end, -np.inf))))
    return FieldRange(min=low, max=high)


def _whole_if_exact(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
