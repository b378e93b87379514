"""A Celery worker. Like a server without a broker, it runs one job of each kind at a time."""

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
    def __init__(self, database: Database, tasks: Mapping[str, Task]) -> None:
        self._database = database
        self._tasks = tasks
        self._busy = {kind: threading.Lock() for kind in tasks}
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
            # Threads share one copy of the models. One more thread than there are kinds of job is
            # always free to discard the messages that no other can take.
            pool="threads",
            concurrency=len(self._busy) + 1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        worker.start()
        return int(worker.exitcode or 0)

    def _take(self, kind: str) -> None:
        if not self._busy[kind].acquire(blocking=False):
            return
        try:
            while not self._stopping.is_set() and self._execute_oldest(kind):
                pass
            self._assist(kind)
        except PASSING_TROUBLE as error:
            log.warning("Background work waits: %s", error)
        finally:
            self._busy[kind].release()

    def _execute_oldest(self, kind: str) -> bool:
        with self._database.read() as connection:
            waiting = dispatch.for_workers(connection, kind)
        return any(execute(self._database, self._tasks, job.id, self._stopping) for job in waiting)

    def _assist(self, kind: str) -> None:
        with self._database.read() as connection:
            backlogs = dispatch.backlogs(connection, kind)
        # SQLite cannot reserve items, so every worker would do them all.
        if backlogs and not self._database.is_sqlite and not self._stopping.is_set():
            run = _Assistance(self._database, backlogs[-1], self._stopping)
            log.info("Helping with job %s (%s)", run.job.id, kind, extra={"job_id": run.job.id})
            with suppress(Interrupted, TagbridgeError), reporting(run):
                self._tasks[kind](run)
