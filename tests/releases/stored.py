"""Unpacks an installation that a release wrote. scripts/record_release.py makes them."""

import json
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pgvector.sqlalchemy
import sqlalchemy as sa

from tagbridge.db.database import Database

RELEASES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/installation.tar.xz"))

# The file's name is part of what releases have stored, so it is not taken from today's code.
_DATABASE = "tagbridge.db"


@dataclass(frozen=True)
class Stored:
    home: Path
    """The unpacked archive. The recording script lists what is in it."""
    answers: dict


def unpack(release, home):
    with tarfile.open(Path(__file__).parent / release / "installation.tar.xz") as archive:
        archive.extractall(home, filter="data")
    answers = json.loads((home / "answers.json").read_text())
    for folder in ("data", "backup"):
        _relocate(home / folder / _DATABASE, answers["home"], str(home.resolve()))
    return Stored(home, answers)


def load_into_postgresql(data_dir, settings):
    """Gives an empty PostgreSQL database the release's schema and rows, as if it had written them.

    No later migration has run yet. They all run against these rows at the next start.
    """
    sqlite = sa.create_engine(f"sqlite:///{data_dir / _DATABASE}", poolclass=sa.NullPool)
    with sqlite.connect() as source, closing(Database(settings)) as database:
        database.migrate(source.exec_driver_sql("SELECT * FROM alembic_version").scalar_one())
        with database.write() as target:
            old, new = sa.MetaData(), sa.MetaData()
            old.reflect(source)
            new.reflect(target)
            for table in old.sorted_tables:
                if table.name != "alembic_version":
                    _copy(
                        source.execute(sa.select(table)).mappings(), new.tables[table.name], target
                    )
            for name, last in source.exec_driver_sql("SELECT name, seq FROM sqlite_sequence"):
                target.execute(sa.select(_set_sequence(new.tables[name], last)))
    (data_dir / _DATABASE).unlink()


def _copy(rows, table, connection):
    vectors = {c.name for c in table.c if isinstance(c.type, pgvector.sqlalchemy.HALFVEC)}
    converted = [{**row, **{n: np.frombuffer(row[n], "<f2") for n in vectors}} for row in rows]
    if converted:
        connection.execute(sa.insert(table), converted)
        if (key := table.autoincrement_column) is not None:
            connection.execute(sa.select(_set_sequence(table, sa.func.max(key))))


def _set_sequence(table, value):
    sequence = sa.func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)
    return sa.func.setval(sequence, sa.func.greatest(value, 1))


def _relocate(database, old, new):
    """The release stored the imported folder's absolute path, and the folder is now elsewhere."""
    columns = (
        "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
        " WHERE m.type = 'table'"
    )
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in connection.execute(columns).fetchall():
            for kind in ("text", "blob"):
                connection.execute(
                    f'UPDATE "{table}"'
                    f' SET "{column}" = CAST(replace("{column}", :old, :new) AS {kind})'
                    f' WHERE typeof("{column}") = :kind AND instr(CAST("{column}" AS text), :old)',
                    {"old": old, "new": new, "kind": kind},
                )
