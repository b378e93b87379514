"""HTTP details for every route: HEAD, a trailing slash, and early errors that reach the client."""

from urllib.parse import unquote

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagbridge.api.paths import matches, route_path
from tagbridge.api.problems import problem_response
from tagbridge.errors import InvalidInputError

# An image's or a document's id may end in a slash, so those paths stay as they are.
_STRAY_SLASH = r"(/healthz|/readyz|/metrics|/v1/[^/]+|/v1/jobs/[^/]+|C|C/[^/]+)/"
# Only these end in a value that may hold slashes.
_SLASHES_ALLOWED = r".*(C/(images|documents|thumbnails|previews|originals)|/v1/concepts)/.*"
_DRAIN_SECONDS = 30


class ProtocolMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # A copy, because the server leaves out the body only while its own scope says HEAD.
        inner = dict(scope)
        if scope["method"] == "HEAD":
            inner["method"] = "GET"
        if matches(route_path(scope), _STRAY_SLASH):
            inner["path"] = scope["path"][:-1]
        if scope["method"] in ("POST", "PUT", "PATCH") and _closes(scope):
            receive, send = _draining(receive, send)
        try:
            app = _refuse_slash(scope) or self._app
            await app(inner, receive, send)
        finally:
            if "route" in inner:
                scope["route"] = inner["route"]


def _refuse_slash(scope: Scope) -> ASGIApp | None:
    """Servers decode `%2F` before routing, so the name `x%2Fvocabulary` would be another route."""
    before, slash, _ = (scope.get("raw_path") or b"").replace(b"%2f", b"%2F").partition(b"%2F")
    if not slash or matches(unquote(before), _SLASHES_ALLOWED):
        return None
    return problem_response(
        InvalidInputError(
            "A name cannot hold a slash (%2F). Only the id of a picture or a document can. "
            "For a collection, use letters, digits, dots, hyphens and underscores."
        )
    )


def _closes(scope: Scope) -> bool:
    asked = "close" in Headers(scope=scope).get("connection", "").lower()
    return asked or scope.get("http_version") == "1.0"


def _draining(receive: Receive, send: Send) -> tuple[Receive, Send]:
    """Hold the reply's end until the rest of the request has been read and dropped.

    Closing a socket with unread data resets it, and a client that is still sending, as urllib
    and proxies are, would never see the answer.
    """
    unread = True

    async def watched_receive() -> Message:
        nonlocal unread
        message = await receive()
        unread = message.get("more_body", False)
        return message

    async def patient_send(message: Message) -> None:
        if unread and message["type"] == "http.response.body" and not message.get("more_body"):
            await send({**message, "more_body": True})
            with anyio.move_on_after(_DRAIN_SECONDS):
                while unread:
                    await watched_receive()
            message = {"type": "http.response.body"}
        await send(message)

    return watched_receive, patient_send
