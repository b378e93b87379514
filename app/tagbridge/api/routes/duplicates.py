"""Images that show the same picture."""

from typing import Annotated

from fastapi import APIRouter, Query

from tagbridge.api.dependencies import COLLECTION, AppContext, PathCollection
from tagbridge.schemas.duplicates import DuplicatePage
from tagbridge.services.library import duplicates

router = APIRouter(tags=["Images"])


@router.get(f"{COLLECTION}/duplicates")
def list_duplicates(
    context: AppContext,
    collection: PathCollection,
    limit: Annotated[int, Query(ge=1, le=1000, description="Groups on one page.")] = 100,
    cursor: Annotated[str | None, Query(description="An earlier page's `next_cursor`.")] = None,
    id: Annotated[str | None, Query(description="Only this image's group.")] = None,
) -> DuplicatePage:
    """Groups of identical files, and of one picture resized, recompressed or slightly cropped."""
    return duplicates.page(context, collection, limit, cursor, id)
