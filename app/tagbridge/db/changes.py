"""Which items of a collection were changed or deleted since a revision, and their order by id."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    func,
    select,
)

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, among, keys
from tagbridge.db.collections import Collection

# Every search runs this, and building a statement takes longer than running it.
_IDS = select(t.items.c.pk, t.items.c.id).where(t.items.c.pk.in_(bindparam("pks", expanding=True)))


def changed(connection: Connection, collection_pk: int, since: int) -> Keys:
    """The keys of the items written after revision `since`, ascending and so oldest first."""
    return np.sort(keys(connection, select(t.items.c.pk).where(*_since(collection_pk, since))))


def count_changed(connection: Connection, collection_pk: int, since: int) -> int:
    query = select(func.count()).where(*_since(collection_pk, since))
    return connection.execute(query).scalar_one()


def deleted(
    connection: Connection, collection: Collection, since: int, known: Sequence[Keys]
) -> Keys:
    """Of the items deleted after revision `since`, at least those among `known`."""
    if since < (collection.pruned_revision or 0):
        stored = select(t.items.c.pk).where(t.items.c.collection_pk == collection.pk)
        return np.setdiff1d(np.concatenate(known), keys(connection, stored))
    c = t.deletions.c
    query = select(c.item_pk).where(c.collection_pk == collection.pk, c.revision > since)
    return np.sort(keys(connection, query))


def documents(connection: Connection, pks: Keys) -> Keys:
    """Those of the items that are documents."""
    c = t.items.c
    return keys(connection, select(c.pk).where(among(c.pk, pks), c.kind == "document"))


def hidden(connection: Connection, pks: Keys) -> Keys:
    """Those of the items that the public view leaves out."""
    return keys(connection, select(t.items.c.pk).where(among(t.items.c.pk, pks), t.items.c.hidden))


def id_order(connection: Connection, collection_pk: int) -> Keys:
    """All items, by kind and then by id."""
    c = t.items.c
    query = select(c.pk).where(c.collection_pk == collection_pk).order_by(c.kind, c.id)
    return keys(connection, query)


def predecessors(connection: Connection, pks: Keys) -> list[tuple[int, int | None]]:
    """Each item with the one of its kind whose id comes just before, ordered by kind and id."""
    c, other = t.items.c, t.items.alias().c
    before = (
        select(other.pk)
        .where(other.collection_pk == c.collection_pk, other.kind == c.kind, other.id < c.id)
        .order_by(other.id.desc())
        .limit(1)
    )
    query = select(c.pk, before.scalar_subquery()).where(c.pk.in_(pks.tolist()))
    return [(pk, found) for pk, found in connection.execute(query.order_by(c.kind, c.id))]


def ids(connection: Connection, pks: Sequence[int]) -> list[str]:
    """In the order asked for, without those that are gone."""
    found = {row.pk: row.id for row in connection.execute(_IDS, {"pks": pks})}
    return [found[pk] for pk in pks if pk in found]


def _since(collection_pk: int, revision: int) -> list[ColumnElement[bool]]:
    return [t.items.c.collection_pk == collection_pk, t.items.c.revision > revision]
