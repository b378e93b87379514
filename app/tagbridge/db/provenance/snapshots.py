"""Copies of what models computed for an item, so that an undo need not compute it again."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, insert, select, update

from tagbridge.db import tables as t

_COMPUTED = (t.machine_tags, t.embeddings, t.cells, t.regions, t.origins)
_PROGRESS = (t.items.c.status, t.items.c.error, t.items.c.generation)


def take(connection: Connection, item_pk: int) -> dict[str, Any]:
    """As JSON."""
    progress = connection.execute(select(*_PROGRESS).where(t.items.c.pk == item_pk))
    snapshot: dict[str, Any] = {"items": dict(progress.mappings().one())}
    for table in _COMPUTED:
        rows = connection.execute(select(table).where(table.c.item_pk == item_pk)).mappings()
        snapshot[table.name] = [to_json(dict(row)) for row in rows]
    return snapshot


def restore(connection: Connection, snapshot: Mapping[str, Any], item_pk: int) -> None:
    connection.execute(update(t.items).where(t.items.c.pk == item_pk), snapshot["items"])
    for table in _COMPUTED:
        connection.execute(delete(table).where(table.c.item_pk == item_pk))
        if rows := snapshot.get(table.name):
            connection.execute(insert(table), [from_json(r) | {"item_pk": item_pk} for r in rows])


def to_json(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row of columns, with each value tagged by its type, since JSON has no bytes or arrays."""
    return {name: _encoded(value) for name, value in row.items()}


def from_json(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _decoded(*value) for name, value in row.items()}


def _encoded(value: Any) -> tuple[str, Any]:
    if isinstance(value, np.ndarray):
        return "floats", base64.b64encode(value.astype("<f4").tobytes()).decode()
    if isinstance(value, bytes):
        return "bytes", base64.b64encode(value).decode()
    return "json", value


def _decoded(kind: str, value: Any) -> Any:
    if kind == "floats":
        return np.frombuffer(base64.b64decode(value), "<f4")
    return base64.b64decode(value) if kind == "bytes" else value
