"""Images and documents. Every write takes a collection that `collections.lock` returned.

Every read gives only what the connection's view shows: no hidden item, and no hidden field.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from itertools import starmap
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from tagbridge.db import tables as t
from tagbridge.db.access import departures
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.provenance import former_ids
from tagbridge.db.types import now
from tagbridge.db.views import shown_items, view_of
from tagbridge.errors import NotFoundError
from tagbridge.fields.values import POSITION_KEYS, field_key

Kind: TypeAlias = Literal["image", "document"]
Status: TypeAlias = Literal["pending", "ready", "failed"]

NEVER_TAGGED = 0
"""An item with this generation is due for tagging, because no collection ever has it."""


@dataclass(frozen=True)
class Item:
    pk: int
    collection_pk: int
    kind: Kind
    id: str
    status: Status
    error: str | None
    generation: int
    revision: int
    created_at: datetime
    updated_at: datetime
    sha256: str | None
    media_type: str | None
    width: int | None
    height: int | None
    source_path: bytes | None
    category: str | None
    metadata: dict[str, Any]
    title: str | None
    text: str | None
    file_name: str | None
    has_original: bool
    missing: bool
    hidden: bool = False

    @property
    def identity(self) -> str:
        """Stays the same through moves, backups and undo, and differs in any other collection."""
        return self.created_at.isoformat()

    @property
    def parked_id(self) -> str:
        """An id for the moment between another picture taking its own and its moving on."""
        return f"{self.own_id}~moving-{self.pk}"

    @property
    def own_id(self) -> str:
        return self.id.removesuffix(f"~moving-{self.pk}")


def find(connection: Connection, collection_pk: int, kind: Kind, id: str) -> Item | None:
    found = _select(connection, *_of(collection_pk, kind), t.items.c.id == id)
    return found[0] if found else None


def resolve(connection: Connection, collection_pk: int, id: str) -> Item | None:
    """The picture that has this id, or else the one that had it before it moved."""
    if not _storable(id):
        return None
    if item := find(connection, collection_pk, "image", id):
        return item
    if view_of(connection).restricted and not departures.has(connection, collection_pk, id):
        return None  # It had that id only while it was hidden.
    moved = former_ids.moved_picture(connection, collection_pk, id)
    return next(iter(by_pk(connection, [moved] if moved else [])), None)


def get(connection: Connection, collection: Collection, kind: Kind, id: str) -> Item:
    if kind == "image":
        item = resolve(connection, collection.pk, id)
    else:
        item = find(connection, collection.pk, kind, id) if _storable(id) else None
    if item is None:
        raise NotFoundError(
            f"The collection {collection.name!r} has no {kind} with the id {id[:600]!r}."
        )
    return item


def by_pk(connection: Connection, pks: Sequence[int]) -> list[Item]:
    """In the order asked for, without those that are gone."""
    query = _by_pk(*shown_items(connection))
    rows = (row for chunk in chunks(pks) for row in connection.execute(query, {"pks": chunk}).all())
    found = {item.pk: item for item in _as_seen(connection, list(starmap(Item, rows)))}
    return [found[pk] for pk in pks if pk in found]


def page(
    connection: Connection,
    collection_pk: int,
    kind: Kind,
    *,
    limit: int,
    after: str | None = None,
    updated_since: datetime | None = None,
) -> list[Item]:
    """Items in the order of their ids, from the first id above `after`."""
    conditions = _listed(connection, collection_pk, kind, updated_since)
    if after is not None:
        conditions.append(t.items.c.id > after)
    query = select(t.items).where(*conditions).order_by(t.items.c.id).limit(limit)
    return _as_seen(connection, [Item(**row._mapping) for row in connection.execute(query)])


def count(
    connection: Connection, collection_pk: int, kind: Kind, updated_since: datetime | None = None
) -> int:
    query = select(func.count()).where(*_listed(connection, collection_pk, kind, updated_since))
    return connection.execute(query).scalar_one()


def pending(connection: Connection, collection_pk: int) -> list[int]:
    query = select(t.items.c.pk).where(*_pending(collection_pk))
    return sorted(connection.scalars(query))


def count_pending(connection: Connection, collection_pk: int) -> int:
    return connection.execute(select(func.count()).where(*_pending(collection_pk))).scalar_one()


def failed(connection: Connection, collection_pk: int) -> set[int]:
    c = t.items.c
    query = select(c.pk).where(c.collection_pk == collection_pk, c.status == "failed")
    return set(connection.scalars(query))


def stale(connection: Connection, collection: Collection) -> list[int]:
    """The items whose machine tags were not made with the collection's current settings."""
    query = select(t.items.c.pk).where(
        t.items.c.collection_pk == collection.pk, t.items.c.generation != collection.generation
    )
    return sorted(connection.scalars(query))


def with_content(connection: Connection, collection_pk: int, sha256: str) -> list[Item]:
    """The collection's images that have these bytes."""
    # The collection is tested in Python, or SQLite may scan it and ignore the hash index.
    found = _select(connection, t.items.c.sha256 == sha256)
    return [item for item in found if item.collection_pk == collection_pk]


def create(connection: Connection, locked: Collection, kind: Kind, id: str, **values: Any) -> Item:
    if kind == "image":
        former_ids.forget(connection, locked.pk, id)
    moment = now()
    fresh = {"status": "pending", "generation": NEVER_TAGGED, "metadata": {}, "created_at": moment}
    statement = insert(t.items).returning(t.items)
    row = {"collection_pk": locked.pk, "kind": kind, "id": id, **fresh, **values}
    stamp = {"revision": locked.revision, "updated_at": moment}
    return Item(**connection.execute(statement, {**row, **stamp}).one()._mapping)


def change(
    connection: Connection, locked: Collection, pk: int, *, visibly: bool = True, **values: Any
) -> Item:
    """Also call this after changing only an item's tags or vector, so that indexes see it.

    Without `visibly`, the item does not count as updated.
    """
    statement = update(t.items).where(t.items.c.pk == pk).returning(t.items)
    stamp = {"revision": locked.revision, "updated_at": now()} if visibly else {}
    return Item(**connection.execute(statement, {**values, **stamp}).one()._mapping)


def rename(connection: Connection, locked: Collection, item: Item, id: str) -> None:
    """The old id goes on answering, until another picture takes it."""
    change(connection, locked, item.pk, id=id)
    former_ids.forget(connection, locked.pk, id)
    if find(connection, locked.pk, "image", item.own_id) is None:
        former_ids.add(connection, locked.pk, item.own_id, item.pk)


def mark_tagged(
    connection: Connection, locked: Collection, pks: Sequence[int], generation: int
) -> None:
    """Like `change`, for many items whose machine tags are now those of `generation`."""
    values = {"status": "ready", "error": None, "generation": generation}
    stamp = {"revision": locked.revision, "updated_at": now()}
    for chunk in chunks(pks):
        connection.execute(update(t.items).where(t.items.c.pk.in_(chunk)), {**values, **stamp})


def remove(connection: Connection, locked: Collection, item: Item) -> None:
    connection.execute(delete(t.items).where(t.items.c.pk == item.pk))
    tombstone = {"collection_pk": locked.pk, "revision": locked.revision, "item_pk": item.pk}
    connection.execute(insert(t.deletions), tombstone)
    if item.kind == "image" and find(connection, locked.pk, "image", item.own_id) is None:
        former_ids.add(connection, locked.pk, item.own_id, None)
    if item.kind == "image" and not item.hidden:
        departures.add(connection, locked.pk, item.own_id)


def _storable(text: str) -> bool:
    return not any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text)


def _of(collection_pk: int, kind: Kind) -> list[ColumnElement[bool]]:
    return [t.items.c.collection_pk == collection_pk, t.items.c.kind == kind]


def _listed(
    connection: Connection, collection_pk: int, kind: Kind, updated_since: datetime | None
) -> list[ColumnElement[bool]]:
    conditions = [*_of(collection_pk, kind), *shown_items(connection)]
    reshaped_at = view_of(connection).reshaped_at
    if updated_since is not None and not (reshaped_at and reshaped_at >= updated_since):
        conditions.append(t.items.c.updated_at >= updated_since)
    return conditions


def _pending(collection_pk: int) -> list[ColumnElement[bool]]:
    return [t.items.c.collection_pk == collection_pk, t.items.c.status == "pending"]


@cache
def _by_pk(*conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Every search runs it, and building a statement takes longer than running it."""
    columns = [t.items.c[field.name] for field in fields(Item)]
    return select(*columns).where(t.items.c.pk.in_(bindparam("pks")), *conditions)


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[Item]:
    rows = connection.execute(select(t.items).where(*conditions, *shown_items(connection)))
    return _as_seen(connection, [Item(**row._mapping) for row in rows])


def _as_seen(connection: Connection, found: list[Item]) -> list[Item]:
    view = view_of(connection)
    if not view.restricted:
        return found
    private = _private_keys(connection, found) if view.hides_private else set()
    private_in = {pk for pk, _ in private}
    blanked: dict[str, Any] = {name: None for name in ("category", "file_name") if view.hides(name)}
    seen = []
    for item in found:
        shown = item.metadata
        if item.pk in private_in:
            shown = {k: v for k, v in shown.items() if (item.pk, field_key(k)) not in private}
        changes: dict[str, Any] = {
            "metadata": view.without_hidden(shown) if view.names_fields else shown,
            "updated_at": max(item.updated_at, view.reshaped_at or item.updated_at),
        }
        seen.append(Item(**vars(item) | changes | blanked))
    return seen


def _private_keys(connection: Connection, found: Sequence[Item]) -> set[tuple[int, str]]:
    c = t.field_values.c
    spellings = {key for item in found for key in item.metadata}
    positions = {key for key in spellings if field_key(key) in POSITION_KEYS}
    if not (placed := [item.pk for item in found if not positions.isdisjoint(item.metadata)]):
        return set()
    query = select(c.item_pk, c.key).where(c.private)
    rows = (
        row for pks in chunks(placed) for row in connection.execute(query.where(c.item_pk.in_(pks)))
    )
    return {(pk, key) for pk, key in rows}
