import threading
from datetime import timedelta

import pytest
from sqlalchemy import update

from service import eventually
from tagbridge.db import jobs, tables
from tagbridge.db.types import now
from tagbridge.errors import DiskFullError, InvalidInputError
from tagbridge.jobs.run import execute
from tagbridge.services.library import collections
from tagbridge.services.runtime import jobs as service
from tagbridge.services.runtime.context import open_context


@pytest.fixture
def context(settings):
    with open_context(settings) as context:
        yield context


def enqueue(context, **payload):
    pk = collections.get(context, "default").pk
    with context.database.write() as connection:
        return jobs.enqueue(connection, pk, "work", payload)


def run(context, job_id, task, stopping=None):
    execute(context.database, {"work": task}, job_id, stopping or threading.Event())
    return service.get(context, job_id)


def expire_leases(context):
    with context.database.write() as connection:
        connection.execute(update(tables.jobs).values(lease_until=now() - timedelta(seconds=1)))


def until_stopped(handle):
    eventually(lambda: handle.advance(0), "the interruption")


def test_the_log_says_why_a_job_failed(context, caplog):
    def task(handle):
        raise InvalidInputError("The folder cannot be read.")

    with caplog.at_level("INFO", "tagbridge"):
        run(context, enqueue(context), task)
    assert "failed. The folder cannot be read." in caplog.text


def test_single_failures_do_not_fail_the_job(context):
    def task(handle):
        handle.progress(0, 3)
        handle.advance(2)
        handle.fail("bad\udcff\0.jpg", "It is cut off.")
        return {"n": 2}

    job = run(context, enqueue(context), task)
    assert (job.status, job.done, job.failed, job.total, job.result) == (
        "succeeded",
        2,
        1,
        3,
        {"n": 2},
    )
    assert [(e.item, e.cause) for e in job.errors] == [("bad\\udcff\\0.jpg", "It is cut off.")]


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (InvalidInputError("Wrong."), "failed", "Wrong."),
        (KeyError("private"), "failed", "An internal error (KeyError)"),
        (DiskFullError("Full."), "queued", "Full."),
    ],
)
def test_what_a_task_raises(context, error, status, cause):
    def task(handle):
        raise error

    job = run(context, enqueue(context), task)
    assert job.status == status and job.error.startswith(cause)


def test_cancelling_stops_a_running_task(context):
    job_id = enqueue(context)

    def task(handle):
        service.cancel(context, job_id)
        until_stopped(handle)

    assert run(context, job_id, task).status == "cancelled"


def test_a_shutdown_leaves_the_job_for_the_next_start(context):
    job_id, stopping = enqueue(context), threading.Event()
    stopping.set()
    assert run(context, job_id, until_stopped, stopping).status == "queued"
    assert run(context, job_id, lambda handle: {}).status == "succeeded"


def test_a_dead_run_is_replaced_once_its_lease_ends_and_cannot_write(context):
    job_id = enqueue(context)
    with context.database.write() as connection:
        dead = jobs.claim(connection, job_id)
    assert run(context, job_id, lambda handle: {}).status == "running"
    expire_leases(context)
    assert run(context, job_id, lambda handle: {}).status == "succeeded"
    with context.database.write() as connection:
        assert not jobs.report(connection, dead, [], status="failed")


def test_a_job_that_keeps_killing_its_process_is_given_up(context):
    job_id = enqueue(context)
    for _ in range(10):
        with context.database.write() as connection:
            jobs.claim(connection, job_id)
        expire_leases(context)
    assert "died 10 times" in run(context, job_id, lambda handle: {}).error


def test_identical_waiting_jobs_are_one(context):
    assert enqueue(context, n=1) == enqueue(context, n=1) != enqueue(context, n=2)
