"""Deletes old records, and the rows of deleted collections, in short turns."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, delete, exists, func, select, true

from tagbridge.db import collections, jobs
from tagbridge.db import tables as t
from tagbridge.db.database import Database
from tagbridge.errors import DiskFullError

ALWAYS_KEPT = 1_000
"""A collection keeps this many events and deleted ids, however old they are."""
KEPT_JOBS = 200

_ROWS_IN_A_STEP = 200
# Each takes dozens of rows of other tables with it.
_ITEMS_IN_A_STEP = 10
_ALL = true()


def deletions(database: Database, collection_pk: int) -> None:
    """An index that has not read them yet compares its keys with the stored ones instead."""
    c = t.deletions.c
    ours = c.collection_pk == collection_pk
    with database.read() as connection:
        newest = connection.scalar(select(func.max(c.revision)).where(ours))
    if newest is not None:
        _raise_limit(database, collection_pk, t.collections.c.pruned_revision, newest)
        _remove(database, c.revision, ours, c.revision <= newest, step=_ROWS_IN_A_STEP // 4)


def deleted_ids(database: Database, collection_pk: int, before: datetime) -> None:
    """The former id of a picture that still exists stays, since links may use it."""
    c = t.former_ids.c
    ours = c.collection_pk == collection_pk, c.item_pk.is_(None)
    spare = select(c.gone_at).where(*ours).order_by(c.gone_at.desc()).offset(ALWAYS_KEPT).subquery()
    with database.read() as connection:
        newest = connection.scalar(
            select(func.max(spare.c.gone_at)).where(spare.c.gone_at < before)
        )
    if newest is not None:
        _raise_limit(database, collection_pk, t.collections.c.forgotten_until, newest)
        _remove(database, c.id, *ours, c.gone_at <= newest)
        left = t.departures.c
        answers = exists().where(c.collection_pk == collection_pk, c.id == left.id)
        old = left.collection_pk == collection_pk, left.gone_at <= newest, ~answers
        _remove(database, left.id, *old)


def history(database: Database, collection_pk: int, before: datetime) -> None:
    """Only events that can no longer be undone."""
    c = t.history.c
    ours = c.collection_pk == collection_pk
    spare = select(c.pk).where(ours, c.listed).order_by(c.pk.desc()).offset(ALWAYS_KEPT).limit(1)
    with database.read() as connection:
        newest = connection.scalar(spare) or 0
    final = c.at < before, c.undo.is_(None), c.kept_sha256.is_(None)
    _remove(database, c.pk, *final, ~c.listed | (c.pk <= newest), among=ours)


def finished_jobs(database: Database, collection_pk: int) -> None:
    c = t.jobs.c
    place = func.row_number().over(partition_by=c.kind, order_by=c.pk.desc()).label("place")
    finished = c.collection_pk == collection_pk, c.status.not_in(jobs.UNFINISHED)
    ranked = select(c.pk, c.id, place).where(*finished).subquery().c
    undoable = exists().where(t.history.c.job_id == ranked.id, t.history.c.undo.is_not(None))
    with database.read() as connection:
        old = connection.scalars(select(ranked.pk).where(ranked.place > KEPT_JOBS, ~undoable)).all()
    for pk in old:
        _remove_job(database, pk)


def deleted_collection(database: Database, collection_pk: int) -> None:
    """The rows of a collection that `collections.hide` has taken out of use."""
    for table in (t.former_ids, t.departures):
        _remove(database, table.c.id, table.c.collection_pk == collection_pk)
    for table in (t.history, t.waiting_rows):
        _remove(database, table.c.pk, among=table.c.collection_pk == collection_pk)
    _remove(
        database,
        t.items.c.pk,
        among=t.items.c.collection_pk == collection_pk,
        step=_ITEMS_IN_A_STEP,
    )
    with database.read() as connection:
        query = select(t.jobs.c.pk).where(t.jobs.c.collection_pk == collection_pk)
        job_pks = connection.scalars(query).all()
    for pk in job_pks:
        _remove_job(database, pk)
    _write_even_if_full(database, partial(collections.remove, pk=collection_pk))
    database.spare.reclaim()


def _remove_job(database: Database, pk: int) -> None:
    for table in (t.report_lines, t.job_errors):
        _remove(database, table.c.pk, among=table.c.job_pk == pk)
    _remove(database, t.jobs.c.pk, t.jobs.c.pk == pk)


def _raise_limit(database: Database, collection_pk: int, limit: Column[Any], value: Any) -> None:
    """Commits before the records go, so that no reader misses one without being told."""
    with database.write() as connection:
        known = getattr(collections.lock(connection, collection_pk), limit.name)
        if known is None or known < value:
            collections.lock(connection, collection_pk, **{limit.name: value})


def _remove(
    database: Database,
    key: Column[Any],
    *conditions: ColumnElement[bool],
    among: ColumnElement[bool] = _ALL,
    step: int = _ROWS_IN_A_STEP,
) -> None:
    """`among` only finds the rows. In the deletion, SQLite might prefer its index to the key's."""
    with database.read() as connection:
        keys = connection.scalars(select(key).distinct().where(among, *conditions)).all()

    def remove(connection: Connection, some: Sequence[Any]) -> None:
        connection.execute(delete(key.table).where(key.in_(some), *conditions))

    turns = database.turns(keys, step)
    while turns.remain:
        begun = []
        try:
            with database.write() as connection:
                for some in turns.take(connection):
                    begun.append(some)
                    remove(connection, some)
        except DiskFullError:
            if not begun:
                raise
            # The spare space has room for a step, but maybe not for a turn.
            for some in begun:
                _write_even_if_full(database, partial(remove, some=some))


def _write_even_if_full(database: Database, work: Callable[[Connection], None]) -> None:
    def write() -> None:
        with database.write() as connection:
            work(connection)

    database.spare.spend(write)
