"""A Celery worker. Like a server without a broker, it runs jobs side by side in lanes."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from celery import signals

from tagbridge.db import jobs
from tagbridge.db.database import Database
from tagbridge.errors import TagbridgeError
from tagbridge.jobs import dispatch
from tagbridge.jobs.broker import MESSAGE, celery_app
from tagbridge.jobs.lanes import Lanes, first_of_each
from tagbridge.jobs.run import PASSING_TROUBLE, Interrupted, Run, Task, execute, reporting

log = logging.getLogger(__name__)


class _Assistance(Run):
    """Helps with a job that another worker has claimed. That worker records its progress."""

    def report(self, **values: Any) -> None:
        """Records nothing. Stops helping when the job ends, or another of its kind is queued."""
        with suppress(*PASSING_TROUBLE), self._database.read() as connection:
            job = jobs.find(connection, self.job.id)
            needed_elsewhere = bool(dispatch.for_workers(connection, self.job.kind))
            self._lost = job is None or job.status != "running" or needed_elsewhere


class Worker:
    def __init__(self, database: Database, tasks: Mapping[str, Task], most_of_a_kind: int) -> None:
        self._database = database
        self._tasks = tasks
        self._lanes = Lanes(most_of_a_kind)
        self._most_jobs = most_of_a_kind * len(tasks)
        self._stopping = threading.Event()

    def serve(self, broker_url: str) -> int:
        """Work until SIGTERM or Ctrl-C, which put running jobs back. Returns the exit status."""
        app = celery_app(broker_url)

        def work(kind: str) -> None:
            self._take(kind)

        app.task(work, name=MESSAGE)
        # With a receiver for this signal, Celery leaves the logging as it is.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(lambda **_: log.info("Waiting for jobs"), weak=False)
        signals.worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        worker = app.Worker(
            # Threads share one copy of the models. One more thread than there can be jobs is
            # always free to discard the messages that no other can take.
            pool="threads",
            concurrency=self._most_jobs + 1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        worker.start()
        return int(worker.exitcode or 0)

    def _take(self, kind: str) -> None:
        try:
            while not self._stopping.is_set() and self._execute_oldest(kind):
                pass
            self._assist(kind)
        except PASSING_TROUBLE as error:
            log.warning("Background work waits: %s", error)

    def _execute_oldest(self, kind: str) -> bool:
        with self._database.read() as connection:
            waiting = dispatch.for_workers(connection, kind)
        for job in filter(self._lanes.enter, first_of_each(waiting)):
            try:
                if execute(self._database, self._tasks, job.id, self._stopping):
                    return True
            finally:
                self._lanes.leave(job)
        return False

    def _assist(self, kind: str) -> None:
        with self._database.read() as connection:
            backlogs = dispatch.backlogs(connection, kind)
        # SQLite cannot reserve items, so every worker would do them all.
        if not backlogs or self._database.is_sqlite or self._stopping.is_set():
            return
        if not self._lanes.enter(job := backlogs[-1], alone=True):
            return
        try:
            run = _Assistance(self._database, job, self._stopping)
            log.info("Helping with job %s (%s)", job.id, kind, extra={"job_id": job.id})
            with suppress(Interrupted, TagbridgeError), reporting(run):
                self._tasks[kind](run)
        finally:
            self._lanes.leave(job)
