"""The record of changes to a collection, with what is needed to undo each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from tagbridge.db import tables as t
from tagbridge.db.collections import LIVE
from tagbridge.db.database import chunks
from tagbridge.db.types import now

UNDO_DAYS = 30

_EVENTS = t.history.c


@dataclass(frozen=True)
class Event:
    pk: int
    collection_pk: int
    item_pk: int | None
    """While the item is removed, this is minus the key of the event that removed it."""
    item_id: str
    at: datetime
    actor: str
    action: str
    job_id: str | None
    listed: bool
    """False for a change to statements or waiting rows that left every picture as it was."""
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    undo: dict[str, Any] | None
    """None once the event is undone or too old, or its item is deleted."""
    kept_sha256: str | None
    """Stored files that are kept only so that the event can be undone."""
    undone: bool


def add(connection: Connection, **values: Any) -> int:
    statement = insert(t.history).returning(_EVENTS.pk)
    row = {"at": now(), "undone": False, **values}
    return int(connection.execute(statement, row).scalar_one())


def by_pk(connection: Connection, collection_pk: int, pks: Sequence[int]) -> list[Event]:
    """Newest first."""
    return _select(connection, None, _EVENTS.pk.in_(pks), _EVENTS.collection_pk == collection_pk)


def page(
    connection: Connection,
    collection_pk: int,
    limit: int,
    before: int | None,
    item: int | str | None,
) -> list[Event]:
    """Newest first. `item` is an item's key, or the id of one that is gone."""
    conditions = [_EVENTS.collection_pk == collection_pk, _EVENTS.listed]
    if before is not None:
        conditions.append(_EVENTS.pk < before)
    if item is not None:
        column = _EVENTS.item_pk if isinstance(item, int) else _EVENTS.item_id
        conditions.append(column == item)
    return _select(connection, limit, *conditions)


def undoable_of_job(connection: Connection, job_id: str) -> list[int]:
    """Newest first."""
    query = select(_EVENTS.pk).where(_EVENTS.job_id == job_id, _EVENTS.undo.is_not(None))
    return sorted(connection.scalars(query), reverse=True)


def undoable_of_item(connection: Connection, item_pk: int) -> list[Event]:
    return _select(connection, None, _EVENTS.item_pk == item_pk, _EVENTS.undo.is_not(None))


def older_than(connection: Connection, collection_pk: int, moment: datetime) -> list[int]:
    """The events from before that moment that can still be undone."""
    query = select(_EVENTS.pk).where(
        _EVENTS.collection_pk == collection_pk, _EVENTS.undo.is_not(None), _EVENTS.at < moment
    )
    return list(connection.scalars(query))


def reassign(connection: Connection, old_item_pk: int, new_item_pk: int | None) -> None:
    statement = update(t.history).where(_EVENTS.item_pk == old_item_pk)
    connection.execute(statement.values(item_pk=new_item_pk))


def close(connection: Connection, pks: Sequence[int], *, undone: bool = False) -> set[str]:
    """Make events final. Returns the hashes of the files that they kept."""
    released: set[str] = set()
    for chunk in chunks(pks):
        kept = connection.scalars(select(_EVENTS.kept_sha256).where(_EVENTS.pk.in_(chunk)))
        released.update(filter(None, kept))
        statement = update(t.history).where(_EVENTS.pk.in_(chunk))
        connection.execute(statement.values(undo=None, kept_sha256=None, undone=undone))
    return released


def kept_files(connection: Connection, sha256: str | None = None) -> list[tuple[int, str]]:
    """The collection and hash of the files that events keep: all, or those with one hash."""
    kept = _EVENTS.kept_sha256
    query = select(_EVENTS.collection_pk, kept).join(t.collections).where(LIVE).distinct()
    rows = connection.execute(query.where(kept == sha256 if sha256 else kept.is_not(None)))
    return [(pk, found) for pk, found in rows]


def _select(
    connection: Connection, limit: int | None, *conditions: ColumnElement[bool]
) -> list[Event]:
    query = select(t.history).where(*conditions).order_by(_EVENTS.pk.desc()).limit(limit)
    return [Event(**row._mapping) for row in connection.execute(query)]
