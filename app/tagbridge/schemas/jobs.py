"""Background jobs."""

from datetime import datetime

from pydantic import Field

from tagbridge.db.jobs import JobStatus
from tagbridge.schemas.base import Reply, when_given
from tagbridge.schemas.job_results import JobResult

LISTED_ERRORS = 20


class ItemError(Reply):
    item: str = Field(examples=["scans/0041.tif"])
    cause: str = Field(examples=["The image is cut off."])


class Job(Reply):
    id: str = Field(examples=["7c9e6679742540de944be07fc1f90ae7"])
    kind: str = Field(
        description="`import`, `edit`, `undo`, `tag`, `retag`, `train`, `duplicates` or `cells`.",
        examples=["import"],
    )
    collection: str = Field(examples=["default"])
    about: str | None = when_given("What an import read or an edit changes, in a few words.")
    status: JobStatus
    done: int = Field(description="Items finished without an error.", examples=[120])
    failed: int = Field(examples=[1])
    total: int | None = Field(description="Null until it is known.", examples=[500])
    rate: float | None = Field(description="Items a second.", examples=[6.5])
    seconds_left: float | None = Field(examples=[58.3])
    error: str | None = Field(description="Why the whole job failed or waits.", examples=[None])
    errors: list[ItemError]
    result: JobResult = Field(
        description="Null until the job has succeeded. Its `kind` decides the fields.",
        examples=[None],
    )
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobList(Reply):
    items: list[Job] = Field(
        description=f"Newest first, each with its first {LISTED_ERRORS} errors."
    )
