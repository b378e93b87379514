"""Long work gives way to other writers, in this process and in others."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event

from service import eventually
from tagbridge.db import collections, turns
from tagbridge.db.database import Database
from tagbridge.errors import DatabaseUnavailableError


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        database.migrate()
        with database.write() as connection:
            collections.create(connection, "default", "sc-ct")
        yield database


def write(database):
    with database.write() as connection:
        return collections.lock(connection, 1).revision


@pytest.mark.parametrize("shared", [True, False], ids=["one process", "two processes"])
def test_a_waiting_writer_comes_before_the_next_turn(database, settings, monkeypatch, shared):
    """Two `Database` objects share nothing but the files, like two processes."""
    monkeypatch.setattr(turns, "_LONGEST_TURN", 600)
    with closing(Database(settings)) as second, ThreadPoolExecutor(1) as pool:
        work, seen, waiting = database.turns(range(9), 2), [], []
        while work.remain:
            with database.write() as connection:
                revision = collections.lock(connection, 1).revision
                for step in work.take(connection):
                    seen.append((revision, list(step)))
                    if step[0] in (2, 4):
                        waiting.append(pool.submit(write, database if shared else second))
                        eventually(lambda: work._is_awaited(connection), "the other writer")
            if not database.is_sqlite:
                # PostgreSQL wakes the waiter at the commit, but does not hand it the row.
                waiting[-1].result()
        assert [one.result() for one in waiting] == [2, 4]
    assert seen == [(1, [0, 1]), (1, [2, 3]), (3, [4, 5]), (5, [6, 7]), (5, [8])]


def test_a_turn_ends_in_time_when_nobody_waits(database):
    work = database.turns(range(3), 1)
    with database.write() as connection:
        assert [time.sleep(0.06) or step for step in work.take(connection)] == [[0]]
    assert work.remain


def test_threads_write_in_the_order_of_their_arrival(sqlite_settings):
    order, threads = [], []

    def note(number):
        with database.write():
            order.append(number)

    with closing(Database(sqlite_settings)) as database:
        with database.write():
            for number in range(5):
                threads.append(threading.Thread(target=note, args=[number]))
                threads[-1].start()
                eventually(lambda: len(database._queue._threads) == len(threads) + 1)
        note("again")
    assert order == [0, 1, 2, 3, 4, "again"]


@pytest.mark.parametrize("last_gives_up", [False, True])
def test_all_threads_that_waited_for_another_process_come_before_its_next_turn(
    sqlite_settings, last_gives_up
):
    order = []

    def note(database, name):
        with database.write():
            order.append(name)
            time.sleep(0.02)

    def give_up():
        with server._queue.first_in_process():
            pass

    with (
        closing(Database(sqlite_settings)) as command,
        closing(Database(sqlite_settings)) as server,
        ThreadPoolExecutor(5) as pool,
    ):
        with command.write() as connection:
            for number in range(4 + last_gives_up):
                pool.submit(note, server, number) if number < 4 else pool.submit(give_up)
                eventually(lambda n=number: len(server._queue._threads) == n + 1)
                eventually(lambda: command._queue.is_awaited(connection))
        note(command, "next turn")
    assert order == [0, 1, 2, 3, "next turn"]


def test_a_process_that_never_commits_is_named_as_the_cause(sqlite_settings, monkeypatch):
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0.1)
    with closing(Database(sqlite_settings)) as stuck, closing(Database(sqlite_settings)) as other:
        refused = pytest.raises(DatabaseUnavailableError, match="Another process")
        with stuck.write(), refused, other.write():
            pass
        with other.write(), other.read():
            pass


def test_each_revision_commits_by_itself_and_a_current_schema_needs_no_lock(settings):
    with closing(Database(settings)) as database:
        assert database.migrate("0007") == "0007"
        commits = []
        event.listen(database.engine, "commit", commits.append)
        newest = database.migrate()
        assert len(commits) == int(newest) - 7
        assert database.migrate() == newest and len(commits) == int(newest) - 7
