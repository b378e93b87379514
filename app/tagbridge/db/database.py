"""Connections, transactions and migrations."""

import copy
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from tagbridge.db import postgresql
from tagbridge.db.views import EVERYTHING, View, view_of
from tagbridge.errors import (
    DatabaseUnavailableError,
    DiskFullError,
    InvalidInputError,
    OverloadedError,
)
from tagbridge.settings import Settings

T = TypeVar("T")

DATABASE_FILE = "tagbridge.db"

_WAIT_SECONDS = 60
_POSTGRESQL_DISK_FULL = "53100"


def chunks(values: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    """Slices short enough for one `IN` list on every SQLite build."""
    for start in range(0, len(values), size):
        yield values[start : start + size]


def is_restricted(connection: Connection) -> bool:
    """Whether it reads for the read key, which sees no GPS position from a file and no origins."""
    return view_of(connection).hides_private


class Database:
    """SQLite or PostgreSQL. Never open a transaction inside another."""

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.view = EVERYTHING
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else postgresql.engine(url)
        # SQLite makes waiting writers poll, so one can wait for ever. A lock queues them instead.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    def through(self, view: View) -> "Database":
        """The same database, with connections that carry this view."""
        seen = copy.copy(self)
        seen.view, seen.engine = view, self.engine.execution_options(view=view)
        return seen

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the database throughout."""
        with _translated_errors(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends."""
        with _translated_errors(), self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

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

    def migrate(self, revision: str = "head") -> str:
        """Bring the schema up to date and return its revision. Other processes wait meanwhile."""
        from alembic import command, config, util

        options = config.Config()
        options.set_main_option("script_location", "tagbridge_migrations:.")
        with self.write() as connection:
            if not self.is_sqlite:
                postgresql.begin_migration(connection)
            options.attributes["connection"] = connection
            try:
                command.upgrade(options, revision)
            except util.CommandError as error:
                raise DatabaseUnavailableError(
                    f"The database seems to come from a newer release ({error}). Upgrade Tagbridge."
                ) from error
            return str(connection.exec_driver_sql("SELECT * FROM alembic_version").scalar_one())

    def close(self) -> None:
        self.engine.dispose()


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
    engine = create_engine(
        url,
        pool_size=8,
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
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
                "The database's disk is full, so the change was not stored. Free some space."
            ) from error
        unreadable = code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)
        if isinstance(error, exc.OperationalError) or error.connection_invalidated or unreadable:
            cause = str(error.orig).splitlines()[0]
            raise DatabaseUnavailableError(
                f"The database cannot be used ({cause}). Check it and try again."
            ) from error
        raise
