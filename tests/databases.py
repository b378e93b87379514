"""New, empty installations on either database."""

import os
import tempfile
import uuid
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import NullPool, create_engine, make_url

from support import require
from tagbridge.db.database import DATABASE_FILE, Database
from tagbridge.settings import Settings

DATABASES = ("sqlite", "postgresql")


@contextmanager
def connected(url):
    """A connection to PostgreSQL that commits each statement."""
    url = make_url(url).set(drivername="postgresql+psycopg")
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as opened:
        yield opened


@contextmanager
def postgresql_database():
    """The URL of a database that is dropped afterwards."""
    server = os.environ.get("TAGBRIDGE_TEST_DATABASE_URL")
    require(server, "needs PostgreSQL with pgvector in TAGBRIDGE_TEST_DATABASE_URL")
    name = f"tagbridge_test_{uuid.uuid4().hex}"
    with connected(server) as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def installation(database, folder):
    """Settings for one of `DATABASES`, with the quick `sc-ct` as the default tagger."""
    if database == "sqlite":
        yield Settings(data_dir=folder, tagger="sc-ct")
    else:
        with postgresql_database() as url:
            yield Settings(data_dir=folder, tagger="sc-ct", database_url=url)


def skip_migrating(settings):
    """Gives a new SQLite installation its tables by a copy, which is faster than migrating."""
    file = settings.data_dir / DATABASE_FILE
    if settings.database_url is None and not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_migrated_database())


@cache
def _migrated_database():
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(Settings(data_dir=folder))) as database:
            database.migrate()
        return Path(folder, DATABASE_FILE).read_bytes()
