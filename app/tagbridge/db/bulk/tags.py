"""The tags of many items, grouped by word."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    case,
    cast,
    exists,
    func,
    null,
    select,
)

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, among, joined, split

_CONFIDENCE_SLOTS = 1024
"""A tag on an item is fetched as one number: item_pk * 1024 + confidence in thousandths."""


class Word(NamedTuple):
    """A tag as it is stored. Only machine tags have a WordNet sense."""

    key: str
    tag: str
    synset: str | None


@dataclass(frozen=True)
class TagRows:
    """Human tags, rejections, and the machine tags that neither of those hides, grouped by word."""

    words: list[Word]
    uses: NDArray[np.intp]
    """For each of `words`, how many consecutive entries it has in the arrays below."""
    pks: Keys
    confidences: NDArray[np.float64]
    human: NDArray[np.bool_]
    rejected: NDArray[np.bool_]


def read_tags(connection: Connection, pks: Keys) -> TagRows:
    """Fetches one row for each word, which is far quicker than one for each tag of each item."""
    h, m = t.human_tags.c, t.machine_tags.c
    human = _uses(
        connection, t.human_tags, null(), case((h.rejected, 0), else_=1), among(h.item_pk, pks)
    )
    conditions = [among(m.item_pk, pks)]
    if human:
        conditions.append(~exists().where(h.item_pk == m.item_pk, h.key == m.key))
    machine = _uses(connection, t.machine_tags, m.synset, m.confidence, *conditions)
    uses = [numbers for _, numbers in (*human, *machine)]
    owners, thousandths = np.divmod(np.concatenate([pks[:0], *uses]), _CONFIDENCE_SLOTS)
    is_human = np.arange(len(owners)) < sum(len(numbers) for _, numbers in human)
    return TagRows(
        [word for word, _ in (*human, *machine)],
        np.array([len(numbers) for numbers in uses], np.intp),
        owners,
        thousandths / 1000,
        is_human,
        is_human & (thousandths == 0),
    )


def _uses(
    connection: Connection,
    table: Table,
    synset: ColumnElement[Any],
    confidence: ColumnElement[Any],
    *conditions: ColumnElement[bool],
) -> list[tuple[Word, Keys]]:
    """Each word, with a packed number for each item that has it: see `_CONFIDENCE_SLOTS`."""
    c = table.c
    number = c.item_pk * _CONFIDENCE_SLOTS + cast(func.round(confidence * 1000), BigInteger)
    groups = [c.key, c.tag, *([synset] if "synset" in c else [])]
    query = select(c.key, c.tag, synset, joined(number)).where(*conditions).group_by(*groups)
    rows = connection.execute(query.order_by(c.key))
    return [(Word(key, tag, sense), split(numbers)) for key, tag, sense, numbers in rows]
