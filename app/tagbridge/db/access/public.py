"""A collection's `public` settings, and the items' `hidden` marks that are derived from them.

The marks change in the transaction that changes an item or the settings, so no reader ever has to
evaluate the filter, and none can see a moment between the two.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, select, update

from tagbridge.db import collections, filters, items
from tagbridge.db import tables as t
from tagbridge.db.access import departures
from tagbridge.db.bulk.keys import keys
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.db.types import now
from tagbridge.fields import strict


@dataclass(frozen=True)
class Public:
    filter: tuple[str, ...] = ()
    hidden_fields: tuple[str, ...] | None = None
    """None hides the GPS positions that were read from files, and nothing else."""
    min_confidence: float | None = None
    open: bool = False
    shown_fields: tuple[str, ...] | None = None
    """If given, all other fields are hidden too, also those that are imported later."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Public":
        lists = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
        return cls(**{**stored, **lists})


def of(collection: Collection) -> Public:
    return Public.from_json(collection.public or {})


def store(connection: Connection, locked: Collection, new: Public) -> Collection:
    old = of(locked)
    if new == old:
        return locked
    if new.filter != old.filter:
        _mark_all(connection, locked, new.filter)
        if not (old.filter or locked.mirrored):
            # Nobody has a copy of the unfiltered list, and its ids may be secrets.
            departures.forget(connection, locked.pk)
    changes = {}
    if replace(new, filter=old.filter) != old:
        changes["reshaped_at"] = now()
    if new.open and not old.open:
        changes["opened_at"] = now()
    stored = None if new == Public() else asdict(new)
    return collections.lock(connection, locked.pk, public=stored, **changes)


def note_mirror(connection: Connection, collection_pk: int) -> None:
    """Someone has listed the view, and so must learn of every id that leaves it."""
    this = t.collections.c.pk == collection_pk
    connection.execute(update(t.collections).where(this).values(mirrored=True))


def mark(connection: Connection, locked: Collection, before: Item | None, item: Item) -> Item:
    """Call it after storing an item. `before` is None for a new one."""
    conditions = of(locked).filter
    # Documents have no metadata, and a filter such as `status!=embargoed` must not publish them.
    hidden = bool(conditions) and not (
        item.kind == "image" and strict.passes(item.metadata, conditions)
    )
    if hidden != item.hidden:
        item = items.change(connection, locked, item.pk, hidden=hidden)
    was = None if before is None or before.hidden else before.id
    if item.kind == "image" and was != (None if hidden else item.id):
        if before and was:
            departures.add(connection, locked.pk, before.own_id)
        if not hidden:
            departures.forget(connection, locked.pk, item.id)
    return item


def _mark_all(connection: Connection, locked: Collection, conditions: tuple[str, ...]) -> None:
    c = t.items.c
    every = select(c.pk).where(c.collection_pk == locked.pk)
    hidden = np.empty(0, np.int64)
    if conditions:
        passing = filters.passing(connection, locked.pk, conditions)
        hidden = np.setdiff1d(keys(connection, every), passing)
    was_hidden = keys(connection, every.where(c.hidden))
    for changed, values in (
        (np.setdiff1d(hidden, was_hidden), {"hidden": True}),
        # To a mirror, a picture that enters the view is an updated one.
        (np.setdiff1d(was_hidden, hidden), {"hidden": False, "updated_at": now()}),
    ):
        for pks in chunks(changed.tolist()):
            statement = update(t.items).where(c.pk.in_(pks))
            connection.execute(statement.values(**values, revision=locked.revision))
            departures.follow(connection, locked.pk, list(pks))
