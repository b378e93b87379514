"""Lets a page on any origin send JSON to an open collection. Browsers ask before they do that."""

from contextlib import suppress

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from tagbridge.api.access.gate import Gate
from tagbridge.api.access.rules import rule_for
from tagbridge.errors import TagbridgeError


class OpenPreflightMiddleware:
    """All other preflights, and those of pages that send a key, are left to the listed origins."""

    def __init__(self, app: ASGIApp, gate: Gate) -> None:
        self._app = app
        self._gate = gate
        self._for_all = CORSMiddleware(
            app, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["method"] == "OPTIONS":
            headers = Headers(scope=scope)
            rule, name = rule_for(scope, headers.get("access-control-request-method", ""))
            sends_key = "authorization" in headers.get("access-control-request-headers", "").lower()
            with suppress(TagbridgeError):
                if rule.role == "visitor" and not sends_key and await self._gate.is_open(name):
                    app = self._for_all
        await app(scope, receive, send)
