"""Connections, transactions and migrations."""

import copy
import itertools
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from tagbridge.db import postgresql, revisions
from tagbridge.db.requirements import check_sqlite
from tagbridge.db.spare import Spare
from tagbridge.db.turns import WAIT_SECONDS, SqliteQueue, Turns
from tagbridge.db.views import EVERYTHING, View
from tagbridge.errors import (
    DatabaseUnavailableError,
    DiskFullError,
    InvalidInputError,
    OverloadedError,
)
from tagbridge.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

DATABASE_FILE = "tagbridge.db"
RESTORE_IT = (
    "Keep the database as it is, and restore a backup into a new TAGBRIDGE_DATA_DIR or an empty "
    "database."
)

# Tagging, retagging and training each hold a connection for as long as they reserve items.
_RESERVING_KINDS = 3
_POSTGRESQL_DISK_FULL = "53100"
_POSTGRESQL_DAMAGED = ("XX001", "XX002")
_SQLITE_DAMAGED = (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


def chunks(values: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    """Slices short enough for one `IN` list on every SQLite build."""
    for start in range(0, len(values), size):
        yield values[start : start + size]


class Database:
    """SQLite or PostgreSQL. Never open a transaction inside another."""

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.view = EVERYTHING
        self.is_sqlite = url.get_backend_name() == "sqlite"
        held = _RESERVING_KINDS * settings.max_parallel_jobs
        self.engine = _sqlite_engine(url) if self.is_sqlite else postgresql.engine(url, held)
        self._queue = SqliteQueue(Path(url.database or "")) if self.is_sqlite else None
        self.spare = Spare(self.engine)

    def through(self, view: View) -> "Database":
        """The same database, read through this view.

        Writes see everything, so that nothing is ever derived from a part of an item.
        """
        seen = copy.copy(self)
        seen.view = view
        return seen

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the database throughout."""
        with _translated_errors(), self.engine.connect() as connection:
            connection.execution_options(view=self.view)
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends."""
        first = self._queue.first_in_process() if self._queue else nullcontext()
        with _translated_errors(), first, self.engine.begin() as connection:
            if self._queue:
                self._queue.begin(connection)
            yield connection

    def turns(self, values: Iterable[T], step: int) -> Turns[T]:
        """For work that is too long for one transaction. A step should take a few milliseconds.

        turns = database.turns(pks, 4)
        while turns.remain:
            with database.write() as connection:
                locked = collections.lock(connection, collection_pk)
                for step in turns.take(connection):
                    ...
        """
        return Turns(values, step, self._queue.is_awaited if self._queue else postgresql.is_awaited)

    @contextmanager
    def reserve(self, item_pks: Sequence[int]) -> Iterator[Sequence[int]]:
        """Reserves, for this block, those of the items that no other worker has reserved.

        This only avoids duplicate work: the collection's lock still decides what may be stored.
        Transactions may be opened inside the block.
        """
        if self.is_sqlite:
            yield item_pks
            return
        with _translated_errors(), self.engine.begin() as connection:
            yield postgresql.reserve(connection, item_pks)

    def connect(self) -> None:
        """Open the first connection. Even to read, SQLite needs a little room on the disk."""

        def read_once() -> None:
            with self.read() as connection:
                connection.exec_driver_sql("SELECT 1")

        self.spare.spend(read_once)

    def migrate(self, revision: str = "head") -> str:
        """Bring the schema up to date and return its revision.

        Other writers get a turn between revisions, and within those that visit every item.
        """
        self.connect()
        with self.read() as connection:
            if revisions.is_at(connection, newest := revisions.newest()):
                if not self.is_sqlite:
                    postgresql.check_pgvector(connection)
                return newest
        from tagbridge.db import migrations  # Alembic is slow to import.

        upgrade = migrations.Upgrade(revision)
        with self.read() as connection:
            reached = upgrade.is_done(connection)
            if reached and not self.is_sqlite:
                postgresql.check_pgvector(connection)
        if not reached and upgrade.current:
            log.info("Upgrading the database from revision %s", upgrade.current)
        turns = self.turns(itertools.count(), 1)
        while not reached:
            with self.write() as connection:
                if not self.is_sqlite:
                    postgresql.begin_migration(connection)
                upgrade.step(connection, turns.take(connection))
                reached = upgrade.is_done(connection)
        return upgrade.current

    def close(self) -> None:
        self.engine.dispose()
        if self._queue:
            self._queue.close()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / DATABASE_FILE))
    remedy = "TAGBRIDGE_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/DATABASE."
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        raise InvalidInputError(remedy) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidInputError(remedy)
    return url


def _sqlite_engine(url: URL) -> Engine:
    check_sqlite(Path(url.database or ""))
    engine = create_engine(
        url,
        pool_size=8,
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 64000000")

    return engine


@contextmanager
def _translated_errors() -> Iterator[None]:
    """Turns the driver's errors into Tagbridge's, which name the cause and the remedy."""
    try:
        yield
    except exc.TimeoutError as error:
        raise OverloadedError("All database connections are busy. Try again shortly.") from error
    except exc.DBAPIError as error:
        code = getattr(error.orig, "sqlite_errorcode", None)
        state = getattr(error.orig, "sqlstate", None)
        if code == sqlite3.SQLITE_FULL or state == _POSTGRESQL_DISK_FULL:
            raise DiskFullError(
                "The database's disk is full, so the change was not stored. Free some space, "
                "or delete images or a collection."
            ) from error
        if code == sqlite3.SQLITE_IOERR_SHMSIZE:
            raise DiskFullError(
                "The database's disk is full, so it cannot be opened. Free at least 1 MB."
            ) from error
        cause = str(error.orig).partition("\n")[0]
        if (code or 0) & 0xFF in _SQLITE_DAMAGED or state in _POSTGRESQL_DAMAGED:
            raise DatabaseUnavailableError(
                f"The database is damaged ({cause}). {RESTORE_IT}"
            ) from error
        if isinstance(error, exc.OperationalError) or error.connection_invalidated:
            raise DatabaseUnavailableError(
                f"The database cannot be used ({cause}). Check it and try again."
            ) from error
        raise
