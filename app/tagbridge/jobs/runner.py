"""The interface of a job runner, and the default one, which uses threads of this process."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import Protocol

from tagbridge.db import jobs
from tagbridge.db.database import Database
from tagbridge.jobs.run import PASSING_TROUBLE, Task, execute

log = logging.getLogger(__name__)

# Polling finds jobs that another process queued, and jobs whose process has died.
_POLL_SECONDS = 1.0


class Runner(Protocol):
    def start(self, tasks: Mapping[str, Task]) -> None:
        """Called once by a server."""

    def submit(self, job_id: str) -> None:
        """A hint, after the commit, that a job waits. The job runs even if the hint is lost."""

    def stop(self, patience: float | None = None) -> None:
        """Interrupt this process's running jobs, which puts them back in the queue.

        Waits at most `patience` seconds for each. A slower one ends with the process.
        """


class ThreadRunner:
    """One thread for each kind of job, so that a long import holds up no upload or training."""

    def __init__(
        self, database: Database, accepts: Callable[[jobs.Job], bool] = lambda job: True
    ) -> None:
        self._database = database
        self._accepts = accepts
        self._stopping = threading.Event()
        self._threads: list[tuple[threading.Thread, threading.Event]] = []

    def start(self, tasks: Mapping[str, Task]) -> None:
        for kind in tasks:
            wake = threading.Event()
            thread = threading.Thread(
                target=self._work, args=(tasks, kind, wake), name=f"jobs-{kind}", daemon=True
            )
            self._threads.append((thread, wake))
            thread.start()

    def submit(self, job_id: str) -> None:
        for _, wake in self._threads:
            wake.set()

    def stop(self, patience: float | None = None) -> None:
        self._stopping.set()
        for thread, wake in self._threads:
            wake.set()
            thread.join(patience)

    def _work(self, tasks: Mapping[str, Task], kind: str, wake: threading.Event) -> None:
        while not self._stopping.is_set():
            wake.clear()
            try:
                with self._database.read() as connection:
                    waiting = [
                        job.id for job in jobs.available(connection, kind) if self._accepts(job)
                    ]
                if waiting and execute(self._database, tasks, waiting[0], self._stopping):
                    continue
            except PASSING_TROUBLE as error:
                log.warning("Background work waits: %s", error)
            except Exception:
                log.exception("The job runner failed, and goes on")
            wake.wait(_POLL_SECONDS)
