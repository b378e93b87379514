"""Checks each request's key, or its origin if the server has none, before the body is read."""

import hmac

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from tagbridge.api.origins import check_host, check_origin
from tagbridge.api.paths import matches, route_path
from tagbridge.api.problems import problem_response
from tagbridge.api.signed_urls import is_signed
from tagbridge.errors import ForbiddenError, TagbridgeError, UnauthorizedError
from tagbridge.settings import Settings

_FOR_THE_FULL_KEY = "C/(originals/.*|export/?|history/?)|/v1/jobs/.*/report/?"
_PUBLIC = r"/|/healthz|/readyz|/docs|/openapi\.json|/favicon\.ico|/static/.*"


class AccessMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                if self._settings.has_key:
                    _check_key(self._settings, scope)
                else:
                    check_host(self._settings, scope)
                    check_origin(self._settings, scope)
            except TagbridgeError as error:
                await problem_response(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)


def _check_key(settings: Settings, scope: Scope) -> None:
    path, reading = route_path(scope), scope["method"] in ("GET", "HEAD")
    if reading and matches(path, _PUBLIC):
        return
    if reading and matches(path, "C/(thumbnails|previews)/.+") and is_signed(settings, scope):
        return
    scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
    key = given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    is_full, is_read = _is_key(key, settings.api_key), _is_key(key, settings.read_api_key)
    if is_full:
        scope.setdefault("state", {})["role"] = "admin"
        return
    if not is_read:
        cause = "The key is wrong." if key else "This server needs a key, or a fresh signed URL."
        raise UnauthorizedError(f"{cause} Send it as Authorization: Bearer KEY.")
    views = reading and not matches(path, _FOR_THE_FULL_KEY)
    asks = scope["method"] == "POST" and matches(path, "/v1/annotate|C/search")
    if not (views or asks):
        raise ForbiddenError("The read key may only search, annotate and view. Use the full key.")


def _is_key(given: bytes, key: SecretStr | None) -> bool:
    return key is not None and hmac.compare_digest(given, key.get_secret_value().encode())
