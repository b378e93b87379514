"""Whether the schema is up to date, told without Alembic, which is slow to import."""

import pkgutil
from pathlib import Path

from sqlalchemy import Connection, inspect

import tagbridge_migrations


def newest() -> str:
    """The file `r0001_first_schema.py` holds the revision `0001`, and so on."""
    folder = Path(tagbridge_migrations.__file__).with_name("versions")
    return max(module.name[1:].split("_")[0] for module in pkgutil.iter_modules([str(folder)]))


def is_at(connection: Connection, revision: str) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    noted = connection.exec_driver_sql("SELECT version_num FROM alembic_version")
    return noted.scalars().all() == [revision]
