"""Background jobs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from tagbridge.api.bodies import BINARY
from tagbridge.api.dependencies import AppContext, QueryCollection
from tagbridge.db.jobs import JobStatus
from tagbridge.schemas.jobs import Job, JobList
from tagbridge.schemas.reports import ReportSummary
from tagbridge.services.library import reports
from tagbridge.services.library.history import undoing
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
    response_model=ReportSummary,
    responses={200: {"description": "The report", "content": {"text/csv": {"schema": BINARY}}}},
)
def get_job_report(
    context: AppContext,
    id: str,
    format: Annotated[
        Literal["csv", "json"], Query(description="`json` gives each outcome's first lines.")
    ] = "csv",
    limit: Annotated[int, Query(ge=1, le=1000, description="For `json`: lines an outcome.")] = 20,
) -> ReportSummary | Response:
    """`item`, `outcome` and `detail` of all that was not simply added or unchanged."""
    if format == "json":
        items = reports.outcomes(context, id, limit)
        return ReportSummary(items=items, undoable=undoing.is_undoable(context, id))
    return Response(reports.as_csv(reports.lines(context, id)), media_type="text/csv")


@router.delete("/v1/jobs/{id}")
def cancel_job(context: AppContext, id: str) -> Job:
    """Cancel a job. What it has stored stays."""
    return jobs.cancel(context, id)
