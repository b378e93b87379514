"""Named keys. A revoked key keeps its row, so a server that has had one never lets everyone in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update
from sqlalchemy.exc import IntegrityError

from tagbridge.db import tables as t
from tagbridge.db.collections import LIVE
from tagbridge.db.types import now

Role: TypeAlias = Literal["read", "review", "write", "admin"]

_KEY, _GRANT = t.api_keys.c, t.key_collections.c
_ANY = select(exists().select_from(t.api_keys))


@dataclass(frozen=True)
class ApiKey:
    pk: int
    name: str
    role: Role
    digest: str = field(repr=False)
    created_at: datetime
    expires_at: datetime | None
    collections: dict[str, int] | None
    """The names and row keys of the only collections that it opens. None stands for all."""

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= now()


def ever_made(connection: Connection) -> bool:
    return bool(connection.scalar(_ANY))


def every(connection: Connection) -> list[ApiKey]:
    return _select(connection)


def with_digest(connection: Connection, digest: str) -> ApiKey | None:
    return next(iter(_select(connection, _KEY.digest == digest)), None)


def by_pk(connection: Connection, pk: int) -> ApiKey | None:
    return next(iter(_select(connection, _KEY.pk == pk)), None)


def add(
    connection: Connection,
    name: str,
    role: Role,
    digest: str,
    expires_at: datetime | None,
    collection_pks: Sequence[int] | None,
) -> ApiKey | None:
    """None if a key that is not revoked has the name."""
    connection.execute(delete(t.api_keys).where(_KEY.name == name, _KEY.digest.is_(None)))
    row = {"name": name, "role": role, "digest": digest, "limited": collection_pks is not None}
    statement = insert(t.api_keys).values(**row, created_at=now(), expires_at=expires_at)
    try:
        with connection.begin_nested():
            pk = connection.execute(statement.returning(_KEY.pk)).scalar_one()
    except IntegrityError:
        return None
    if collection_pks:
        grants = [{"api_key_pk": pk, "collection_pk": one} for one in set(collection_pks)]
        connection.execute(insert(t.key_collections), grants)
    return by_pk(connection, pk)


def revoke(connection: Connection, pk: int) -> None:
    connection.execute(update(t.api_keys).where(_KEY.pk == pk).values(digest=None))


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[ApiKey]:
    query = select(t.api_keys).where(_KEY.digest.is_not(None), *conditions).order_by(_KEY.name)
    return [
        ApiKey(
            *(row.pk, row.name, row.role, row.digest, row.created_at, row.expires_at),
            collections=_collections(connection, row.pk) if row.limited else None,
        )
        for row in connection.execute(query).all()
    ]


def _collections(connection: Connection, pk: int) -> dict[str, int]:
    c = t.collections.c
    query = select(c.name, c.pk).join(t.key_collections).where(_GRANT.api_key_pk == pk, LIVE)
    return {row.name: row.pk for row in connection.execute(query.order_by(c.name))}
