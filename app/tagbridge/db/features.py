"""What is computed once from an item's content: its embedding, cells and regions."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Select, delete, exists, func, insert, or_, select, update

from tagbridge.db import tables as t
from tagbridge.db.database import chunks
from tagbridge.db.items import NEVER_TAGGED
from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding import Cells
from tagbridge_models.taggers.base import Picture


@dataclass(frozen=True)
class Embedding:
    model: str
    vector: Floats
    baselines: Floats
    """Its cosines with its best, third best, ... default word."""
    cells: Cells | None = None
    """None for a document, and for a picture that was embedded before cells existed."""

    def picture(self, pixels: Pixels | None = None) -> Picture:
        return Picture(pixels, self.vector, self.cells)


def embeddings(connection: Connection, item_pks: Sequence[int], model: str) -> dict[int, Embedding]:
    """Those of the items' embeddings that `model` made."""
    c = t.embeddings.c
    query = select(c.item_pk, c.vector, c.levels, t.cells.c.data).where(c.model == model)
    query = query.outerjoin_from(t.embeddings, t.cells, t.cells.c.item_pk == c.item_pk)
    return {
        item_pk: Embedding(model, vector, baselines, data and Cells(data))
        for chunk in chunks(item_pks)
        for item_pk, vector, baselines, data in connection.execute(
            query.where(c.item_pk.in_(chunk))
        )
    }


def cells(connection: Connection, item_pks: Sequence[int], model: str) -> dict[int, Cells]:
    """Those of the items' cells that `model` made."""
    c = t.cells.c
    query = select(c.item_pk, c.data).where(c.model == model)
    return {
        item_pk: Cells(data)
        for chunk in chunks(item_pks)
        for item_pk, data in connection.execute(query.where(c.item_pk.in_(chunk))).all()
    }


def model_of(connection: Connection, item_pk: int) -> str | None:
    """The model that made the item's vector, if it has one."""
    c = t.embeddings.c
    model: str | None = connection.scalar(select(c.model).where(c.item_pk == item_pk))
    return model


def embedded(connection: Connection, collection_pk: int, model: str) -> set[int]:
    c = t.embeddings.c
    query = select(c.item_pk).where(c.collection_pk == collection_pk, c.model == model)
    return set(connection.scalars(query))


def embedding_of_content(connection: Connection, sha256: str, model: str) -> Embedding | None:
    """The embedding of an identical file in any collection, if it has cells."""
    twins = connection.scalars(select(t.items.c.pk).where(t.items.c.sha256 == sha256).limit(20))
    found = embeddings(connection, list(twins), model).values()
    return next((embedding for embedding in found if embedding.cells), None)


def set_embedding(
    connection: Connection, collection_pk: int, item_pk: int, embedding: Embedding | None
) -> None:
    for table in (t.embeddings, t.cells):
        connection.execute(delete(table).where(table.c.item_pk == item_pk))
    if embedding is None:
        return
    row = {"item_pk": item_pk, "model": embedding.model}
    whole = {
        "collection_pk": collection_pk,
        "vector": embedding.vector,
        "levels": embedding.baselines,
    }
    connection.execute(insert(t.embeddings), row | whole)
    if embedding.cells:
        connection.execute(insert(t.cells), row | {"data": embedding.cells.data})


def set_regions(connection: Connection, item_pk: int, features: Floats) -> None:
    connection.execute(delete(t.regions).where(t.regions.c.item_pk == item_pk))
    connection.execute(insert(t.regions), {"item_pk": item_pk, "features": features})


def without_cells(connection: Connection, collection_pk: int, model: str) -> list[int]:
    """The images that `model` embedded before cells existed."""
    c = t.embeddings.c
    query = select(c.item_pk).where(
        c.collection_pk == collection_pk,
        c.model == model,
        ~exists().where(t.cells.c.item_pk == c.item_pk),
    )
    images = query.join(t.items).where(t.items.c.kind == "image")
    return sorted(connection.scalars(images))


def models(connection: Connection, collection_pk: int) -> list[str]:
    """The models that made the collection's vectors. Each costs one look into the index."""
    c = t.embeddings.c
    first = select(func.min(c.model)).where(c.collection_pk == collection_pk)
    found = [""]
    while model := connection.scalar(first.where(c.model > found[-1])):
        found.append(model)
    return found[1:]


def commonest_model(connection: Connection, collection_pk: int) -> str | None:
    """The model that made most of the collection's vectors."""
    c = t.embeddings.c

    def count(model: str, most: int) -> int:
        rows = select(c.item_pk).where(c.collection_pk == collection_pk, c.model == model)
        counted = select(func.count()).select_from(rows.limit(most).subquery())
        return connection.execute(counted).scalar_one()

    # One model usually has nearly all, so counting stops as soon as only one reaches the limit.
    leading, most = models(connection, collection_pk), 1_000
    while len(leading) > 1:
        counts = {model: count(model, most) for model in leading}
        leading = [model for model in leading if counts[model] == most]
        leading, most = leading or [max(counts, key=counts.__getitem__)], most * 10
    return leading[0] if leading else None


def of_other_models(connection: Connection, collection_pk: int, model: str) -> list[int]:
    return sorted(connection.scalars(_of_other_models(collection_pk, model)))


def outdate_other_models(connection: Connection, item_pks: Sequence[int], model: str) -> None:
    """Mark those of the items that another model embedded for retagging."""
    c = t.embeddings.c
    others = select(c.item_pk).where(c.item_pk.in_(item_pks), c.model != model)
    statement = update(t.items).where(t.items.c.pk.in_(others))
    connection.execute(statement.values(generation=NEVER_TAGGED))


def _of_other_models(collection_pk: int, model: str) -> Select[int]:
    c = t.embeddings.c
    # Two ranges can use the index, where "not equal" reads every row.
    return select(c.item_pk).where(
        c.collection_pk == collection_pk, or_(c.model < model, c.model > model)
    )
