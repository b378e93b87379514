"""A collection's vocabulary."""

import re

from fastapi import APIRouter, Request
from pydantic import ValidationError

from tagbridge.api.bodies import FILE_FORM, RawOrFormFile, media_type
from tagbridge.api.dependencies import COLLECTION, AppContext, PathCollection
from tagbridge.api.problems import invalid, problems
from tagbridge.formats.text import decode_text
from tagbridge.schemas.jobs import Job
from tagbridge.schemas.vocabulary import Vocabulary
from tagbridge.services.tagging import vocabulary

router = APIRouter(tags=["Vocabulary"])

# An object or a list of words or objects, in UTF-8 or UTF-16, with or without a byte-order mark.
_JSON_START = re.compile(rb'[\xef\xbb\xbf\xff\xfe\0\s]*(\{|\[[\0\s]*["{])')
_VOCABULARY_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/Vocabulary"}},
        "text/csv": {"schema": {"type": "string"}, "example": "tag,parent\ncrane,bird\n"},
        "multipart/form-data": {"schema": FILE_FORM},
    },
}


@router.get(f"{COLLECTION}/vocabulary")
def get_vocabulary(context: AppContext, collection: PathCollection) -> Vocabulary:
    """The collection's own terms and blocked words."""
    return vocabulary.get(context, collection)


@router.put(
    f"{COLLECTION}/vocabulary",
    status_code=202,
    responses=problems(415),
    openapi_extra={"requestBody": _VOCABULARY_BODY},
)
def put_vocabulary(
    context: AppContext, collection: PathCollection, request: Request, file: RawOrFormFile
) -> Job:
    """Replace the vocabulary, given as JSON or as a table, and retag from stored embeddings."""
    data = file.read()
    # Bare `curl -d` calls JSON a form. Read as a table, it would become one odd term.
    if media_type(request) == "application/json" or _JSON_START.match(data):
        try:
            given = Vocabulary.model_validate_json(decode_text(data))
        except ValidationError as error:
            raise invalid(error.errors()) from error
    else:
        given = vocabulary.from_table(data)
    return vocabulary.put(context, collection, given)
