"""A collection's vocabulary."""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import ValidationError

from tagbridge.api.bodies import BINARY, FILE_FORM, FileName, RawOrFormFile, media_type
from tagbridge.api.dependencies import COLLECTION, AppContext, PathCollection
from tagbridge.api.problems import invalid, problems
from tagbridge.formats.text import decode_text
from tagbridge.formats.vocabulary import VocabularyFile
from tagbridge.schemas.vocabulary import (
    LANGUAGE,
    Vocabulary,
    VocabularyChange,
    VocabularyJob,
    VocabularyPage,
)
from tagbridge.services.tagging import vocabulary

router = APIRouter(tags=["Vocabulary"])

_PATH = f"{COLLECTION}/vocabulary"
_TEXT = {"schema": {"type": "string"}}
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/Vocabulary"}},
        "text/csv": {**_TEXT, "example": "tag,parent\ncrane,bird\n"},
        "text/turtle": _TEXT,
        "application/rdf+xml": _TEXT,
        "application/n-triples": _TEXT,
        "application/octet-stream": {"schema": BINARY},
        "multipart/form-data": {"schema": FILE_FORM},
    },
}
_ETAG: dict[str, Any] = {"headers": {"ETag": {"description": "For `If-Match`.", **_TEXT}}}


def _versions(
    if_match: Annotated[
        str | None,
        Header(description="An `ETag` from `GET`. If the vocabulary has changed since: 412."),
    ] = None,
) -> vocabulary.Versions:
    if if_match is None or if_match.strip() == "*":
        return None
    # A proxy that compresses replies turns "x" into W/"x" or "x-gzip".
    return re.findall(r"\w+", if_match)


Versions = Annotated[vocabulary.Versions, Depends(_versions)]


def _etag(version: str) -> dict[str, str]:
    return {"ETag": f'"{version}"'}


@router.get(
    _PATH,
    response_model=Vocabulary,
    responses={200: {"content": {"text/turtle": _TEXT}, **_ETAG}},
)
def get_vocabulary(
    context: AppContext,
    collection: PathCollection,
    response: Response,
    format: Annotated[Literal["json", "skos"], Query(description="`skos` gives Turtle.")] = "json",
    lang: Annotated[
        str | None,
        Query(pattern=LANGUAGE, description="For SKOS: the language that your tags are in."),
    ] = None,
) -> Vocabulary | Response:
    """The collection's own terms and blocked words."""
    if format == "skos":
        turtle, version = vocabulary.as_skos(context, collection, lang)
        return Response(turtle, headers=_etag(version), media_type="text/turtle")
    shown, version = vocabulary.get(context, collection)
    response.headers.update(_etag(version))
    return shown


@router.get(f"{_PATH}/terms", responses={200: _ETAG})
def list_terms(
    context: AppContext,
    collection: PathCollection,
    response: Response,
    contains: Annotated[
        str, Query(max_length=1000, description="A part of a tag, a synonym or a label.")
    ] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> VocabularyPage:
    """The vocabulary a page at a time, for an editor."""
    shown, version = vocabulary.page(context, collection, contains, limit, offset)
    response.headers.update(_etag(version))
    return shown


@router.put(
    _PATH,
    status_code=202,
    responses={202: _ETAG, **problems(412, 415)},
    openapi_extra={"requestBody": _BODY},
)
def put_vocabulary(
    context: AppContext,
    collection: PathCollection,
    request: Request,
    response: Response,
    file: RawOrFormFile,
    file_name: FileName,
    versions: Versions,
    lang: Annotated[
        str | None,
        Query(pattern=LANGUAGE, description="For SKOS: the language to take the tags from."),
    ] = None,
    strict: Annotated[
        bool | None, Query(description="Sets `strict`, for which a table has no place.")
    ] = None,
) -> VocabularyJob:
    """Replace the vocabulary with JSON, a word list, a table or SKOS, and retag."""
    data = file.read()
    given: Vocabulary | VocabularyFile
    try:
        if media_type(request) == "application/json":
            given = Vocabulary.model_validate_json(decode_text(data))
        else:
            given = vocabulary.read(context, data, lang, file_name)
    except ValidationError as error:
        raise invalid(error.errors()) from error
    saved = vocabulary.put(context, collection, given, strict=strict, versions=versions)
    response.headers.update(_etag(saved.version))
    return saved.job


@router.patch(_PATH, status_code=202, responses={202: _ETAG, **problems(412)})
def patch_vocabulary(
    context: AppContext,
    collection: PathCollection,
    response: Response,
    change: VocabularyChange,
    versions: Versions,
) -> VocabularyJob:
    """Add or remove some terms and blocked words, leave the rest as it is, and retag."""
    saved = vocabulary.patch(context, collection, change, versions)
    response.headers.update(_etag(saved.version))
    return saved.job
