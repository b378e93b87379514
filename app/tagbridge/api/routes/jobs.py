"""Background jobs."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from tagbridge.api.bodies import BINARY
from tagbridge.api.dependencies import AppContext, QueryCollection
from tagbridge.db.jobs import JobStatus
from tagbridge.schemas.jobs import Job, JobList
from tagbridge.services.library import reports
from tagbridge.services.runtime import jobs

router = APIRouter(tags=["Jobs"])


@router.get("/v1/jobs")
def list_jobs(
    context: AppContext,
    collection: QueryCollection,
    status: JobStatus | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> JobList:
    """Recent jobs."""
    return jobs.recent(context, limit, collection, status)


@router.get("/v1/jobs/{id}")
def get_job(context: AppContext, id: str) -> Job:
    """A job's progress, result and errors."""
    return jobs.get(context, id)


@router.get(
    "/v1/jobs/{id}/report",
    response_class=Response,
    responses={200: {"description": "The report", "content": {"text/csv": {"schema": BINARY}}}},
)
def get_job_report(context: AppContext, id: str) -> Response:
    """CSV: `item`, `outcome` and `detail` of all that was not simply added or unchanged."""
    return Response(reports.as_csv(reports.lines(context, id)), media_type="text/csv")


@router.delete("/v1/jobs/{id}")
def cancel_job(context: AppContext, id: str) -> Job:
    """Cancel a job. What it has stored stays."""
    return jobs.cancel(context, id)
