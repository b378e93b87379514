"""Bulk export."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from tagbridge.api.bodies import BINARY
from tagbridge.api.dependencies import COLLECTION, AppContext, PathPresenter
from tagbridge.services.transfer import exporting

router = APIRouter(tags=["Import and export"])

_DOWNLOADS = {
    "csv": ("text/csv", ".csv"),
    "table": ("text/csv", "-table.csv"),
    "jsonl": ("application/x-ndjson", ".jsonl"),
    "xmp": ("application/zip", "-xmp.zip"),
}


@router.get(
    f"{COLLECTION}/export",
    response_class=Response,
    responses={
        200: {
            "description": "The export",
            "content": {media_type: {"schema": BINARY} for media_type, _ in _DOWNLOADS.values()},
        }
    },
)
def export(
    context: AppContext,
    presenter: PathPresenter,
    format: Annotated[
        exporting.Format,
        Query(description="`csv` has a row a tag, `table` a row a picture; `xmp` is a zip."),
    ] = "csv",
    source: Annotated[exporting.Source, Query(description="Which tags to export.")] = "both",
    min_confidence: Annotated[
        float, Query(ge=0, le=1, description="Leaves out less certain machine tags.")
    ] = 0,
    sidecar_names: Annotated[
        exporting.SidecarNames | None,
        Query(description="For `xmp`: `stem` names them `x.xmp`, and `full` `x.jpg.xmp`."),
    ] = None,
) -> Response:
    """Every image's tags, rejections and metadata, streamed.

    An export that breaks off ends as a broken transfer, never as a shorter file.
    """
    media_type, ending = _DOWNLOADS[format]
    name = quote(presenter.collection.name + ending)
    # Browsers read `filename*`, and curl reads only `filename`.
    disposition = f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}"
    selection = exporting.Selection(source, min_confidence)
    return StreamingResponse(
        exporting.stream(context, presenter, format, selection, sidecar_names),
        media_type=media_type,
        headers={"Content-Disposition": disposition},
    )
