"""Ids that no picture has any more, because it was deleted, removed or moved."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from tagbridge.db import tables as t
from tagbridge.db.types import now

_IDS = t.former_ids.c


def add(connection: Connection, collection_pk: int, id: str, moved_pk: int | None) -> None:
    """With `moved_pk`, that picture goes on answering to the id."""
    forget(connection, collection_pk, id)
    row = {"collection_pk": collection_pk, "id": id, "item_pk": moved_pk, "gone_at": now()}
    connection.execute(insert(t.former_ids), row)


def forget(connection: Connection, collection_pk: int, id: str) -> None:
    connection.execute(delete(t.former_ids).where(*_of(collection_pk), _IDS.id == id))


def moved_picture(connection: Connection, collection_pk: int, id: str) -> int | None:
    pk: int | None = connection.scalar(
        select(_IDS.item_pk).where(*_of(collection_pk), _IDS.id == id)
    )
    return pk


def page(
    connection: Connection,
    collection_pk: int,
    limit: int,
    after: str | None,
    since: datetime | None,
) -> list[str]:
    query = select(_IDS.id).where(*_of(collection_pk, since))
    if after is not None:
        query = query.where(_IDS.id > after)
    return list(connection.scalars(query.order_by(_IDS.id).limit(limit)))


def count(connection: Connection, collection_pk: int, since: datetime | None) -> int:
    return connection.execute(select(func.count()).where(*_of(collection_pk, since))).scalar_one()


def _of(collection_pk: int, since: datetime | None = None) -> list[ColumnElement[bool]]:
    return [_IDS.collection_pk == collection_pk, *([_IDS.gone_at >= since] if since else [])]
