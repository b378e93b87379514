"""Bulk import."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from tagbridge.api.dependencies import COLLECTION, AppContext, PathCollection
from tagbridge.api.problems import problems
from tagbridge.api.routes import exports
from tagbridge.schemas.jobs import Job
from tagbridge.services.runtime import jobs
from tagbridge.services.transfer import importing

router = APIRouter(tags=["Import and export"])


@router.post(f"{COLLECTION}/imports", status_code=202, responses=problems(415))
def start_import(
    context: AppContext,
    collection: PathCollection,
    file: UploadFile,
    id_column: Annotated[
        str | None, Form(description="The catalogue's column that names the images.")
    ] = None,
    tags_column: Annotated[str | None, Form(description="Its column of tags.")] = None,
) -> Job:
    """Import a zip of images, a catalogue (CSV, TSV, xlsx or an export), or a zip with both."""
    columns = importing.Columns(id_column, tags_column)
    name = file.filename or "upload"
    return jobs.submit(
        context, importing.enqueue_upload(context, collection, file.file, name, columns)
    )


router.include_router(exports.router)
