"""Space set aside beside a SQLite database, because starting and deleting need some too."""

import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Engine, exc

from tagbridge.db.turns import WAIT_SECONDS
from tagbridge.errors import DiskFullError

T = TypeVar("T")

SPARE_BYTES = 8 << 20
"""Twice what the write-ahead log holds before SQLite moves it into the database."""

_BLOCK = 1 << 20
_SHARE_OF_DISK = 8


class Spare:
    """It does nothing for PostgreSQL, whose disk is another machine's."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        is_local = engine.dialect.name == "sqlite"
        self._path = Path(f"{engine.url.database}-spare") if is_local else None
        self._lock = threading.RLock()

    def fill(self) -> None:
        """Set the space aside, or as much of it as there is."""
        if self._path is None:
            return
        with self._lock, suppress(OSError), self._path.open("ab", buffering=0) as stream:
            size = min(SPARE_BYTES, shutil.disk_usage(self._path).total // _SHARE_OF_DISK)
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
            finally:
                self._empty_log()
                self.fill()

    def reclaim(self) -> None:
        """After many deletions on a nearly full disk, give back the room that they took."""
        if self._path and shutil.disk_usage(self._path.parent).free < SPARE_BYTES:
            with self._lock:
                self._empty_log()
                self.fill()

    def _empty_log(self) -> None:
        """Gives back the room that `work` took in the log."""
        file = Path(str(self._engine.url.database))
        with suppress(OSError, exc.DBAPIError), self._engine.connect() as connection:
            size = connection.exec_driver_sql(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).scalar_one()
            # The file grows to that size first. Stopping halfway would only use up the space.
            if size - file.stat().st_size > shutil.disk_usage(file).free:
                return
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
