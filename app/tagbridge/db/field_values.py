"""Metadata again, a row for each item and key, so that one key can be read without the others."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.fields import values

Cell: TypeAlias = tuple[int, str, bool]
"""An item's row key, all that it says under one key, and whether that is private."""

_C = t.field_values.c
_PART = 300
"""So few rows are freed before the garbage collector takes them for long-lived objects."""


def rows(
    collection_pk: int, item_pk: int, metadata: Mapping[str, Any], private: Collection[str] = ()
) -> list[dict[str, Any]]:
    """`private` are the keys whose values only a caller who may write can filter by."""
    hidden = {values.field_key(key) for key in private}
    return [
        {
            "collection_pk": collection_pk,
            "key": key,
            "item_pk": item_pk,
            "text": text,
            "private": key in hidden,
        }
        for key, text in values.cells(metadata).items()
    ]


def add(connection: Connection, new: Sequence[Mapping[str, Any]]) -> None:
    """Store the `rows` of items that have none."""
    if new:
        connection.execute(insert(t.field_values), new)


def replace(connection: Connection, changed: Sequence[tuple[Item, Collection[str]]]) -> None:
    """Call it after changing items' metadata. Each comes with its private keys."""
    for pks in chunks([item.pk for item, _ in changed]):
        connection.execute(delete(t.field_values).where(_C.item_pk.in_(pks)))
    made = (rows(item.collection_pk, item.pk, item.metadata, keys) for item, keys in changed)
    add(connection, [row for part in made for row in part])


def keys(connection: Connection, collection_pk: int, after: str = "") -> Iterator[str]:
    """In order. Each takes one step in the index, however many items have it."""
    first = select(func.min(_C.key)).where(_C.collection_pk == collection_pk)
    while (key := connection.scalar(first.where(_C.key > after))) is not None:
        yield key
        after = key


def cells(
    connection: Connection, collection_pk: int, key: str, among: Keys | None = None
) -> Iterator[Sequence[Cell]]:
    query = select(_C.item_pk, _C.text, _C.private)
    query = query.where(_C.collection_pk == collection_pk, _C.key == key)
    for part in _parts(connection, query, _C.item_pk, among):
        yield list(map(tuple, part))


def folders(
    connection: Connection, collection_pk: int, among: Keys | None = None
) -> Iterator[Sequence[Cell]]:
    """The folder in each id that has one, as if it were a field."""
    c = t.items.c
    query = select(c.pk, c.id)
    if among is None:
        query = query.where(c.collection_pk == collection_pk)
    for part in _parts(connection, query, c.pk, among):
        yield [(pk, id.rpartition("/")[0], False) for pk, id in part if "/" in id]


def _parts(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    pk: ColumnElement[int],
    among: Keys | None,
) -> Iterable[Sequence[Any]]:
    if among is None:
        return connection.execute(query.execution_options(yield_per=_PART)).partitions()
    return (connection.execute(query.where(pk.in_(pks))).all() for pks in chunks(among.tolist()))
