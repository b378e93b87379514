"""Tokens that tie a file with a search index to the database that it was read from.

A token is stored after its file is written. So a database that has it also has every write that
the file holds, whereas an older copy may have reached the same revision by other writes.
"""

from sqlalchemy import Connection, delete, exists, insert, select

from tagbridge.db import collections
from tagbridge.db import tables as t
from tagbridge.db.types import now

_KEPT = 100
"""For each collection. Every replica has files of its own."""


def has(connection: Connection, collection_pk: int, token: str) -> bool:
    c = t.saved_indexes.c
    found = exists().where(c.collection_pk == collection_pk, c.token == token)
    return bool(connection.scalar(select(found)))


def add(connection: Connection, collection_pk: int, token: str) -> None:
    """Raises NotFoundError if the collection has been deleted."""
    c, owner = t.saved_indexes.c, collections.get(connection, collection_pk).pk
    own = c.collection_pk == owner
    newest = select(c.token).where(own).order_by(c.created_at.desc()).limit(_KEPT - 1)
    connection.execute(delete(t.saved_indexes).where(own, c.token.not_in(newest)))
    row = {"collection_pk": owner, "token": token, "created_at": now()}
    connection.execute(insert(t.saved_indexes).values(row))
