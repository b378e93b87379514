"""Which images the filters of a public view show."""

from functools import cache, partial

import numpy as np
from sqlalchemy import Connection, select

from tagbridge.db import field_values
from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, keys
from tagbridge.db.database import chunks
from tagbridge.fields import strict, values


def passing(
    connection: Connection, collection_pk: int, filters: tuple[str, ...], among: Keys | None = None
) -> Keys:
    """Ascending. It reads hidden fields too, whatever the connection's view."""
    pks = _images(connection, collection_pk, among)
    for clause in strict.clauses(filters):
        holds, key = cache(partial(strict.holds, clause)), values.field_key(clause[0].key)
        without_key = holds(None)
        parts = field_values.cells(connection, collection_pk, key, None if among is None else pks)
        others = [pk for part in parts for pk, text, _ in part if holds(text) != without_key]
        pks = pks[np.isin(pks, others, invert=without_key)]
    return pks


def _images(connection: Connection, collection_pk: int, among: Keys | None) -> Keys:
    c = t.items.c
    if among is None:
        query = select(c.pk).where(c.collection_pk == collection_pk, c.kind == "image")
        return np.sort(keys(connection, query))
    # Tested in Python, or SQLite may scan the collection and ignore the keys.
    rows = (
        row
        for pks in chunks(among.tolist())
        for row in connection.execute(select(c.pk, c.collection_pk, c.kind).where(c.pk.in_(pks)))
    )
    return np.unique(np.array([r.pk for r in rows if r[1:] == (collection_pk, "image")], np.int64))
