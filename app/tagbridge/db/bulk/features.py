"""The embeddings and regions of many items."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ColumnElement,
    Connection,
    LargeBinary,
    exists,
    select,
    type_coerce,
)

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, among


def has_embeddings(connection: Connection, collection_pk: int) -> bool:
    query = select(exists().where(t.embeddings.c.collection_pk == collection_pk))
    return bool(connection.scalar(query))


def read_levels(connection: Connection, pks: Keys, model: str) -> tuple[Keys, NDArray[np.float32]]:
    """The items that `model` has embedded, and their baseline scores in one flat array."""
    c = t.embeddings.c
    found, data = _blobs(connection, c.item_pk, c.levels, pks, c.model == model)
    return found, np.frombuffer(data, "<f4")


def read_vectors(connection: Connection, pks: Keys, model: str) -> tuple[Keys, NDArray[np.float16]]:
    """The items that `model` has embedded, and their vectors in one flat array."""
    c = t.embeddings.c
    if connection.dialect.name == "sqlite":
        found, data = _blobs(connection, c.item_pk, c.vector, pks, c.model == model)
        return found, np.frombuffer(data, "<f2")
    query = select(c.item_pk, c.vector).where(among(c.item_pk, pks), c.model == model)
    owners, stored = _columns(connection.execute(query).all(), 2)
    return np.array(owners, np.int64), np.array(stored, np.float16).ravel()


def read_regions(connection: Connection, pks: Keys) -> tuple[Keys, NDArray[np.float32]]:
    """The items that have regions, and their features in one flat array."""
    found, data = _blobs(connection, t.regions.c.item_pk, t.regions.c.features, pks)
    return found, np.frombuffer(data, "<f4")


def _blobs(
    connection: Connection,
    owner: ColumnElement[int],
    column: ColumnElement[Any],
    pks: Keys,
    *conditions: ColumnElement[bool],
) -> tuple[Keys, bytes]:
    query = select(owner, type_coerce(column, LargeBinary)).where(among(owner, pks), *conditions)
    owners, blobs = _columns(connection.execute(query).all(), 2)
    return np.array(owners, np.int64), b"".join(blobs)


def _columns(rows: Sequence[Sequence[Any]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width
