"""Tagging without storing, and the taggers on offer."""

from typing import Annotated

from fastapi import APIRouter, Query

from tagbridge.api.bodies import BINARY, FILE_FORM, RawOrFormFile
from tagbridge.api.dependencies import AppContext, QueryCollection
from tagbridge.api.language import Language
from tagbridge.api.problems import problems
from tagbridge.schemas.annotation import Annotation
from tagbridge.schemas.models import ModelList
from tagbridge.services.runtime import status
from tagbridge.services.tagging import annotate as service
from tagbridge.settings import TaggerName

router = APIRouter(tags=["Tagging"])

_IMAGE_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": FILE_FORM},
        "application/octet-stream": {"schema": BINARY},
    },
}


@router.post("/v1/annotate", responses=problems(415), openapi_extra={"requestBody": _IMAGE_BODY})
def annotate(
    context: AppContext,
    collection: QueryCollection,
    file: RawOrFormFile,
    tagger: TaggerName | None = None,
    limit: Annotated[
        int | None,
        Query(ge=1, le=1000, description="How many tags. By default the tagger decides."),
    ] = None,
    min_confidence: Annotated[float, Query(ge=0, le=1)] = 0,
    explain: Annotated[bool, Query(description="Add the parts of each score.")] = False,
    lang: Language = None,
) -> Annotation:
    """Tag an image and store nothing. With `collection`, use its models and vocabulary."""
    return service.annotate(
        context,
        file,
        collection=collection,
        tagger=tagger,
        limit=limit,
        min_confidence=min_confidence,
        explain=explain,
        language=lang,
    )


@router.get("/v1/models")
def list_models(context: AppContext, collection: QueryCollection) -> ModelList:
    """Each tagger's readiness, version, vocabulary size and training data."""
    return status.describe_all(context, collection)
