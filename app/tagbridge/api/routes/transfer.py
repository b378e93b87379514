"""Bulk import."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile

from tagbridge.api.dependencies import COLLECTION, Actor, AppContext, PathCollection
from tagbridge.api.problems import problems
from tagbridge.errors import InvalidInputError
from tagbridge.schemas.jobs import Job
from tagbridge.services.runtime import jobs
from tagbridge.services.transfer import importing

router = APIRouter(tags=["Import and export"])


@router.post(f"{COLLECTION}/imports", status_code=202, responses=problems(415))
def start_import(
    context: AppContext,
    collection: PathCollection,
    actor: Actor,
    request: Request,
    file: UploadFile,
    id_column: Annotated[
        str | None, Form(description="The catalogue's column that names the images.")
    ] = None,
    tags_column: Annotated[
        str | None, Form(description="Its column of tags, or several with commas between.")
    ] = None,
    source: Annotated[
        str | None, Form(description="A name for the source, in place of the file's name.")
    ] = None,
    sync: Annotated[bool, Form(description="Also withdraw what the source no longer has.")] = False,
    dry_run: Annotated[bool, Form(description="Give the result, and change nothing.")] = False,
    keywords: Annotated[bool, Form(description="False takes no tags from files.")] = True,
    as_folder: Annotated[
        bool, Form(description="Read the zip as a folder is read: catalogues in it are skipped.")
    ] = False,
) -> Job:
    """Import a zip of images, a catalogue (CSV, TSV, xlsx or an export), or a zip with both."""
    if request.query_params.keys() & {"source", "sync", "dry_run", "keywords", "as_folder"}:
        # A `dry_run` that was ignored in the URL would change the collection.
        raise InvalidInputError(
            "An import takes its options as form fields, as in curl -F dry_run=true."
        )
    options = importing.Options(
        id_column, tags_column, source, sync, dry_run, keywords, actor, as_folder=as_folder
    )
    name = file.filename or "upload"
    return jobs.submit(
        context, importing.enqueue_upload(context, collection, file.file, name, options)
    )
