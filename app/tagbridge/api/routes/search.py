"""Searching, and the words that search knows."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import ValidationError
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from tagbridge.api.bodies import BINARY, media_type
from tagbridge.api.dependencies import (
    COLLECTION,
    AppContext,
    PathCollection,
    PathPresenter,
    PresenterMaker,
    QueryCollection,
)
from tagbridge.api.language import LabellingPresenter, Language
from tagbridge.api.problems import invalid, problems
from tagbridge.errors import InvalidInputError
from tagbridge.schemas.fields import FieldList
from tagbridge.schemas.search import REPEATABLE, SearchReply, SearchRequest, TagList
from tagbridge.schemas.teaching import Purpose, Review
from tagbridge.schemas.vocabulary import Concept
from tagbridge.services.search import answer, completion, concepts, examples, field_list
from tagbridge.services.tagging import review

router = APIRouter(tags=["Search"])

Parameters = Annotated[SearchRequest, Query()]

_FIELDS = SearchRequest.model_json_schema()
_EXAMPLE = {
    "file": BINARY | {"description": "An example picture. It is not stored."},
    "tags": {"type": "array", "items": {"type": "string"}, "description": "The example's tags."},
}
_BODY = {
    "content": {
        "application/json": {"schema": _FIELDS},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": _EXAMPLE | _FIELDS["properties"]}
        },
    }
}


@dataclass(frozen=True)
class _Posted:
    request: SearchRequest
    file: BinaryIO | None = None
    tags: tuple[str, ...] = ()


async def _posted(request: Request, parameters: Parameters) -> AsyncIterator[_Posted]:
    """What the body gives takes the place of the same parameter in the URL."""
    if media_type(request) not in ("multipart/form-data", "application/x-www-form-urlencoded"):
        yield _Posted(_merged(parameters, _json_fields(await request.body())))
        return
    async with request.form(max_files=1) as form:
        file, tags = form.get("file") or None, form.getlist("tags")
        if isinstance(file, str) or any(
            isinstance(v, UploadFile) and k != "file" for k, v in form.multi_items()
        ):
            raise InvalidInputError(
                "Send the example as the multipart field `file`, as in curl -F file=@x.jpg."
            )
        fields: dict[str, Any] = {
            name: form.getlist(name) if name in REPEATABLE else form[name]
            for name in form
            if name not in _EXAMPLE and form[name] != ""
        }
        yield _Posted(
            _merged(parameters, fields), file.file if file else None, tuple(map(str, tags))
        )


def _json_fields(body: bytes) -> dict[str, Any]:
    remedy = "Send a JSON object, or a picture as the multipart field `file`."
    try:
        fields = from_json(body) if body else {}
    except ValueError as error:
        raise InvalidInputError(f"The body is not valid JSON: {error}. {remedy}") from error
    if not isinstance(fields, dict):
        raise InvalidInputError(remedy)
    return {
        name: [value] if name in REPEATABLE and isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }


def _merged(parameters: SearchRequest, fields: dict[str, Any]) -> SearchRequest:
    if unknown := [name for name in fields if name not in SearchRequest.model_fields]:
        raise InvalidInputError(
            f"Search has no parameter {unknown[0][:80]!r}. "
            f"It takes {', '.join(SearchRequest.model_fields)}."
        )
    try:
        return SearchRequest.model_validate(dict(parameters) | fields)
    except ValidationError as error:
        raise invalid(error.errors()) from error


@router.get(f"{COLLECTION}/search", responses=problems(409))
async def search_by_query(
    context: AppContext, presenter: PresenterMaker, parameters: Parameters
) -> SearchReply:
    """Find images or documents by words, stored examples, tags and metadata."""
    # A plain function would be handed to a thread three times, which is felt in so short a request.
    return await run_in_threadpool(lambda: answer.search(context, presenter(), parameters))


@router.post(
    f"{COLLECTION}/search", responses=problems(409, 415), openapi_extra={"requestBody": _BODY}
)
def search_by_body(
    context: AppContext, presenter: PathPresenter, posted: Annotated[_Posted, Depends(_posted)]
) -> SearchReply:
    """The same search, with an uploaded example or with the parameters in the body."""
    answer.check(context, posted.request)
    example = None
    if posted.file:
        ranker, region = posted.request.ranker, posted.request.region
        example = examples.from_file(
            context, presenter.collection, posted.file, posted.tags, ranker, region
        )
    elif any(posted.tags):
        raise InvalidInputError(
            "`tags` describes the example in `file`. To require a tag, use `tag`."
        )
    return answer.search(context, presenter, posted.request, example)


@router.get(f"{COLLECTION}/tags")
def list_tags(
    context: AppContext,
    collection: PathCollection,
    prefix: Annotated[str, Query(max_length=1000)] = "",
    contains: Annotated[
        str, Query(max_length=1000, description="Stands in the tag, a synonym or a label.")
    ] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    lang: Language = None,
    min_confidence: Annotated[
        float, Query(ge=0, le=1, description="Machine tags below it are not counted.")
    ] = 0,
) -> TagList:
    """The images' tags with their counts, commonest first."""
    return completion.complete(context, collection, prefix, limit, lang, contains, min_confidence)


@router.get(f"{COLLECTION}/fields")
def list_fields(
    context: AppContext,
    collection: PathCollection,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(max_length=1000)] = None,
    values: Annotated[int, Query(ge=0, le=1000, description="The most values of each.")] = 10,
) -> FieldList:
    """The images' metadata keys, each with its kind and its range or commonest values."""
    return field_list.page(context, collection, limit, cursor, values)


@router.get(f"{COLLECTION}/review")
def review_tags(
    context: AppContext,
    presenter: LabellingPresenter,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    purpose: Purpose = "teach",
) -> Review:
    """Questions that would teach the most, or a random sample to `audit`. Answer with PATCH."""
    return review.review(context, presenter, limit, purpose)


@router.get("/v1/concepts/{word:path}")
def get_concept(
    context: AppContext, collection: QueryCollection, word: Annotated[str, Path(examples=["tiger"])]
) -> Concept:
    """A word's sense, synonyms and ancestors, and the closest words of the vocabulary."""
    return concepts.describe(context, collection, word)
