"""History, undo and bulk edits."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from tagbridge.api.dependencies import COLLECTION, Actor, AppContext, PathCollection
from tagbridge.api.problems import problems
from tagbridge.schemas.edits import BulkEdit
from tagbridge.schemas.history import HistoryEvent, HistoryPage
from tagbridge.schemas.jobs import Job
from tagbridge.services.library.history import listing, undoing
from tagbridge.services.runtime import jobs
from tagbridge.services.search import selection

router = APIRouter(tags=["History"])


@router.get(f"{COLLECTION}/history")
def list_history(
    context: AppContext,
    collection: PathCollection,
    id: Annotated[str | None, Query(description="Only this image's events.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[str | None, Query(description="An earlier page's `next_cursor`.")] = None,
) -> HistoryPage:
    """Who changed what, and when."""
    return listing.page(context, collection, id, limit, cursor)


@router.post(f"{COLLECTION}/history/{{event}}/undo", responses=problems(409))
def undo_event(
    context: AppContext,
    collection: PathCollection,
    actor: Actor,
    event: Annotated[str, Path(description="An event's `id`.", examples=["412"])],
) -> HistoryEvent:
    """Take back one change, for 30 days. The reply is the event that records this."""
    return undoing.undo_event(context, collection, event, actor)


@router.post("/v1/jobs/{id}/undo", status_code=202, responses=problems(409))
def undo_job(context: AppContext, actor: Actor, id: str) -> Job:
    """Take back a whole import or bulk edit, for 30 days. Later edits by people stay."""
    return jobs.submit(context, undoing.enqueue(context, id, actor))


@router.post(f"{COLLECTION}/edits", status_code=202, responses=problems(409))
def edit_images(
    context: AppContext, collection: PathCollection, actor: Actor, request: BulkEdit
) -> Job:
    """Edit many images, or rename a tag on them, as one job."""
    return jobs.submit(context, selection.enqueue_edit(context, collection, request, actor))
