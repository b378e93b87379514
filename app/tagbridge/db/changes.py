"""What an index reads to catch up with a collection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    LargeBinary,
    Select,
    Table,
    Text,
    bindparam,
    case,
    cast,
    exists,
    func,
    null,
    select,
    type_coerce,
)

from tagbridge.db import tables as t

Keys: TypeAlias = NDArray[np.int64]
"""Items' row keys."""

_PER_ITEM = 1024
# Every search runs this, and building a statement takes longer than running it.
_IDS = select(t.items.c.pk, t.items.c.id).where(t.items.c.pk.in_(bindparam("pks", expanding=True)))


class Word(NamedTuple):
    """A tag as it is stored. Only a tagger gives it a sense."""

    key: str
    tag: str
    synset: str | None


@dataclass(frozen=True)
class TagRows:
    """People's decisions, and the machine tags that none hides, grouped by word."""

    words: list[Word]
    uses: NDArray[np.intp]
    """For each of `words`, how many places it takes in the arrays below."""
    pks: Keys
    confidences: NDArray[np.float64]
    human: NDArray[np.bool_]
    rejected: NDArray[np.bool_]


def keys(connection: Connection, query: Select[Any]) -> Keys:
    """The query's one column of integers."""
    result = connection.execute(query.execution_options(yield_per=50_000)).scalars()
    parts = [np.array(part, np.int64) for part in result.partitions()]
    return np.concatenate([np.empty(0, np.int64), *parts])


def changed(connection: Connection, collection_pk: int, since: int) -> Keys:
    """Ascending. An item's key is above those of all older items of its collection."""
    return np.sort(keys(connection, select(t.items.c.pk).where(*_since(collection_pk, since))))


def deleted(connection: Connection, collection_pk: int, since: int) -> Keys:
    c = t.deletions.c
    query = select(c.item_pk).where(c.collection_pk == collection_pk, c.revision > since)
    return np.sort(keys(connection, query))


def documents(connection: Connection, pks: Keys) -> Keys:
    c = t.items.c
    return keys(connection, select(c.pk).where(_among(c.pk, pks), c.kind == "document"))


def id_order(connection: Connection, collection_pk: int) -> Keys:
    """All items, by kind and then by id."""
    c = t.items.c
    query = select(c.pk).where(c.collection_pk == collection_pk).order_by(c.kind, c.id)
    return keys(connection, query)


def predecessors(connection: Connection, pks: Keys) -> list[tuple[int, int | None]]:
    """In the order of kind and id: each item, and the one of its kind that comes just before."""
    c, other = t.items.c, t.items.alias().c
    before = (
        select(other.pk)
        .where(other.collection_pk == c.collection_pk, other.kind == c.kind, other.id < c.id)
        .order_by(other.id.desc())
        .limit(1)
    )
    query = select(c.pk, before.scalar_subquery()).where(c.pk.in_(pks.tolist()))
    return [(pk, found) for pk, found in connection.execute(query.order_by(c.kind, c.id))]


def ids(connection: Connection, pks: Sequence[int]) -> list[str]:
    """In the order asked for, without those that are gone."""
    found = {row.pk: row.id for row in connection.execute(_IDS, {"pks": pks})}
    return [found[pk] for pk in pks if pk in found]


def has_embeddings(connection: Connection, collection_pk: int) -> bool:
    query = select(exists().where(t.embeddings.c.collection_pk == collection_pk))
    return bool(connection.scalar(query))


def tags(connection: Connection, pks: Keys) -> TagRows:
    """One row for each word comes back, which is far quicker than one for each use."""
    h, m = t.human_tags.c, t.machine_tags.c
    human = _uses(
        connection, t.human_tags, null(), case((h.rejected, 0), else_=1), _among(h.item_pk, pks)
    )
    conditions = [_among(m.item_pk, pks)]
    if human:
        conditions.append(~exists().where(h.item_pk == m.item_pk, h.key == m.key))
    machine = _uses(connection, t.machine_tags, m.synset, m.confidence, *conditions)
    uses = [numbers for _, numbers in (*human, *machine)]
    owners, thousandths = np.divmod(np.concatenate([pks[:0], *uses]), _PER_ITEM)
    is_human = np.arange(len(owners)) < sum(len(numbers) for _, numbers in human)
    return TagRows(
        [word for word, _ in (*human, *machine)],
        np.array([len(numbers) for numbers in uses], np.intp),
        owners,
        thousandths / 1000,
        is_human,
        is_human & (thousandths == 0),
    )


def joined(numbers: ColumnElement[Any]) -> ColumnElement[str]:
    """Aggregates whole numbers into one string, for `split`."""
    return func.aggregate_strings(cast(numbers, Text), " ")


def split(numbers: str | None) -> Keys:
    return np.fromstring(numbers or "", np.int64, sep=" ")


def _uses(
    connection: Connection,
    table: Table,
    synset: ColumnElement[Any],
    confidence: ColumnElement[Any],
    *conditions: ColumnElement[bool],
) -> list[tuple[Word, Keys]]:
    """Each word with a number for each use, which holds the item and the confidence."""
    c = table.c
    number = c.item_pk * _PER_ITEM + cast(func.round(confidence * 1000), BigInteger)
    groups = [c.key, c.tag, *([synset] if "synset" in c else [])]
    query = select(c.key, c.tag, synset, joined(number)).where(*conditions).group_by(*groups)
    rows = connection.execute(query.order_by(c.key))
    return [(Word(key, tag, sense), split(numbers)) for key, tag, sense, numbers in rows]


def levels(connection: Connection, pks: Keys, model: str) -> tuple[Keys, NDArray[np.float32]]:
    """The items that `model` has embedded, and their levels end to end."""
    c = t.embeddings.c
    found, data = _blobs(connection, c.item_pk, c.levels, pks, c.model == model)
    return found, np.frombuffer(data, "<f4")


def vectors(connection: Connection, pks: Keys, model: str) -> tuple[Keys, NDArray[np.float16]]:
    """The items that `model` has embedded, and their vectors end to end."""
    c = t.embeddings.c
    if connection.dialect.name == "sqlite":
        found, data = _blobs(connection, c.item_pk, c.vector, pks, c.model == model)
        return found, np.frombuffer(data, "<f2")
    query = select(c.item_pk, c.vector).where(_among(c.item_pk, pks), c.model == model)
    owners, stored = _columns(connection.execute(query).all(), 2)
    return np.array(owners, np.int64), np.array(stored, np.float16).ravel()


def regions(connection: Connection, pks: Keys) -> tuple[Keys, NDArray[np.float32]]:
    """The items that have regions, and their features end to end."""
    found, data = _blobs(connection, t.regions.c.item_pk, t.regions.c.features, pks)
    return found, np.frombuffer(data, "<f4")


def _blobs(
    connection: Connection,
    owner: ColumnElement[int],
    column: ColumnElement[Any],
    pks: Keys,
    *conditions: ColumnElement[bool],
) -> tuple[Keys, bytes]:
    query = select(owner, type_coerce(column, LargeBinary)).where(_among(owner, pks), *conditions)
    owners, blobs = _columns(connection.execute(query).all(), 2)
    return np.array(owners, np.int64), b"".join(blobs)


def _among(column: ColumnElement[int], pks: Keys) -> ColumnElement[bool]:
    """For a few thousand ascending keys. A run without gaps is far quicker to read as a range."""
    if len(pks) and pks[-1] - pks[0] + 1 == len(pks):
        return column.between(int(pks[0]), int(pks[-1]))
    return column.in_(bindparam(None, pks.tolist(), expanding=True))


def _since(collection_pk: int, revision: int) -> list[ColumnElement[bool]]:
    return [t.items.c.collection_pk == collection_pk, t.items.c.revision > revision]


def _columns(rows: Sequence[Sequence[Any]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width
