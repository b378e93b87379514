"""The embeddings and regions of many items."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Column,
    Connection,
    LargeBinary,
    Select,
    bindparam,
    exists,
    select,
    type_coerce,
)

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, among, is_range


def has_embeddings(connection: Connection, collection_pk: int) -> bool:
    query = select(exists().where(t.embeddings.c.collection_pk == collection_pk))
    return bool(connection.scalar(query))


def read_levels(connection: Connection, pks: Keys, model: str) -> tuple[Keys, NDArray[np.float32]]:
    """The items that `model` has embedded, and their baseline scores in one flat array."""
    found, data = _blobs(connection, t.embeddings.c.levels, pks, model=model)
    return found, np.frombuffer(data, "<f4")


def read_vectors(connection: Connection, pks: Keys, model: str) -> tuple[Keys, NDArray[np.float16]]:
    """The items that `model` has embedded, and their vectors in one flat array."""
    c = t.embeddings.c
    if connection.dialect.name == "sqlite":
        found, data = _blobs(connection, c.vector, pks, model=model)
        return found, np.frombuffer(data, "<f2")
    query = select(c.item_pk, c.vector).where(among(c.item_pk, pks), c.model == model)
    owners, stored = _columns(connection.execute(query).all(), 2)
    return np.array(owners, np.int64), np.array(stored, np.float16).ravel()


def read_regions(connection: Connection, pks: Keys) -> tuple[Keys, NDArray[np.float32]]:
    """The items that have regions, and their features in one flat array."""
    found, data = _blobs(connection, t.regions.c.features, pks)
    return found, np.frombuffer(data, "<f4")


def _blobs(
    connection: Connection, column: Column[Any], pks: Keys, **equal: str
) -> tuple[Keys, bytes]:
    """`pks` ascend. `equal` names other columns with the values that they must have."""
    given = {"first": int(pks[0]), "last": int(pks[-1])} if is_range(pks) else {"pks": pks.tolist()}
    query = _blob_query(column, tuple(equal), ranged="first" in given)
    owners, blobs = _columns(connection.execute(query, given | equal).all(), 2)
    return np.array(owners, np.int64), b"".join(blobs)


@cache
def _blob_query(column: Column[Any], equal: tuple[str, ...], *, ranged: bool) -> Select[Any, Any]:
    """Searches run these, and building one takes longer than running it."""
    c = column.table.c
    owned = c.item_pk.in_(bindparam("pks", expanding=True))
    if ranged:
        owned = c.item_pk.between(bindparam("first"), bindparam("last"))
    query = select(c.item_pk, type_coerce(column, LargeBinary))
    return query.where(owned, *(c[name] == bindparam(name) for name in equal))


def _columns(rows: Sequence[Sequence[Any]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width
