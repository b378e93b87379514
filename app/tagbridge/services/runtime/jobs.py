"""Starting, watching and cancelling jobs."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import jobs
from tagbridge.db.collections import Collection
from tagbridge.db.jobs import JobStatus
from tagbridge.db.types import now
from tagbridge.db.views import view_of
from tagbridge.errors import NotFoundError, OverloadedError
from tagbridge.jobs.run import Task, execute
from tagbridge.schemas.jobs import LISTED_ERRORS, ItemError, Job, JobList
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.job_subjects import about

_WATCH_SECONDS = 0.25


def enqueue(
    context: Context,
    connection: Connection,
    collection: Collection,
    kind: str,
    payload: Mapping[str, Any] | None = None,
) -> str:
    """Record a job that a user asked for. Pass its id to `submit` after the commit."""
    if jobs.count_unfinished(connection, collection.pk)["queued"] >= context.settings.max_jobs:
        raise OverloadedError(
            f"{context.settings.max_jobs} jobs of this collection are waiting already "
            "(TAGBRIDGE_MAX_JOBS). Try again later, or cancel some."
        )
    return jobs.enqueue(connection, collection.pk, kind, payload)


def submit(context: Context, job_id: str) -> Job:
    job = get(context, job_id)
    context.runner.submit(job_id)
    return job


def get(context: Context, job_id: str) -> Job:
    with context.database.read() as connection:
        job = jobs.find(connection, job_id) if job_id.isalnum() else None
        if job is None:
            raise NotFoundError(f"There is no job {job_id[:80]!r}. GET /v1/jobs lists them.")
        return _view(connection, job, None)


def recent(
    context: Context, limit: int, collection: Collection | None, status: JobStatus | None
) -> JobList:
    with context.database.read() as connection:
        pk = collection.pk if collection else None
        found = jobs.recent(connection, limit, pk, [status] if status else [])
        return JobList(items=[_view(connection, job, LISTED_ERRORS) for job in found])


def cancel(context: Context, job_id: str) -> Job:
    """What the job has stored stays. A job that has ended is left as it is."""
    get(context, job_id)
    with context.database.write() as connection:
        jobs.cancel(connection, job_id)
        job = jobs.find(connection, job_id)
    if job and (upload := job.payload.get("upload")):
        context.storage.delete(upload)
    return get(context, job_id)


def run_here(
    context: Context, tasks: Mapping[str, Task], job_id: str, watch: Callable[[Job], None]
) -> Job:
    """Run a job in this process, or watch it if another process runs it. Ctrl-C cancels it."""
    stopping = threading.Event()
    # A daemon thread, because the job may be downloading the model, which Ctrl-C cannot stop.
    attempt = _in_daemon(execute, context.database, tasks, job_id, stopping)
    try:
        while True:
            wait([attempt], _WATCH_SECONDS)
            watch(job := get(context, job_id))
            if job.status not in jobs.UNFINISHED:
                return job
            if attempt.done():
                attempt.result()
                stopping.wait(_WATCH_SECONDS)
                attempt = _in_daemon(execute, context.database, tasks, job_id, stopping)
    except KeyboardInterrupt:
        cancel(context, job_id)
        raise
    finally:
        stopping.set()
        while not attempt.done() and context.models.embedder.state.stage != "downloading":
            wait([attempt], _WATCH_SECONDS)


def _in_daemon(work: Callable[..., bool], *arguments: Any) -> Future[bool]:
    """Runs `work` in a thread that, unlike a pool's, does not keep the process alive."""
    future: Future[bool] = Future()

    def settle() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=settle, name="job", daemon=True).start()
    return future


def _view(connection: Connection, job: jobs.Job, most_errors: int | None) -> Job:
    handled = job.done + job.failed
    seconds = ((job.finished_at or now()) - job.started_at).total_seconds() if job.started_at else 0
    rate = handled / seconds if handled and seconds > 0 else None
    left = None
    if rate and job.total is not None and job.status == "running":
        left = round(max(job.total - handled, 0) / rate, 1)
    errors = jobs.errors(connection, job, most_errors) if job.failed else []
    return Job(
        **{name: value for name, value in vars(job).items() if name in Job.model_fields},
        about=None if view_of(connection).restricted else about(job),
        rate=rate and round(rate, 2),
        seconds_left=left,
        errors=[ItemError(item=item, cause=cause) for item, cause in errors],
    )
