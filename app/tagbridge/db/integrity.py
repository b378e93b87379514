"""Looks for damage in the database itself. It only reads."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Column, Connection, Table, exc, exists, func, select, text

from tagbridge.db import tables as t
from tagbridge.db.database import Database, chunks
from tagbridge.errors import DatabaseUnavailableError

_MOST_FAULTS = 20
_BATCH = 500
_UNREADABLE = (DatabaseUnavailableError, exc.DatabaseError, ValueError, TypeError)
"""From the database, and from the types that decode its values."""

_BTREES = text(
    "SELECT c.oid, c.relname FROM pg_class c JOIN pg_am a ON a.oid = c.relam "
    "WHERE a.amname = 'btree' AND c.relnamespace = current_schema()::regnamespace"
)


def structure_faults(connection: Connection) -> list[str]:
    """What the database's own checker finds. PostgreSQL has one only with `amcheck`."""
    if connection.dialect.name == "sqlite":
        try:
            found = connection.exec_driver_sql(f"PRAGMA integrity_check({_MOST_FAULTS})").all()
        except exc.DatabaseError as error:
            return [str(error.orig)]
        lines = (line for (fault,) in found if fault != "ok" for line in fault.splitlines())
        return [line for line in lines if not line.startswith("***")]
    may_check = text(
        "SELECT has_function_privilege(to_regprocedure('bt_index_check(regclass, boolean)'), "
        "'EXECUTE')"
    )
    faults = []
    for oid, name in connection.execute(_BTREES).all() if connection.scalar(may_check) else ():
        try:
            with connection.begin_nested():
                connection.exec_driver_sql(f"SELECT bt_index_check({oid:d}::regclass, true)")
        except exc.InternalError as error:
            faults.append(f"{name}: {str(error.orig).splitlines()[0]}")
    return faults


def orphans(connection: Connection, table: Table) -> Iterator[tuple[str, int]]:
    """Each table in which this one's rows lack their owner, and the number of such rows."""
    for key in table.foreign_keys:
        owners = key.column.table.alias()
        owned = exists().where(owners.c[key.column.name] == key.parent)
        query = select(func.count()).select_from(table).where(key.parent.is_not(None), ~owned)
        if count := connection.scalar(query):
            yield key.column.table.name, count


def read_fault(database: Database, table: Table, item_pks: Sequence[int] = ()) -> str | None:
    """Why the table's rows, or those of some items, cannot all be read and decoded."""
    query = select(table).execution_options(yield_per=_BATCH)
    if item_pks and (owner := _owner(table)) is not None:
        query = query.where(owner.in_(item_pks))
    try:
        with database.read() as connection:
            for _ in connection.execute(query):
                pass
    except _UNREADABLE as error:
        return str(getattr(error.__cause__, "orig", error)).splitlines()[0][:200]
    return None


def unreadable_items(database: Database, table: Table) -> list[tuple[str, str]]:
    """The collection and id of the items whose rows in a damaged table cannot be read."""
    if _owner(table) is None:
        return []
    query = select(t.items.c.pk, t.collections.c.name, t.items.c.id).join(t.collections)
    try:
        with database.read() as connection:
            names = {pk: (name, id) for pk, name, id in connection.execute(query)}
    except _UNREADABLE:
        return []
    suspects = (pks for pks in chunks(list(names), _BATCH) if read_fault(database, table, pks))
    return [names[pk] for pks in suspects for pk in pks if read_fault(database, table, [pk])]


def copies_of(connection: Connection, sha256: str) -> tuple[list[int], list[bytes]]:
    """The collections that have a picture with these bytes, and the paths that they came from."""
    item, file = t.items.c, t.source_files.c
    query = select(item.collection_pk, item.source_path, file.location).outerjoin(t.source_files)
    rows = connection.execute(query.where(item.sha256 == sha256)).all()
    paths = {path for _, *both in rows for path in both if path is not None}
    return sorted({pk for pk, *_ in rows}), sorted(paths)


def former_owner(connection: Connection, collection_pk: int, sha256: str) -> str | None:
    """The id of the picture whose history keeps these bytes."""
    event = t.history.c
    keeps = event.collection_pk == collection_pk, event.kept_sha256 == sha256
    id: str | None = connection.scalar(select(event.item_id).where(*keeps).limit(1))
    return id


def _owner(table: Table) -> Column[int] | None:
    """The column by which an item's rows are found without reading the others."""
    first = next(iter(table.primary_key))
    return first if table is t.items or first.name == "item_pk" else None
