"""Which process of a cluster does what."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes

from sqlalchemy import Connection

from tagbridge.db import jobs
from tagbridge.db.jobs import Job

# These tasks reserve their items, so any number of workers can run one job together.
_SHARED_KINDS = ("tag", "retag")
_WORTH_SHARING = 32
_MOST_RUNNING = 1000


def for_workers(connection: Connection, kind: str | None = None) -> list[Job]:
    """The available jobs that any worker can do, oldest first."""
    return [job for job in jobs.available(connection, kind) if "path" not in job.payload]


def backlogs(connection: Connection, kind: str | None = None) -> list[Job]:
    """The running jobs that an idle worker can speed up."""
    return [
        job
        for job in jobs.recent(connection, _MOST_RUNNING, statuses=["running"])
        if job.kind in _SHARED_KINDS
        and kind in (None, job.kind)
        and (job.total or 0) - job.done - job.failed > _WORTH_SHARING
    ]


def reads_from_here(job: Job) -> bool:
    """Whether the job imports a folder or a file that this machine has."""
    path = job.payload.get("path")
    return path is not None and Path(os.fsdecode(unquote_to_bytes(path))).exists()
