"""Arrays of items' primary keys, and quick ways to get them into and out of SQL."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    bindparam,
    cast,
    func,
)

Keys: TypeAlias = NDArray[np.int64]
"""Items' row keys."""


def keys(connection: Connection, query: Select[Any]) -> Keys:
    """The query's one column of integers."""
    result = connection.execute(query.execution_options(yield_per=50_000)).scalars()
    parts = [np.array(part, np.int64) for part in result.partitions()]
    return np.concatenate([np.empty(0, np.int64), *parts])


def joined(numbers: ColumnElement[Any]) -> ColumnElement[str]:
    """An SQL aggregate that joins integers into one string, for `split`.

    One long string is far quicker to fetch than a row for each number.
    """
    return func.aggregate_strings(cast(numbers, Text), " ")


def split(numbers: str | None) -> Keys:
    """The integers of a string that `joined` made."""
    return np.fromstring(numbers or "", np.int64, sep=" ")


def is_range(pks: Keys) -> bool:
    """Whether ascending keys have no gap."""
    return bool(len(pks) and pks[-1] - pks[0] + 1 == len(pks))


def among(column: ColumnElement[int], pks: Keys) -> ColumnElement[bool]:
    """`column IN pks`, for a few thousand ascending keys. Without gaps it is a quick range."""
    if is_range(pks):
        return column.between(int(pks[0]), int(pks[-1]))
    return column.in_(bindparam(None, pks.tolist(), expanding=True))
