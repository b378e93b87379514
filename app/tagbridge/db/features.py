"""What is computed once from an item's content: its embedding and its regions."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, or_, select, update

from tagbridge.db import tables as t
from tagbridge.db.database import chunks
from tagbridge.db.items import NEVER_TAGGED
from tagbridge_models.arrays import Floats


@dataclass(frozen=True)
class Embedding:
    model: str
    vector: Floats
    levels: Floats


def embeddings(connection: Connection, item_pks: Sequence[int], model: str) -> dict[int, Embedding]:
    """Those of the items' embeddings that `model` made."""
    c = t.embeddings.c
    query = select(c.item_pk, c.vector, c.levels).where(c.model == model)
    return {
        item_pk: Embedding(model, vector, levels)
        for chunk in chunks(item_pks)
        for item_pk, vector, levels in connection.execute(query.where(c.item_pk.in_(chunk)))
    }


def embedded(connection: Connection, collection_pk: int, model: str) -> set[int]:
    c = t.embeddings.c
    query = select(c.item_pk).where(c.collection_pk == collection_pk, c.model == model)
    return set(connection.scalars(query))


def embedding_of_content(connection: Connection, sha256: str, model: str) -> Embedding | None:
    """The embedding of an identical file in any collection."""
    twins = connection.scalars(select(t.items.c.pk).where(t.items.c.sha256 == sha256).limit(20))
    return next(iter(embeddings(connection, list(twins), model).values()), None)


def set_embedding(
    connection: Connection, collection_pk: int, item_pk: int, embedding: Embedding | None
) -> None:
    connection.execute(delete(t.embeddings).where(t.embeddings.c.item_pk == item_pk))
    if embedding is not None:
        row = {**vars(embedding), "collection_pk": collection_pk, "item_pk": item_pk}
        connection.execute(insert(t.embeddings), row)


def set_regions(connection: Connection, item_pk: int, features: Floats) -> None:
    connection.execute(delete(t.regions).where(t.regions.c.item_pk == item_pk))
    connection.execute(insert(t.regions), {"item_pk": item_pk, "features": features})


def outdate_other_models(connection: Connection, collection_pk: int, model: str) -> int:
    """Make stale the items that another model embedded, and return how many there are."""
    c = t.embeddings.c
    # Two ranges can use the index, where "not equal" reads every row.
    others = select(c.item_pk).where(
        c.collection_pk == collection_pk, or_(c.model < model, c.model > model)
    )
    statement = update(t.items).where(t.items.c.pk.in_(others)).values(generation=NEVER_TAGGED)
    return connection.execute(statement).rowcount
