"""The names by which a catalogue can know a picture, and the sidecars that came in zips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from tagbridge.courtesy import courteously
from tagbridge.db import tables as t
from tagbridge.db.database import chunks


@dataclass(frozen=True)
class Names:
    """Each maps names to pictures' keys."""

    ids: dict[str, int]
    entries: dict[str, int]
    """The paths inside one source."""
    others: dict[str, int]
    """Former ids, and the file names of uploads that were given no id."""


@dataclass(frozen=True)
class Origin:
    said: dict[str, Any]
    """What the picture's file said, if it was imported before statements were recorded."""
    sidecar_suffix: str | None = None
    sidecar: bytes | None = None
    """Kept only if it came in a zip, and so cannot be read again for an export."""


def image_ids(connection: Connection, collection_pk: int) -> list[str]:
    c = t.items.c
    query = select(c.id).where(c.collection_pk == collection_pk, c.kind == "image")
    return list(connection.scalars(query))


def names(connection: Connection, collection_pk: int, source: str = "") -> Names:
    item, file, former = t.items.c, t.source_files.c, t.former_ids.c
    images = item.collection_pk == collection_pk, item.kind == "image"
    ids = select(item.id, item.pk).where(*images)
    entries = select(file.entry, file.item_pk).where(
        file.collection_pk == collection_pk, file.source == source
    )
    unnamed = select(item.file_name, item.pk).where(
        *images, item.id == item.sha256, item.file_name.is_not(None)
    )
    moved = select(former.id, former.item_pk).where(
        former.collection_pk == collection_pk, former.item_pk.is_not(None)
    )
    # Of two pictures with one entry, the one that is not missing comes last and wins.
    queries = ids, entries.order_by(file.missing.desc()), unnamed.union_all(moved)
    rows = (courteously(connection.execute(query)) for query in queries)
    return Names(*map(dict, rows))


def namesakes(connection: Connection, collection_pk: int) -> dict[str, dict[int, str]]:
    """By a file's path, the keys and ids of the pictures that could not have it as their id."""
    item, file = t.items.c, t.source_files.c
    query = select(file.entry, item.pk, item.id).where(
        file.collection_pk == collection_pk, file.item_pk == item.pk, file.entry != item.id
    )
    found: dict[str, dict[int, str]] = {}
    for entry, pk, id in connection.execute(query.where(~file.missing).order_by(item.pk)):
        found.setdefault(entry, {})[pk] = id
    return found


def origins(connection: Connection, item_pks: Sequence[int]) -> dict[int, Origin]:
    c = t.origins.c
    query = select(c.item_pk, c.said, c.sidecar_suffix, c.sidecar)
    return {
        item_pk: Origin(*fields)
        for chunk in chunks(item_pks)
        for item_pk, *fields in connection.execute(query.where(c.item_pk.in_(chunk)))
    }


def set_sidecar(connection: Connection, item_pk: int, suffix: str, content: bytes) -> None:
    values = {"sidecar_suffix": suffix, "sidecar": content}
    known = update(t.origins).where(t.origins.c.item_pk == item_pk)
    if not connection.execute(known, values).rowcount:
        connection.execute(insert(t.origins), {**values, "said": {}, "item_pk": item_pk})


def forget_said(connection: Connection, item_pk: int) -> None:
    connection.execute(update(t.origins).where(t.origins.c.item_pk == item_pk).values(said={}))
