"""Backing up, restoring, and moving into a cluster. A backup is an ordinary data folder."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tagbridge.db import collections
from tagbridge.db.database import DATABASE_FILE, Database
from tagbridge.errors import ConflictError, InvalidInputError
from tagbridge.services.transfer.copying import Copied, Installation, copy
from tagbridge.settings import Settings
from tagbridge.storage import open_storage


def backup(settings: Settings, folder: Path, progress: Callable[[int, int], None]) -> Copied:
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(f"{folder} is not empty. Give each backup a new folder.")
    if settings.database_url is None:
        _database_in(settings.data_dir)
    with _opened(settings) as source, _opened(_data_folder(settings, folder)) as target:
        copied = copy(source, target, progress)
    # Without a write-ahead log, it can be read from a read-only disk.
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
    return copied


def restore(settings: Settings, folder: Path, progress: Callable[[int, int], None]) -> Copied:
    """The backup is only read. One from an older release is migrated in a temporary copy."""
    with tempfile.TemporaryDirectory() as temporary:
        _duplicate(_database_in(folder), Path(temporary) / DATABASE_FILE)
        files_url = (folder.resolve() / "files").as_uri()
        readable = _data_folder(settings, Path(temporary), files_url)
        return _fill(settings, readable, folder, progress, take_originals=False)


def move(
    settings: Settings, folder: Path, progress: Callable[[int, int], None], *, take_originals: bool
) -> Copied:
    """From a data folder, which stays usable, to the database and the store of the settings."""
    if settings.database_url is None:
        raise InvalidInputError(
            "There is no cluster to move to. Set TAGBRIDGE_DATABASE_URL and TAGBRIDGE_STORAGE_URL."
        )
    _database_in(folder)
    source = _data_folder(settings, folder)
    return _fill(settings, source, folder, progress, take_originals=take_originals)


def _fill(
    settings: Settings,
    origin: Settings,
    folder: Path,
    progress: Callable[[int, int], None],
    *,
    take_originals: bool,
) -> Copied:
    with _opened(origin) as source:
        with source.database.read() as connection:
            if not collections.every(connection):
                raise InvalidInputError(f"{folder} holds a backup that never finished.")
        with _opened(settings) as target:
            return copy(source, target, progress, take_originals=take_originals)


def _data_folder(settings: Settings, folder: Path, storage_url: str | None = None) -> Settings:
    changes = {"data_dir": folder, "database_url": None, "storage_url": storage_url}
    return settings.model_copy(update=changes)


def _database_in(folder: Path) -> Path:
    if not (folder / DATABASE_FILE).is_file():
        raise InvalidInputError(
            f"{folder} has no {DATABASE_FILE}, so it is neither a data folder nor a backup."
        )
    return folder / DATABASE_FILE


def _duplicate(database: Path, duplicate: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(duplicate)) as target,
        ):
            source.backup(target)
    except sqlite3.Error as error:
        raise InvalidInputError(
            f"{database} cannot be copied to the temporary folder ({error})."
        ) from error


@contextmanager
def _opened(settings: Settings) -> Iterator[Installation]:
    with closing(Database(settings)) as database:
        database.migrate()
        yield Installation(database, open_storage(settings))
