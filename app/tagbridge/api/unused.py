"""Names the parts of a request that its route does not use, such as a misspelt parameter.

They are added to the `warnings` of a JSON reply. Every reply also has them in a header, since a
download has no other place for them.
"""

import json
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterator
from typing import Any, get_args, get_origin

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from rapidfuzz import process
from rapidfuzz.distance import OSA
from starlette.datastructures import ImmutableMultiDict, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagbridge.api.bodies import media_type
from tagbridge.api.paths import matches, route_path

HEADER = "Tagbridge-Warnings"
WARNINGS = {
    "type": "array",
    "items": {"type": "string"},
    "description": "What the request gave that was not used. Left out if there is nothing.",
}

_FORM = "multipart/form-data"
# Their URLs carry signatures and versions, which are read before the route is.
_PICTURES = r"C/(thumbnails|previews|originals)/.*"
_MOST_NAMED, _LONGEST_NAME = 5, 40
_LEAST_SIMILARITY = 0.6

_names: dict[tuple[str, str], tuple[dict[str, bool], dict[str, bool]]] = {}
"""What each route takes in its URL and in its form."""


async def note_unused(request: Request) -> AsyncIterator[None]:
    """A dependency of every route. It looks afterwards, when the route has read its form."""
    yield
    if matches(route_path(request.scope), _PICTURES):
        return
    route: APIRoute = request.scope["route"]
    if (names := _names.get(key := (request.method, route.path))) is None:
        names = _names[key] = _in_url(route), _in_form(route)
    in_url, in_form = names
    found = list(_unused(request.query_params, in_url, in_form, "parameter", "a form field"))
    if in_form and media_type(request) == _FORM:
        found += _unused(await request.form(), in_form, in_url, "form field", "a URL parameter")
    takes_body = route.body_field or "requestBody" in (route.openapi_extra or {})
    if not takes_body and int(request.headers.get("content-length", 0)) > len("{}"):
        found.append(f"The body was ignored, since {request.method} takes none here.")
    if len(found) > _MOST_NAMED:
        found[_MOST_NAMED:] = [f"{len(found) - _MOST_NAMED:,} more were not used either."]
    request.state.unused = found


def _in_url(route: APIRoute) -> dict[str, bool]:
    """Each name, and whether it may be repeated."""
    return {
        field.validation_alias or field.alias: _is_list(field.field_info.annotation)
        for field in get_flat_params(route.dependant)
        if not isinstance(field.field_info, params.Path | params.Header | params.Cookie)
    }


def _in_form(route: APIRoute) -> dict[str, bool]:
    """The same, from the route's signature or else from its own description of the body."""
    content = (route.openapi_extra or {}).get("requestBody", {}).get("content", {})
    described = content[_FORM]["schema"]["properties"] if _FORM in content else {}
    return {name: each.get("type") == "array" for name, each in described.items()} | {
        field.alias: _is_list(field.field_info.annotation)
        for field in route.dependant.body_params
        if route.body_field and isinstance(route.body_field.field_info, params.Form)
    }


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _unused(
    given: ImmutableMultiDict[str, Any],
    known: dict[str, bool],
    elsewhere: Collection[str],
    what: str,
    other_place: str,
) -> Iterator[str]:
    for name, times in Counter(name for name, _ in given.multi_items()).items():
        shown = f"The {what} {name[:_LONGEST_NAME]!r}"
        if name in known:
            if times > 1 and not known[name]:
                yield f"{shown} takes one value, so only the last of {times} was used."
        elif name in elsewhere:
            yield f"{shown} was ignored. Send it as {other_place}."
        else:
            yield f"{shown} is unknown, and was ignored.{suggestion(name, [*known, *elsewhere])}"


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence with the nearest known name, after a space; empty if none is near."""
    nearest = process.extractOne(
        name[:_LONGEST_NAME].lower(),
        list(known),
        scorer=OSA.normalized_similarity,
        score_cutoff=_LEAST_SIMILARITY,
    )
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


class UnusedMiddleware:
    """Adds what `note_unused` found to the reply."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        held: Message | None = None

        async def send_amended(message: Message) -> None:
            nonlocal held
            found = scope.get("state", {}).get("unused")
            if found and message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers[HEADER] = json.dumps(found)
                if headers.get("content-type") == "application/json" and _is_open(scope["route"]):
                    held = message
                    return
            elif held:
                # FastAPI sends a JSON reply in one piece.
                reply = json.loads(message["body"])
                reply["warnings"] = [*reply.get("warnings", ()), *found]
                message["body"] = json.dumps(reply, ensure_ascii=False).encode()
                MutableHeaders(scope=held)["Content-Length"] = str(len(message["body"]))
                await send(held)
            await send(message)

        await self._app(scope, receive, send_amended)


def _is_open(route: APIRoute) -> bool:
    """False for a reply that can be sent back as a request, which refuses unknown fields."""
    model = route.response_model
    return getattr(model, "model_config", {}).get("extra") != "forbid"
