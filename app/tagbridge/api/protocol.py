"""What HTTP clients expect of every route: HEAD, a stray slash, and a refusal they can read."""

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagbridge.api.paths import matches, route_path

# An image's or a document's id may end in a slash, so those paths stay as they are.
_STRAY_SLASH = r"(/healthz|/readyz|/metrics|/v1/[^/]+|/v1/jobs/[^/]+|C|C/[^/]+)/"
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
            await self._app(inner, receive, send)
        finally:
            if "route" in inner:
                scope["route"] = inner["route"]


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
