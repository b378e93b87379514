"""The interface of a job runner, and the default one, which uses threads of this process."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from tagbridge.db import jobs
from tagbridge.db.database import Database
from tagbridge.jobs.lanes import Lanes, first_of_each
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
    """Gives each job a thread, as soon as its lane is free."""

    def __init__(
        self,
        database: Database,
        most_of_a_kind: int,
        accepts: Callable[[jobs.Job], bool] = lambda job: True,
    ) -> None:
        self._database = database
        self._lanes = Lanes(most_of_a_kind)
        self._accepts = accepts
        self._tasks: Mapping[str, Task] = {}
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._dispatcher = threading.Thread(target=self._dispatch, name="jobs", daemon=True)
        self._threads: list[threading.Thread] = []

    def start(self, tasks: Mapping[str, Task]) -> None:
        self._tasks = tasks
        self._dispatcher.start()

    def submit(self, job_id: str) -> None:
        self._wake.set()

    def stop(self, patience: float | None = None) -> None:
        self._stopping.set()
        self._wake.set()
        if self._dispatcher.is_alive():
            self._dispatcher.join(patience)
        for thread in self._threads:
            thread.join(patience)

    def _dispatch(self) -> None:
        while not self._stopping.is_set():
            with _going_on():
                with self._database.read() as connection:
                    waiting = jobs.available(connection)
                mine = (job for job in waiting if job.kind in self._tasks and self._accepts(job))
                for job in filter(self._lanes.enter, first_of_each(mine)):
                    self._begin(job)
            self._wake.wait(_POLL_SECONDS)
            self._wake.clear()

    def _begin(self, job: jobs.Job) -> None:
        thread = threading.Thread(
            target=self._work, args=[job], name=f"job-{job.kind}", daemon=True
        )
        try:
            thread.start()
        except RuntimeError:
            self._lanes.leave(job)
            raise
        self._threads = [*(one for one in self._threads if one.is_alive()), thread]

    def _work(self, job: jobs.Job) -> None:
        has_ended = False
        with _going_on():
            execute(self._database, self._tasks, job.id, self._stopping)
            has_ended = True
        self._lanes.leave(job)
        if has_ended:  # After trouble, the next poll is soon enough.
            self._wake.set()


@contextmanager
def _going_on() -> Iterator[None]:
    try:
        yield
    except PASSING_TROUBLE as error:
        log.warning("Background work waits: %s", error)
    except Exception:
        log.exception("The job runner failed, and goes on")
