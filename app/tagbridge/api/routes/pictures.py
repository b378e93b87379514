"""An image's bytes: thumbnail, preview and original."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from tagbridge.api.access.signed_urls import stable_version
from tagbridge.api.bodies import BINARY
from tagbridge.api.dependencies import COLLECTION, AppContext, Id, PathCollection
from tagbridge.db.collections import Collection
from tagbridge.services.library import files, images
from tagbridge.services.runtime.context import Context
from tagbridge.storage.base import Rendition

router = APIRouter(tags=["Images"])

_CHUNK = 1 << 20
# A stable URL never shows other content, but a picture that is withdrawn must leave the caches.
_KEPT_SECONDS = 86_400


def _answers(media_type: str) -> dict[str, Any]:
    found = {"description": "The picture", "content": {media_type: {"schema": BINARY}}}
    return {
        "response_class": Response,
        "responses": {200: found, 304: {"description": "Unchanged"}},
    }


@router.get(f"{COLLECTION}/thumbnails/{{id:path}}", **_answers("image/jpeg"))
def get_thumbnail(
    context: AppContext, collection: PathCollection, id: Id, request: Request
) -> Response:
    """An upright sRGB JPEG of at most 400 pixels a side."""
    return _small(context, collection, id, "thumbnail", request)


@router.get(f"{COLLECTION}/previews/{{id:path}}", **_answers("image/jpeg"))
def get_preview(
    context: AppContext, collection: PathCollection, id: Id, request: Request
) -> Response:
    """An upright sRGB JPEG of at most 1,280 pixels a side."""
    return _small(context, collection, id, "preview", request)


@router.get(f"{COLLECTION}/originals/{{id:path}}", **_answers("image/*"))
def get_original(context: AppContext, collection: PathCollection, id: Id) -> Response:
    """The bytes that were uploaded or imported."""
    item = images.find(context, collection, id)
    stream = files.open_rendition(context, item, "original")
    name = quote(item.id.rpartition("/")[2], safe="")
    headers = {
        "Content-Length": str(stream.seek(0, io.SEEK_END)),
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
    }
    return StreamingResponse(_chunks(stream), headers=headers, media_type=item.media_type)


def _small(
    context: Context, collection: Collection, id: str, rendition: Rendition, request: Request
) -> Response:
    item = images.find(context, collection, id)
    # An id's picture can be replaced, so browsers must revalidate their cached copy each time.
    headers = {"ETag": f'"{item.sha256}"', "Cache-Control": "private, no-cache"}
    if request.query_params.get("v", "") == stable_version(collection, item):
        headers["Cache-Control"] = f"public, max-age={_KEPT_SECONDS}"
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    with files.open_rendition(context, item, rendition) as stream:
        return Response(stream.read(), headers=headers, media_type="image/jpeg")


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        stream.seek(0)
        while chunk := stream.read(_CHUNK):
            yield chunk
