"""Ids that have left the public view after being in it: hidden, moved or deleted."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, literal, select

from tagbridge.db import tables as t
from tagbridge.db.types import Moment, now
from tagbridge.db.views import view_of

_GONE, _ITEM = t.departures.c, t.items.c


def add(connection: Connection, collection_pk: int, id: str) -> None:
    """Does nothing if another visible picture has the id by now."""
    holder = _ITEM.collection_pk == collection_pk, _ITEM.kind == "image", _ITEM.id == id
    if not connection.scalar(select(exists().where(*holder, ~_ITEM.hidden))):
        forget(connection, collection_pk, id)
        row = {"collection_pk": collection_pk, "id": id, "gone_at": now()}
        connection.execute(insert(t.departures), row)


def forget(connection: Connection, collection_pk: int, id: str | None = None) -> None:
    """Without `id`, all of the collection's."""
    named = [] if id is None else [_GONE.id == id]
    connection.execute(delete(t.departures).where(_GONE.collection_pk == collection_pk, *named))


def follow(connection: Connection, collection_pk: int, pks: list[int]) -> None:
    """Call it after these items have been hidden or revealed."""
    images = _ITEM.pk.in_(pks), _ITEM.kind == "image"
    named = _GONE.id.in_(select(_ITEM.id).where(*images))
    connection.execute(delete(t.departures).where(_GONE.collection_pk == collection_pk, named))
    left = select(_ITEM.collection_pk, _ITEM.id, literal(now(), Moment()))
    columns = "collection_pk", "id", "gone_at"
    connection.execute(insert(t.departures).from_select(columns, left.where(*images, _ITEM.hidden)))


def has(connection: Connection, collection_pk: int, id: str) -> bool:
    query = exists().where(_GONE.collection_pk == collection_pk, _GONE.id == id)
    return bool(connection.scalar(select(query)))


def page(
    connection: Connection,
    collection_pk: int,
    limit: int,
    after: str | None,
    since: datetime | None,
) -> list[str]:
    query = select(_GONE.id).where(*_of(connection, collection_pk, since))
    if after is not None:
        query = query.where(_GONE.id > after)
    return list(connection.scalars(query.order_by(_GONE.id).limit(limit)))


def count(connection: Connection, collection_pk: int, since: datetime | None) -> int:
    query = select(func.count()).where(*_of(connection, collection_pk, since))
    return connection.execute(query).scalar_one()


def _of(
    connection: Connection, collection_pk: int, since: datetime | None
) -> list[ColumnElement[bool]]:
    moments = filter(None, (since, view_of(connection).since))
    return [_GONE.collection_pk == collection_pk, *(_GONE.gone_at >= at for at in moments)]
