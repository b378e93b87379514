"""Collections and their trained models."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from tagbridge.db import tables as t
from tagbridge.db.types import now
from tagbridge.db.views import shown_items
from tagbridge.errors import NotFoundError
from tagbridge.settings import TaggerName

# A deleted collection has a name that no user can give, until its rows have been removed.
_HIDDEN = "/"
LIVE = ~t.collections.c.name.startswith(_HIDDEN)
"""For a query that joins `collections`: leaves out the deleted ones."""

_NAMED = select(t.collections).where(t.collections.c.name == bindparam("name"))
_REVISIONS = select(t.collections.c.pk, t.collections.c.revision).where(LIVE)


@dataclass(frozen=True)
class Collection:
    pk: int
    name: str
    tagger: TaggerName
    model_version: str | None
    vocabulary_version: int
    generation: int
    revision: int
    created_at: datetime
    pruned_revision: int | None = None
    """The records of items that were deleted up to this revision are gone."""
    forgotten_until: datetime | None = None
    """The records of ids that were deleted up to this moment are gone."""
    public: dict[str, Any] | None = field(default=None, hash=False)
    """Read it with `access.public.of`."""
    opened_at: datetime | None = None
    """When it last became open to visitors."""
    reshaped_at: datetime | None = None
    """When a `public` setting other than the filter last changed."""
    mirrored: bool = False
    """Whether anyone has listed its images through the public view."""


@dataclass(frozen=True)
class TrainedModel:
    collection_pk: int
    version: str
    tagger: TaggerName
    embedding_model: str | None
    training_data: str
    vocabulary_size: int
    params: dict[str, Any]
    quality: dict[str, Any]
    created_at: datetime
    vocabulary_digest: str | None = None
    """`Vocabulary.words_digest` at its training. None if the release kept no such record."""


def find(connection: Connection, name: str) -> Collection | None:
    row = connection.execute(_NAMED, {"name": name}).first()
    return None if row is None else Collection(**row._mapping)


def get(connection: Connection, pk: int) -> Collection:
    query = select(t.collections).where(t.collections.c.pk == pk, LIVE)
    return _existing(connection.execute(query).first())


def every(connection: Connection) -> list[Collection]:
    rows = connection.execute(select(t.collections).where(LIVE).order_by(t.collections.c.name))
    return [Collection(**row._mapping) for row in rows]


def largest(connection: Connection, limit: int) -> list[Collection]:
    """By their number of items, without the empty ones."""
    owner = t.items.c.collection_pk
    by_size = connection.scalars(select(owner).group_by(owner).order_by(func.count().desc())).all()
    live = {collection.pk: collection for collection in every(connection)}
    return [live[pk] for pk in by_size if pk in live][:limit]


def revisions(connection: Connection) -> dict[int, int]:
    return {row.pk: row.revision for row in connection.execute(_REVISIONS)}


def create(connection: Connection, name: str, tagger: TaggerName) -> bool:
    """Returns whether this call created it. Another replica may have done so first."""
    if find(connection, name):
        return False
    values = {"vocabulary_version": 0, "generation": 1, "revision": 0, "created_at": now()}
    try:
        with connection.begin_nested():
            connection.execute(insert(t.collections).values(name=name, tagger=tagger, **values))
    except IntegrityError:
        return False
    return True


def lock(connection: Connection, pk: int, **changes: Any) -> Collection:
    """Begin a write to a collection, and return it with its new revision.

    The row stays locked until the commit, so revisions become visible in order. An index that has
    read revision n has therefore also read all earlier ones.
    """
    statement = (
        update(t.collections)
        .where(t.collections.c.pk == pk, LIVE)
        .values(revision=t.collections.c.revision + 1, **changes)
        .returning(t.collections)
    )
    return _existing(connection.execute(statement).first())


def outdate(connection: Connection, pk: int, **changes: Any) -> Collection:
    """Like `lock`, and marks every item's machine tags as due for retagging."""
    return lock(connection, pk, generation=t.collections.c.generation + 1, **changes)


def rename(connection: Connection, pk: int, name: str) -> Collection | None:
    """None if another collection has the name."""
    try:
        with connection.begin_nested():
            return lock(connection, pk, name=name)
    except IntegrityError:
        return None


def hide(connection: Connection, pk: int) -> None:
    """Delete it for every reader, and free its name. `pruning` then removes its rows."""
    lock(connection, pk, name=f"{_HIDDEN}{pk}")


def hidden(connection: Connection) -> list[int]:
    return list(connection.scalars(select(t.collections.c.pk).where(~LIVE)))


def remove(connection: Connection, pk: int) -> None:
    connection.execute(delete(t.collections).where(t.collections.c.pk == pk))


def counts(connection: Connection, pk: int) -> dict[str, int]:
    query = (
        select(t.items.c.status, t.items.c.kind, func.count())
        .where(t.items.c.collection_pk == pk, *shown_items(connection))
        .group_by(t.items.c.status, t.items.c.kind)
    )
    found = dict.fromkeys(("images", "documents", "pending", "failed"), 0)
    for status, kind, count in connection.execute(query):
        found[f"{kind}s"] += count
        if status in found:
            found[status] += count
    human = t.human_tags.c
    is_image = exists().where(
        t.items.c.pk == human.item_pk, t.items.c.kind == "image", *shown_items(connection)
    )
    tagged = select(func.count(human.item_pk.distinct())).where(
        human.collection_pk == pk, human.rejected.is_(False), is_image
    )
    return {**found, "tagged": connection.execute(tagged).scalar_one()}


def count_outdated(connection: Connection, collection: Collection) -> int:
    items = t.items.c
    query = select(func.count()).where(
        items.collection_pk == collection.pk,
        items.kind == "image",
        items.status == "ready",
        items.generation != collection.generation,
        *shown_items(connection),
    )
    return connection.execute(query).scalar_one()


def trained(connection: Connection, pk: int) -> Sequence[TrainedModel]:
    """The collection's trained models, newest first."""
    models = t.trained_models
    query = select(models).where(models.c.collection_pk == pk).order_by(models.c.created_at.desc())
    return [TrainedModel(**row._mapping) for row in connection.execute(query)]


def add_trained(connection: Connection, model: TrainedModel) -> None:
    models = t.trained_models
    same = models.c.collection_pk == model.collection_pk, models.c.version == model.version
    connection.execute(delete(models).where(*same))
    connection.execute(insert(models).values(**asdict(model)))


def remove_trained(connection: Connection, pk: int, versions: Sequence[str]) -> None:
    c = t.trained_models.c
    connection.execute(
        delete(t.trained_models).where(c.collection_pk == pk, c.version.in_(versions))
    )


def fill_in_digests(connection: Connection, pk: int, digest: str) -> None:
    """Before an edit, models without a `vocabulary_digest` get that of the outgoing vocabulary."""
    models = t.trained_models
    lacking = models.c.collection_pk == pk, models.c.vocabulary_digest.is_(None)
    connection.execute(update(models).where(*lacking).values(vocabulary_digest=digest))


def _existing(row: Any) -> Collection:
    if row is None:
        raise NotFoundError("The collection has been deleted. Create it again with PUT.")
    return Collection(**row._mapping)
