"""Catalogue rows, and sidecars that came alone, until their picture arrives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from tagbridge.db import tables as t
from tagbridge.db.database import chunks


@dataclass(frozen=True)
class WaitingRow:
    source: str
    stem: str
    reference: str
    """How the row names its picture."""
    record: dict[str, Any]
    sidecar: bytes | None


_ROWS = t.waiting_rows.c


def references(
    connection: Connection, collection_pk: int, stem: str | None = None
) -> list[tuple[int, str, str]]:
    """Each row's key, source and reference, oldest first."""
    query = select(_ROWS.pk, _ROWS.source, _ROWS.reference).where(
        _ROWS.collection_pk == collection_pk
    )
    rows = connection.execute(query if stem is None else query.where(_ROWS.stem == stem))
    return sorted((pk, source, reference) for pk, source, reference in rows)


def by_pk(connection: Connection, pks: Sequence[int]) -> dict[int, WaitingRow]:
    query = select(_ROWS.pk, *(_ROWS[name] for name in WaitingRow.__dataclass_fields__))
    return {
        pk: WaitingRow(*fields)
        for chunk in chunks(pks)
        for pk, *fields in connection.execute(query.where(_ROWS.pk.in_(chunk)).order_by(_ROWS.pk))
    }


def equal_to(connection: Connection, collection_pk: int, row: WaitingRow) -> list[int]:
    query = select(_ROWS.pk).where(
        _ROWS.collection_pk == collection_pk,
        _ROWS.stem == row.stem,
        _ROWS.reference == row.reference,
    )
    found = by_pk(connection, connection.scalars(query).all())
    return [pk for pk, other in found.items() if other == row]


def add(connection: Connection, collection_pk: int, rows: Sequence[WaitingRow]) -> None:
    if rows:
        values = [{**vars(row), "collection_pk": collection_pk} for row in rows]
        connection.execute(insert(t.waiting_rows), values)


def remove(connection: Connection, pks: Sequence[int]) -> None:
    for chunk in chunks(pks):
        connection.execute(delete(t.waiting_rows).where(_ROWS.pk.in_(chunk)))
