"""One run of one job: the lease, progress, cancellation and the outcome."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeAlias

from sqlalchemy import Connection

from tagbridge.db import jobs
from tagbridge.db.database import Database
from tagbridge.db.types import now
from tagbridge.errors import (
    DatabaseUnavailableError,
    DiskFullError,
    OverloadedError,
    StorageUnavailableError,
    TagbridgeError,
    is_disk_full,
)
from tagbridge_models.errors import ModelError

log = logging.getLogger(__name__)

PASSING_TROUBLE = (
    DatabaseUnavailableError,
    StorageUnavailableError,
    DiskFullError,
    OverloadedError,
)
"""Temporary failures of the infrastructure. If a task raises one, its job runs again later."""

_REPORT_SECONDS = 0.5
_RETRY_AFTER = timedelta(seconds=5)
_MOST_CRASHES = 10


class Interrupted(BaseException):
    """The job was cancelled, passed to another run, or this process is stopping."""


class Run:
    """A task's handle on its job. Each method raises `Interrupted` once the task should stop."""

    def __init__(self, database: Database, job: jobs.Job, stopping: threading.Event) -> None:
        self.job = job
        self._database = database
        self._stopping = stopping
        self._lock = threading.Lock()
        self._lost = False
        self._counts: dict[str, int | None] = {"total": job.total}
        self._done = 0
        self._failed = 0
        self._errors: list[tuple[str, str]] = []

    def check(self) -> None:
        if self._lost or self._stopping.is_set():
            raise Interrupted

    def confirm(self, connection: Connection) -> None:
        """Call it after `collections.lock`, and nothing is written after a cancellation."""
        if jobs.status(connection, self.job.pk) in (None, "cancelled"):
            raise Interrupted

    def progress(self, done: int, total: int) -> None:
        with self._lock:
            self._done, self._counts["total"] = done, total
        self.check()

    def advance(self, count: int = 1) -> None:
        with self._lock:
            self._done += count
        self.check()

    def fail(self, item: str, cause: str) -> None:
        """Record that one item failed. It counts as `failed`, not as `done`."""
        with self._lock:
            self._failed += 1
            self._errors.append((storable(item), storable(cause)))
        self.check()

    def report(self, **values: Any) -> None:
        """Store the progress, which also renews the lease and notices a cancellation."""
        with self._lock:
            state = {"done": self._done, "failed": self._failed, **self._counts, **values}
            errors = list(self._errors)
        try:
            with self._database.write() as connection:
                self._lost = not jobs.report(connection, self.job, errors, **state)
        except PASSING_TROUBLE as error:
            log.warning("Job %s cannot record its progress: %s", self.job.id, error)
            return
        with self._lock:
            del self._errors[: len(errors)]


Task: TypeAlias = Callable[[Run], Mapping[str, Any]]
"""Does a job and returns its result. It may be run again from the start at any point."""


def execute(
    database: Database, tasks: Mapping[str, Task], job_id: str, stopping: threading.Event
) -> bool:
    """Run a job to its end. Returns False if it could not be claimed."""
    with database.write() as connection:
        job = jobs.claim(connection, job_id)
    if job is None:
        return False
    run = Run(database, job, stopping)
    with reporting(run):
        outcome = _outcome(tasks[job.kind], run)
    run.report(**outcome)
    state = ". ".join(filter(None, (outcome["status"], outcome.get("error"))))
    log.info("Job %s (%s): %s", job.id, job.kind, state, extra={"job_id": job.id})
    return True


@contextmanager
def reporting(run: Run) -> Iterator[None]:
    """Within the block, a thread calls `run.report` twice a second."""
    ended = threading.Event()

    def keep_reporting() -> None:
        while not ended.wait(_REPORT_SECONDS):
            run.report()

    reporter = threading.Thread(target=keep_reporting, name=f"report-{run.job.kind}", daemon=True)
    reporter.start()
    try:
        yield
    finally:
        ended.set()
        reporter.join()


def _outcome(task: Task, run: Run) -> dict[str, Any]:
    if run.job.crashes >= _MOST_CRASHES:
        return _failure(
            f"The process died {_MOST_CRASHES} times during this job. Check its memory."
        )
    try:
        result = task(run)
    except Interrupted:
        return {"status": "queued", "lease": timedelta(0)}
    except PASSING_TROUBLE as error:
        return {"status": "queued", "lease": _RETRY_AFTER, "error": str(error)}
    except (TagbridgeError, ModelError) as error:
        return _failure(str(error))
    except Exception as error:
        if is_disk_full(error):
            cause = "A disk is full. The job goes on once you have freed some space."
            return {"status": "queued", "lease": _RETRY_AFTER, "error": cause}
        log.exception("Job %s failed", run.job.id, extra={"job_id": run.job.id})
        return _failure(f"An internal error ({type(error).__name__}). The log has the details.")
    return {"status": "succeeded", "result": dict(result), "error": None, "finished_at": now()}


def _failure(cause: str) -> dict[str, Any]:
    return {"status": "failed", "error": storable(cause), "finished_at": now()}


def storable(text: str) -> str:
    """The text without NUL and lone surrogates, which a database refuses."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
