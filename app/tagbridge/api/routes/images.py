"""Uploading, listing, correcting and deleting images."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Response, UploadFile

from tagbridge.api.dependencies import (
    COLLECTION,
    Actor,
    AppContext,
    Id,
    PathCollection,
)
from tagbridge.api.language import LabellingPresenter
from tagbridge.api.problems import problems
from tagbridge.schemas.edits import ImagePatch
from tagbridge.schemas.items import Image, ImagePage, UploadedImage
from tagbridge.services.ingest import pipeline
from tagbridge.services.library import checks, images
from tagbridge.services.library.edits import Edit

router = APIRouter(tags=["Images"])

_IMAGE = f"{COLLECTION}/images/{{id:path}}"
_EVENT: dict[str, Any] = {
    "headers": {
        "X-Event-ID": {
            "description": "The history event, for undo. It is absent if nothing changed.",
            "schema": {"type": "string"},
        }
    }
}


@router.post(
    f"{COLLECTION}/images",
    status_code=201,
    responses={
        200: {"model": UploadedImage, "description": "The id existed", **_EVENT},
        201: _EVENT,
        202: {"model": UploadedImage, "description": "Stored, and waiting to be tagged", **_EVENT},
        **problems(409, 415),
    },
)
def upload_image(
    context: AppContext,
    presenter: LabellingPresenter,
    actor: Actor,
    response: Response,
    file: UploadFile,
    id: Annotated[str | None, Form(description="By default, the content's SHA-256.")] = None,
    tags: Annotated[
        list[str] | None, Form(description="Human tags. Repeat the field for each.")
    ] = None,
    category: Annotated[str | None, Form()] = None,
    metadata: Annotated[str | None, Form(description="A JSON object.")] = None,
    keywords: Annotated[bool, Form(description="False takes no tags from the file.")] = True,
    keep_original: Annotated[bool, Form(description="False stores only the preview.")] = True,
    wait: Annotated[
        bool, Query(description="With false, the reply comes before the image is tagged.")
    ] = True,
    replace: Annotated[
        bool, Query(description="With false, another picture at this id gives 409.")
    ] = True,
) -> UploadedImage:
    """Store and tag an image. For a known id, human decisions stay and metadata is merged."""
    values = checks.parse_metadata(metadata, context.settings) if metadata else {}
    edit = Edit(tuple(tags or ()), category=category, metadata=values)
    new = pipeline.NewImage(file.file, id, edit, replace, file.filename, keywords, keep_original)
    stored = pipeline.upload(context, presenter.collection, new, wait=wait, actor=actor)
    response.status_code = 202 if not wait else 201 if stored.created else 200
    image = images.show(context, presenter, stored.item)
    response.headers["Location"] = presenter.links.plain(presenter.collection, "image", stored.item)
    _name_event(response, stored.event)
    return UploadedImage(**dict(image), warnings=list(stored.warnings) or None)


@router.get(f"{COLLECTION}/images", responses=problems(410))
def list_images(
    context: AppContext,
    presenter: LabellingPresenter,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    cursor: Annotated[str | None, Query(description="An earlier page's `next_cursor`.")] = None,
    updated_since: Annotated[
        datetime | None, Query(description="UTC unless it has a zone.")
    ] = None,
    deleted: Annotated[bool, Query(description="Also list the ids that have gone.")] = False,
) -> ImagePage:
    """The collection's images, a page at a time."""
    return images.page(context, presenter, limit, cursor, updated_since, deleted=deleted)


@router.get(_IMAGE)
def get_image(context: AppContext, presenter: LabellingPresenter, id: Id) -> Image:
    """An image with its tags and metadata."""
    return images.show(context, presenter, images.find(context, presenter.collection, id))


@router.patch(_IMAGE, responses={200: _EVENT})
def edit_image(
    context: AppContext,
    presenter: LabellingPresenter,
    actor: Actor,
    response: Response,
    id: Id,
    patch: ImagePatch,
) -> Image:
    """Add, reject or remove tags, and change the category or metadata."""
    image, event = images.edit(context, presenter, id, Edit.from_patch(patch), actor)
    _name_event(response, event)
    return image


@router.delete(_IMAGE, status_code=204)
def delete_image(context: AppContext, collection: PathCollection, actor: Actor, id: Id) -> None:
    """Delete an image and its stored files. An imported folder is never touched."""
    images.delete(context, collection, "image", id, actor)


def _name_event(response: Response, event: int | None) -> None:
    if event is not None:
        response.headers["X-Event-ID"] = str(event)
