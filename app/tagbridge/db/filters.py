"""Filtering and sorting by metadata. Text that looks like a number counts as one."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy import ColumnElement, Connection, and_, exists, or_, select

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, joined, split
from tagbridge.db.database import is_restricted
from tagbridge.db.field_values import as_number, fold
from tagbridge.fields import strict

_VALUES = t.metadata_values.c
_HIGHEST_LETTER = "\U0010ffff"
_DATE_PATTERN = "____-__%"


@dataclass(frozen=True)
class Condition:
    key: str
    operator: Literal["=", ">=", "<="]
    value: str


def has_key(connection: Connection, collection_pk: int, key: str) -> bool:
    return bool(connection.scalar(select(exists().where(*_of(connection, collection_pk, key)))))


def satisfying(connection: Connection, collection_pk: int, condition: Condition) -> Keys:
    """The items with a value that meets the condition. One may come several times."""
    query = select(joined(_VALUES.item_pk)).where(*_of(connection, collection_pk, condition.key))
    return np.concatenate(
        [split(connection.scalar(query.where(test))) for test in _tests(condition)]
    )


def ordered(
    connection: Connection,
    collection_pk: int,
    key: str,
    *,
    falling: bool,
    among: Sequence[int] | None,
) -> Generator[Sequence[tuple[int, float | str]], None, None]:
    """Items and their values, a part at a time: all numbers in order, then all other text."""
    for column, kind in (
        (_VALUES.number, _VALUES.number.is_not(None)),
        (_VALUES.text, and_(_VALUES.number.is_(None), _VALUES.text != "")),
    ):
        query = select(_VALUES.item_pk, column).where(kind, _VALUES.position >= 0)
        if among is None:
            query = query.where(*_of(connection, collection_pk, key))
        else:
            query = query.where(_VALUES.item_pk.in_(among), *_visible(connection, key))
        query = query.order_by(column.desc() if falling else column)
        with connection.execute(query.execution_options(yield_per=5_000)) as result:
            for part in result.partitions():
                yield [(pk, value) for pk, value in part]


def _tests(condition: Condition) -> list[ColumnElement[bool]]:
    """SQL conditions of which any may hold. They are run one by one, so each uses an index."""
    text, number = fold(condition.value), as_number(condition.value)
    if condition.operator == "=":
        # Long numbers are identifiers, which differ in digits that a float does not have.
        exact = number is None or abs(number) >= 2**53
        return [_VALUES.text == text if exact else _VALUES.number == number]
    above = condition.operator == ">="
    # With this ending, "<= 2020-05" holds for every day of that month.
    by_text = _VALUES.text >= text if above else _VALUES.text <= text + _HIGHEST_LETTER
    if number is None:
        return [and_(by_text, _VALUES.text != "")]
    tests = [_VALUES.number >= number if above else _VALUES.number <= number]
    if len(text) == 4 and text.isdigit():
        is_date = or_(_VALUES.text.like(_DATE_PATTERN), _VALUES.text.like("____:__:__%"))
        tests.append(and_(by_text, _VALUES.text >= "0", _VALUES.text < ":", is_date))
    return tests


def _of(connection: Connection, collection_pk: int, key: str) -> list[ColumnElement[bool]]:
    return [_VALUES.collection_pk == collection_pk, *_visible(connection, key)]


def _visible(connection: Connection, key: str) -> list[ColumnElement[bool]]:
    return [_VALUES.key == fold(key), *([~_VALUES.private] if is_restricted(connection) else [])]


def passing(
    connection: Connection, collection_pk: int, filters: tuple[str, ...], among: Keys | None = None
) -> Keys:
    """The images, ascending, that a public view with these filters shows."""
    c = t.items.c
    query = select(c.pk, c.metadata).where(c.collection_pk == collection_pk, c.kind == "image")
    if among is not None:
        query = query.where(c.pk.in_(among.tolist()))
    rows = connection.execute(query)
    return np.array(sorted(pk for pk, fields in rows if strict.passes(fields, filters)), np.int64)
