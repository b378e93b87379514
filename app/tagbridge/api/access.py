"""Who may do what: keys, signed picture URLs, and the guard against foreign web pages."""

import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from tagbridge.api.paths import matches, route_path
from tagbridge.api.problems import problem_response
from tagbridge.errors import ForbiddenError, TagbridgeError, UnauthorizedError
from tagbridge.settings import Settings

_HOUR = 3600
_FOR_THE_FULL_KEY = "C/(originals/.*|export/?|history/?)|/v1/jobs/.*/report/?"
_PUBLIC = r"/|/healthz|/readyz|/docs|/openapi\.json|/favicon\.ico|/static/.*"


def signed_query(settings: Settings, path: str) -> str:
    """A signature that is valid for one to two hours. It changes hourly, so browsers can cache."""
    expires = str((int(time.time()) // _HOUR + 2) * _HOUR)
    return f"expires={expires}&signature={_signature(settings, path, expires)}"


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
                    _check_host(self._settings, scope)
                    _check_origin(self._settings, scope)
            except TagbridgeError as error:
                await problem_response(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)


def _check_key(settings: Settings, scope: Scope) -> None:
    path, reading = route_path(scope), scope["method"] in ("GET", "HEAD")
    if reading and matches(path, _PUBLIC):
        return
    if reading and matches(path, "C/(thumbnails|previews)/.+") and _is_signed(settings, scope):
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


def _is_signed(settings: Settings, scope: Scope) -> bool:
    query = QueryParams(scope["query_string"])
    expires = query.get("expires", "")
    expected = _signature(settings, route_path(scope), expires)
    genuine = hmac.compare_digest(query.get("signature", "").encode(), expected.encode())
    return genuine and int(expires) > time.time()


def _signature(settings: Settings, path: str, expires: str) -> str:
    key = settings.api_key or settings.read_api_key or SecretStr("")
    message = f"picture\0{path}\0{expires}".encode()
    return hmac.new(key.get_secret_value().encode(), message, "sha256").hexdigest()[:32]


def _check_host(settings: Settings, scope: Scope) -> None:
    """Guards against DNS rebinding, where a web page points its own domain at this machine.

    Only names that such a page cannot own are accepted, and those in the settings.
    """
    host = _split(f"//{Headers(scope=scope).get('host', '')}")[1]
    local = "." not in host or host.endswith(".localhost") or _is_address(host)
    allowed = {_split(f"//{name}")[1] for name in settings.allowed_hosts}
    if not (local or host in allowed or "*" in allowed):
        raise ForbiddenError(
            f"A server without a key does not accept the host name {host[:100]!r}. "
            "Add that name to TAGBRIDGE_ALLOWED_HOSTS, or set TAGBRIDGE_API_KEY."
        )


def _check_origin(settings: Settings, scope: Scope) -> None:
    headers = Headers(scope=scope)
    origin = headers.get("origin")
    if origin is None:
        # An <img> or a <script> sends no Origin. Following a link here is harmless.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not foreign or headers.get("sec-fetch-dest") == "document":
            return
        origin = _split(headers.get("referer", ""))[0]
    elif origin.partition("://")[2] == headers.get("host"):
        return
    if not {origin, "*"} & set(settings.cors_origins):
        raise ForbiddenError(
            f"Pages from {origin[:100]!r} may not use a server without a key. "
            "Add that origin to TAGBRIDGE_CORS_ORIGINS."
        )


def _split(url: str) -> tuple[str, str]:
    """A URL's origin and host name."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "null", url + "."
    return f"{parts.scheme}://{parts.netloc}", parts.hostname or ""


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
