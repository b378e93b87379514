"""Space set aside beside a SQLite database, because starting and deleting need some too."""

import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, Engine, exc

from tagbridge.db.turns import WAIT_SECONDS
from tagbridge.errors import DiskFullError

T = TypeVar("T")

SPARE_BYTES = 8 << 20
"""Twice what the write-ahead log holds before SQLite moves it into the database."""

_BLOCK = 1 << 20
_SHARE_OF_DISK = 8
_NOT_YET_IN_LOG = 2 << 20
"""SQLite's cache of pages, which it writes at the commit."""


class Spare:
    """It does nothing for PostgreSQL, whose disk is another machine's."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        is_local = engine.dialect.name == "sqlite"
        self._file = Path(str(engine.url.database))
        self._path = Path(f"{self._file}-spare") if is_local else None
        self._lock = threading.RLock()

    def fill(self) -> None:
        """Set the space aside, or as much of it as there is."""
        if self._path is None:
            return
        with self._lock, suppress(OSError), self._path.open("ab", buffering=0) as stream:
            size = _spare_bytes(self._path)
            # Zeros would take no room on a file system that compresses.
            block = os.urandom(min(size, _BLOCK)) if stream.tell() < size else b""
            while (lacking := size - stream.tell()) > 0:
                stream.write(block[:lacking])

    def spend(self, work: Callable[[], T]) -> T:
        """Run `work`. If the disk is full, run it again with the spare space given up meanwhile."""
        try:
            return work()
        except DiskFullError:
            if self._path is None:
                raise
        with self._lock:
            self._path.unlink(missing_ok=True)
            try:
                return work()
            except DiskFullError as error:
                raise DiskFullError(
                    "The database's disk is full, and the space that was set aside for starting "
                    f"and deleting is not enough. Free {SPARE_BYTES >> 20} MB by other means."
                ) from error
            finally:
                self._empty_log()
                self.fill()

    def require_room(self, connection: Connection) -> None:
        """Call it at the end of a large transaction, whose rows are only in the log so far.

        If the database's file could never take them, the disk would stay full for good.
        """
        if self._path is None:
            return
        folder = self._path.parent
        needed = self._growth(connection) + _NOT_YET_IN_LOG + _spare_bytes(folder)
        if (lacking := needed - shutil.disk_usage(folder).free) > 0:
            megabytes = (lacking >> 20) + 1
            raise DiskFullError(
                f"The disk of {folder} is too full, so no row was stored. The database needs twice "
                f"its size while it is written. Free another {megabytes} MB."
            )

    def reclaim(self) -> None:
        """After many deletions on a nearly full disk, give back the room that they took."""
        if self._path and shutil.disk_usage(self._path.parent).free < SPARE_BYTES:
            with self._lock:
                self._empty_log()
                self.fill()

    def _empty_log(self) -> None:
        """Gives back the room that `work` took in the log."""
        with suppress(OSError, exc.DBAPIError), self._engine.connect() as connection:
            # The file grows first. Stopping halfway would only use up the space.
            if self._growth(connection) > shutil.disk_usage(self._file).free:
                return
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def _growth(self, connection: Connection) -> int:
        """By how many bytes the database's file grows when the log is moved into it."""
        size: int = connection.exec_driver_sql(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).scalar_one()
        return size - self._file.stat().st_size


def _spare_bytes(place: Path) -> int:
    return min(SPARE_BYTES, shutil.disk_usage(place).total // _SHARE_OF_DISK)
