"""What imports remember: catalogue rows that wait for an image, and what each file last said."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from tagbridge.db import tables as t
from tagbridge.db.database import chunks


@dataclass(frozen=True)
class WaitingRow:
    pk: int
    reference: str
    record: dict[str, Any]
    sidecar: bytes | None


@dataclass(frozen=True)
class Origin:
    """What an image's file and sidecars said when they were last read."""

    said: dict[str, Any]
    sidecar_suffix: str | None = None
    sidecar: bytes | None = None
    """Kept only if it came in a zip, and so cannot be read again for an export."""


def image_states(
    connection: Connection, collection_pk: int, ids: Sequence[str]
) -> dict[str, tuple[str | None, bytes | None]]:
    """The fingerprint and source path of those that are stored. A failed one has no fingerprint."""
    c = t.items.c
    query = select(c.id, c.status, c.fingerprint, c.source_path).where(
        c.collection_pk == collection_pk, c.kind == "image"
    )
    return {
        id: (None if status == "failed" else fingerprint, path)
        for chunk in chunks(ids)
        for id, status, fingerprint, path in connection.execute(query.where(c.id.in_(chunk)))
    }


def image_ids(connection: Connection, collection_pk: int) -> list[str]:
    c = t.items.c
    query = select(c.id).where(c.collection_pk == collection_pk, c.kind == "image")
    return list(connection.scalars(query))


def add_waiting(
    connection: Connection,
    collection_pk: int,
    stem: str,
    reference: str,
    record: dict[str, Any],
    sidecar: bytes | None,
) -> None:
    """Rows are kept in order of arrival. An identical earlier one makes way."""
    c = t.waiting_rows.c
    same = select(c.pk, c.record).where(
        c.collection_pk == collection_pk, c.stem == stem, c.reference == reference
    )
    if twins := [pk for pk, earlier in connection.execute(same) if earlier == record]:
        take_waiting(connection, twins)
    row = {"stem": stem, "reference": reference, "record": record, "sidecar": sidecar}
    connection.execute(insert(t.waiting_rows), {"collection_pk": collection_pk, **row})


def waiting_references(
    connection: Connection, collection_pk: int, stem: str | None = None, exact: str | None = None
) -> list[tuple[int, str]]:
    c = t.waiting_rows.c
    query = select(c.pk, c.reference).where(c.collection_pk == collection_pk)
    if stem is not None:
        query = query.where(c.stem == stem)
    if exact is not None:
        query = query.where(c.reference == exact)
    return sorted((pk, reference) for pk, reference in connection.execute(query))


def take_waiting(connection: Connection, pks: Sequence[int]) -> list[WaitingRow]:
    """Remove rows and return them, oldest first."""
    c = t.waiting_rows.c
    statement = delete(t.waiting_rows).where(c.pk.in_(pks))
    rows = connection.execute(statement.returning(c.pk, c.reference, c.record, c.sidecar))
    return sorted((WaitingRow(*row) for row in rows), key=lambda row: row.pk)


def origins(connection: Connection, item_pks: Sequence[int]) -> dict[int, Origin]:
    c = t.origins.c
    query = select(c.item_pk, c.said, c.sidecar_suffix, c.sidecar)
    return {
        item_pk: Origin(*fields)
        for chunk in chunks(item_pks)
        for item_pk, *fields in connection.execute(query.where(c.item_pk.in_(chunk)))
    }


def set_origin(connection: Connection, item_pk: int, origin: Origin) -> None:
    connection.execute(delete(t.origins).where(t.origins.c.item_pk == item_pk))
    if origin.said or origin.sidecar:
        connection.execute(insert(t.origins), {**vars(origin), "item_pk": item_pk})


def set_source(
    connection: Connection, item_pk: int, fingerprint: str, source_path: bytes | None
) -> None:
    """No reply or index shows these, so the item does not count as updated."""
    statement = update(t.items).where(t.items.c.pk == item_pk)
    connection.execute(statement.values(fingerprint=fingerprint, source_path=source_path))
