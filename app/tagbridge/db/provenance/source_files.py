"""The file that each source holds of a picture. A picture may lie in several sources."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from tagbridge.db import tables as t
from tagbridge.db.database import chunks


@dataclass(frozen=True)
class SourceFile:
    source: str
    entry: str
    """Its path inside the source. That is also the picture's id, unless the id was taken."""
    sha256: str
    size: int
    fingerprint: str = ""
    """Lets an import tell, without reading them, that the file and its sidecars are unchanged."""
    location: bytes | None = None
    """Where it lies, in the file system's own bytes. None if it came in a zip or an upload."""
    missing: bool = False


@dataclass(frozen=True)
class StoredPicture:
    """A picture, with one of its files."""

    pk: int
    id: str
    file: SourceFile


_FILES = t.source_files.c
_FIELDS = [_FILES[name] for name in SourceFile.__dataclass_fields__]


def of_items(connection: Connection, item_pks: Sequence[int]) -> dict[int, list[SourceFile]]:
    query = select(_FILES.item_pk, *_FIELDS).order_by(_FILES.source)
    found = defaultdict(list)
    for chunk in chunks(item_pks):
        for item_pk, *fields in connection.execute(query.where(_FILES.item_pk.in_(chunk))):
            found[item_pk].append(SourceFile(*fields))
    return found


def replace(
    connection: Connection, collection_pk: int, item_pk: int, new: Sequence[SourceFile]
) -> None:
    connection.execute(delete(t.source_files).where(_FILES.item_pk == item_pk))
    owner = {"collection_pk": collection_pk, "item_pk": item_pk}
    if new:
        connection.execute(insert(t.source_files), [{**vars(file), **owner} for file in new])


def fingerprints(
    connection: Connection, collection_pk: int, source: str
) -> Sequence[tuple[int, str, str, bytes | None, bool]]:
    """Each file's item, entry, fingerprint, location and `missing`: the least an import reads."""
    query = select(
        _FILES.item_pk, _FILES.entry, _FILES.fingerprint, _FILES.location, _FILES.missing
    ).where(_FILES.collection_pk == collection_pk, _FILES.source == source)
    return connection.execute(query).all()


def sources(connection: Connection, collection_pk: int) -> list[str]:
    query = select(_FILES.source).where(_FILES.collection_pk == collection_pk).distinct()
    return sorted(connection.scalars(query))


def of_source(connection: Connection, source: str, item_pks: Sequence[int]) -> list[StoredPicture]:
    return list(_pictures(connection, _FILES.item_pk, item_pks, _FILES.source == source))


def with_ids(connection: Connection, collection_pk: int, ids: Sequence[str]) -> list[StoredPicture]:
    own = t.items.c.collection_pk == collection_pk, t.items.c.kind == "image"
    return list(_pictures(connection, t.items.c.id, ids, *own))


def with_sizes(
    connection: Connection, collection_pk: int, sizes: Sequence[int]
) -> list[StoredPicture]:
    return list(_pictures(connection, _FILES.size, sizes, _FILES.collection_pk == collection_pk))


def _pictures(
    connection: Connection,
    column: ColumnElement[int] | ColumnElement[str],
    values: Sequence[int] | Sequence[str],
    *conditions: ColumnElement[bool],
) -> Iterator[StoredPicture]:
    query = select(t.items.c.pk, t.items.c.id, *_FIELDS).join(t.source_files).where(*conditions)
    for chunk in chunks(values):
        for pk, id, *fields in connection.execute(query.where(column.in_(chunk))):
            yield StoredPicture(pk, id, SourceFile(*fields))
