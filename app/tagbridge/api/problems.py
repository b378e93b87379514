"""Every error as RFC 9457 `application/problem+json`."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from tagbridge.errors import (
    DiskFullError,
    InvalidInputError,
    NotFoundError,
    TagbridgeError,
    TaggerUnavailableError,
    is_disk_full,
)
from tagbridge_models.errors import ModelUnavailableError

MEDIA_TYPE = "application/problem+json"
TYPE_PREFIX = "urn:tagbridge:problem:"


class Problem(BaseModel):
    type: str = Field(description="Stable.", examples=[f"{TYPE_PREFIX}not-found"])
    title: str = Field(examples=["Not found"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="The cause and the remedy.",
        examples=["There is no collection 'zoo'. Create it with PUT /v1/collections/zoo."],
    )


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a route's errors."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": HTTPStatus(status).phrase, "content": content}
        for status in statuses
    }


def problem_response(error: TagbridgeError) -> Response:
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    if error.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return _response(error.status, error.slug, error.title, str(error), headers)


def install(app: FastAPI) -> None:
    for kind in (TagbridgeError, ModelUnavailableError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _handle)


def invalid(errors: Any) -> InvalidInputError:
    """Pydantic's errors as one sentence each, without repeating the input."""
    causes = []
    for error in errors[:5]:
        place = ".".join(str(part)[:80] for part in error["loc"])
        if error["type"] == "json_invalid":
            causes.append(f"The body is not valid JSON: {error['ctx']['error']}.")
        elif isinstance(error.get("input"), bytes) and place == "body":
            causes.append("The body must be JSON, sent with Content-Type: application/json.")
        elif place == "body.file":
            causes.append("Send the file as the multipart field `file`, as in curl -F file=@x.jpg.")
        else:
            causes.append(f"{place.removeprefix('body.') or 'body'}: {error['msg']}.")
    return InvalidInputError(" ".join(causes))


async def _handle(request: Request, error: Exception) -> Response:
    # FastAPI turns whatever stops it from reading a body into a bare 400.
    if isinstance(error, HTTPException) and isinstance(error.__cause__, TagbridgeError):
        error = error.__cause__
    if isinstance(error, TagbridgeError):
        return problem_response(error)
    if isinstance(error, RequestValidationError):
        return problem_response(invalid(error.errors()))
    if not isinstance(error, HTTPException):
        return problem_response(TaggerUnavailableError(str(error)))
    if is_disk_full(error.__cause__):
        return problem_response(DiskFullError("The temporary folder is full. Free some space."))
    if error.status_code == HTTPStatus.NOT_FOUND:
        return problem_response(NotFoundError("There is no such route. /docs lists them."))
    if error.status_code == HTTPStatus.BAD_REQUEST:
        return problem_response(InvalidInputError(f"The body cannot be read: {error.detail}"))
    title = HTTPStatus(error.status_code).phrase
    slug = title.lower().replace(" ", "-")
    return _response(error.status_code, slug, title, f"{error.detail}. See /docs.", error.headers)


def _response(
    status: int, slug: str, title: str, detail: str, headers: Mapping[str, str] | None
) -> Response:
    detail = detail.encode(errors="backslashreplace").decode()
    problem = {"type": TYPE_PREFIX + slug, "title": title, "status": status, "detail": detail}
    return Response(json.dumps(problem, ensure_ascii=False), status, headers, MEDIA_TYPE)
