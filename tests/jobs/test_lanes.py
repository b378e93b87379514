"""One collection's jobs hold up no other's, in a server and in a worker."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from service import changed, eventually
from tagbridge.db import jobs
from tagbridge.errors import OverloadedError
from tagbridge.jobs.runner import ThreadRunner
from tagbridge.jobs.worker import Worker
from tagbridge.services.library import collections
from tagbridge.services.runtime import jobs as service
from tagbridge.services.runtime.context import open_context


@contextmanager
def in_threads(database, tasks):
    runner = ThreadRunner(database, 2)
    runner.start(tasks)
    yield
    runner.stop()


@contextmanager
def in_a_worker(database, tasks):
    """Each call of `_take` is what a message from the broker leads to."""
    worker = Worker(database, tasks, 2)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(worker._take, "work")
        yield


def enqueue(context, name, number):
    collection = collections.get_or_create(context, name)
    with context.database.write() as connection:
        return service.enqueue(context, connection, collection, "work", {"name": name + number})


@pytest.mark.parametrize("runs", [in_threads, in_a_worker])
def test_collections_run_side_by_side_and_each_in_order(settings, runs):
    names = ["a1", "a2", "b1", "c1"]
    started, gates = [], {name: threading.Event() for name in names}

    def task(run):
        started.append(name := run.job.payload["name"])
        gates[name].wait()
        return {}

    with open_context(settings) as context:
        ids = [enqueue(context, *name) for name in names]
        with runs(context.database, {"work": task}):
            try:
                eventually(lambda: len(started) >= 2)
                assert sorted(started) == ["a1", "b1"]
                gates["b1"].set()
                eventually(lambda: len(started) >= 3)
                assert started[2:] == ["c1"]
            finally:
                for gate in gates.values():
                    gate.set()
            eventually(lambda: {service.get(context, id).status for id in ids} == {"succeeded"})


def test_a_collection_fills_only_its_own_queue(sqlite_settings):
    with open_context(changed(sqlite_settings, max_jobs=1)) as context:
        enqueue(context, "a", "1")
        with pytest.raises(OverloadedError, match="TAGBRIDGE_MAX_JOBS"):
            enqueue(context, "a", "2")
        enqueue(context, "b", "1")
        with context.database.read() as connection:
            assert jobs.count_unfinished(connection)["queued"] == 2
