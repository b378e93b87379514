"""Copies every row from one database to another of either kind."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, delete, exists, func, insert, select

from tagbridge.db import tables as t
from tagbridge.db.collections import LIVE

_BATCH = 500

# Not copied. They only serve the source's search indexes and its clean-up of files, and they name
# deleted keys, which the target database may give out again.
_LEFT_BEHIND = (t.deletions, t.garbage, t.saved_indexes)


def freeze(connection: Connection) -> None:
    """Hold up all writes to collections until this write transaction ends. Reads go on."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE collections IN EXCLUSIVE MODE")


def is_empty(connection: Connection) -> bool:
    """Whether it holds nothing that a user made. Every start makes the `default` collection."""
    if connection.scalar(select(exists().where(t.collections.c.name != "default"))):
        return False
    bookkeeping: tuple[Table, ...] = (
        t.collections,
        t.jobs,
        t.job_errors,
        t.report_lines,
        t.history,
        t.former_ids,
        t.departures,
    )
    bookkeeping += _LEFT_BEHIND
    return not any(
        connection.scalar(select(exists().select_from(table)))
        for table in t.schema.sorted_tables
        if table not in bookkeeping
    )


def image_files(connection: Connection) -> list[tuple[int, str, str, bool, bytes | None]]:
    """Each image's collection, id and hash, whether it has an original, and where that lies."""
    c = t.items.c
    query = select(c.collection_pk, c.id, c.sha256, c.has_original, c.source_path)
    return list(connection.execute(query.join(t.collections).where(c.sha256.is_not(None), LIVE)))


def replace_rows(
    source: Connection, target: Connection, adapt_item: Callable[[dict[str, Any]], dict[str, Any]]
) -> None:
    """Rows keep their keys, because stored files are addressed by them."""
    for table in reversed(t.schema.sorted_tables):
        target.execute(delete(table))
    for table in t.schema.sorted_tables:
        if table in _LEFT_BEHIND:
            continue
        adapt = adapt_item if table is t.items else dict
        rows = source.execute(select(table).execution_options(yield_per=_BATCH))
        for batch in rows.mappings().partitions():
            target.execute(insert(table), [adapt(dict(row)) for row in batch])
        if target.dialect.name == "postgresql":
            _continue_keys(target, table)
            target.exec_driver_sql(f"ANALYZE {table.name}")
    target.execute(delete(t.collections).where(~LIVE))


def _continue_keys(connection: Connection, table: Table) -> None:
    if (key := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, key.name)
        connection.execute(select(func.setval(sequence, func.max(key))))
