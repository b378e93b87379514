"""Writers take turns, so that a long piece of work holds up no other write.

SQLite has one write lock and PostgreSQL one for each collection. Long work is split into small
steps, and commits after the step during which another writer began to wait.
"""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from sqlalchemy import Connection, exc

from tagbridge.errors import DatabaseUnavailableError

T = TypeVar("T")

WAIT_SECONDS = 60
"""How long a writer waits for another process."""

# Even when nobody waits, since the next writer has to wait for the commit of all that was written.
_LONGEST_TURN = 0.05
_POLL_SECONDS = 0.0005


class Turns(Generic[T]):
    """Work to be written in as many transactions as other writers need. See `Database.turns`."""

    def __init__(
        self, values: Iterable[T], step: int, is_awaited: Callable[[Connection], bool]
    ) -> None:
        self._values = iter(values)
        self._step = step
        self._is_awaited = is_awaited
        self._next = list(islice(self._values, step))

    @property
    def remain(self) -> bool:
        return bool(self._next)

    def take(self, connection: Connection) -> Iterator[Sequence[T]]:
        """The steps for this write transaction: at least one, if any remain."""
        end = time.monotonic() + _LONGEST_TURN
        while self._next:
            current, self._next = self._next, list(islice(self._values, self._step))
            yield current
            if not self._next or time.monotonic() > end or self._is_awaited(connection):
                return


class SqliteQueue:
    """Gives SQLite's write lock to writers in the order of their arrival.

    By itself, SQLite lets a writer that has just committed take the lock again while the others
    sleep between their attempts. Here the threads of a process queue, and the first of them passes
    a turnstile: a lock on an empty file, which a process holds for as long as it waits. So the
    process that wrote last cannot get past one that is waiting. The threads that queued during
    such a wait pass together, or a busy server would get one write for each step of an import.
    """

    def __init__(self, database_file: Path) -> None:
        self._path = database_file.with_name(f"{database_file.name}-queue")
        self._turnstile: sqlite3.Connection | None = None
        self._guard = threading.Lock()
        self._threads: deque[threading.Event] = deque()
        self._admitted: set[threading.Event] = set()
        """The threads for which this process still holds the turnstile."""

    @contextmanager
    def first_in_process(self) -> Iterator[None]:
        """Only within this block may a thread call `begin` and `is_awaited`."""
        mine = threading.Event()
        try:
            with self._guard:
                self._threads.append(mine)
                self._threads[0].set()
            mine.wait()
            yield
        finally:
            if self._admitted and self._threads[0] is mine:
                self._pass()  # It may not have begun, or another thread may have left the queue.
            with self._guard:
                self._threads.remove(mine)
                if self._threads:
                    self._threads[0].set()

    def begin(self, connection: Connection) -> None:
        """Begin a write transaction."""
        connection.exec_driver_sql("PRAGMA busy_timeout = 0")
        try:
            # The file is made by the first process that has to wait, so a backup has none.
            if self._has_turnstile() or not _begins(connection):
                deadline = time.monotonic() + WAIT_SECONDS
                if not self._admitted:
                    _poll(self._enter, deadline)
                try:
                    if not _begins(connection):
                        _poll(lambda: _begins(connection), deadline)
                        self._admitted = self._admitted or self._behind()
                finally:
                    self._pass()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def is_awaited(self, _: Connection) -> bool:
        if len(self._threads) > 1 or self._admitted:
            return True
        if not self._has_turnstile():
            return False
        is_free = self._enter()
        self._leave()
        return not is_free

    def close(self) -> None:
        with self.first_in_process():
            if self._turnstile:
                self._turnstile.close()
            self._turnstile = None
            self._admitted = set()

    def _has_turnstile(self) -> bool:
        return self._turnstile is not None or self._path.exists()

    def _enter(self) -> bool:
        """The file is an empty database, because SQLite can lock one on every system."""
        try:
            if self._turnstile is None:
                self._turnstile = sqlite3.connect(self._path, timeout=0, check_same_thread=False)
            self._turnstile.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            if _is_busy(error):
                return False
            raise DatabaseUnavailableError(
                f"The lock file {self._path.name} beside the database cannot be used ({error}). "
                "It holds no data, so you can delete it."
            ) from error
        return True

    def _behind(self) -> set[threading.Event]:
        with self._guard:
            return set(islice(self._threads, 1, None))

    def _pass(self) -> None:
        """The first thread goes through. The last of those admitted with it frees the turnstile."""
        self._admitted &= self._behind()
        if not self._admitted:
            self._leave()

    def _leave(self) -> None:
        if self._turnstile:
            self._turnstile.rollback()


def _begins(connection: Connection) -> bool:
    try:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    except exc.OperationalError as error:
        if _is_busy(error.orig):
            return False
        raise
    return True


def _is_busy(error: BaseException | None) -> bool:
    """The low byte of an extended result code is the primary one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _poll(attempt: Callable[[], bool], deadline: float) -> None:
    """The pauses grow with the time waited, so that a long wait costs little CPU."""
    started = time.monotonic()
    while not attempt():
        if (moment := time.monotonic()) > deadline:
            raise DatabaseUnavailableError(
                f"Another process has kept the database locked for {WAIT_SECONDS} seconds. "
                "Let it finish or stop it, and try again."
            )
        time.sleep(min(_POLL_SECONDS + (moment - started) / 20, _LONGEST_TURN))
