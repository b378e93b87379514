"""Gives the app each request as the client sent it, before a reverse proxy changed it."""

from collections.abc import Sequence
from ipaddress import ip_address, ip_network
from typing import Any, cast

from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from tagbridge.settings import Settings

_HOSTS = "tagbridge.hosts"


def hosts(scope: Scope) -> Sequence[str]:
    """Every host that the request was addressed to on its way, the client's first."""
    return scope.get(_HOSTS) or [Headers(scope=scope).get("host", "")]


class ProxyMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._prefix = settings.root_path
        self._trusts_all = "*" in settings.trusted_proxies
        self._networks = [ip_network(name) for name in settings.trusted_proxies if name != "*"]
        # It takes the scheme and the client's address from their headers, but not the host.
        trusted = "*" if self._trusts_all else list(settings.trusted_proxies)
        self._forwarded = cast(ASGIApp, ProxyHeadersMiddleware(cast(Any, app), trusted))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            if self._is_trusted(scope):
                app, scope = self._forwarded, _with_forwarded_host(scope)
            if self._prefix:
                scope = _with_prefix(scope, self._prefix)
                if scope["path"] == self._prefix:
                    # The page's own links are relative, and need the slash.
                    query = scope["query_string"].decode("latin-1")
                    app = RedirectResponse(URL(f"{self._prefix}/").replace(query=query))
        await app(scope, receive, send)

    def _is_trusted(self, scope: Scope) -> bool:
        if self._trusts_all or not self._networks:
            return self._trusts_all
        try:
            sender = ip_address((scope.get("client") or [""])[0])
        except ValueError:  # A Unix socket has no address.
            return False
        return any(sender in network for network in self._networks)


def _with_forwarded_host(scope: Scope) -> Scope:
    scope = dict(scope)
    headers = MutableHeaders(scope=scope)
    named = ",".join(headers.getlist("x-forwarded-host")).split(",")
    if forwarded := [host.strip() for host in named if host.strip()]:
        scope[_HOSTS] = [*forwarded, headers.get("host", "")]
        headers["host"] = forwarded[0]
    return scope


def _with_prefix(scope: Scope, prefix: str) -> Scope:
    """ASGI wants the prefix in both `path` and `root_path`, whether or not the proxy kept it."""
    path, root = scope["path"], scope.get("root_path", "")
    if _is_under(path, prefix):
        return {**scope, "root_path": root if _is_under(root, prefix) else prefix}
    raw_path = prefix.encode() + scope["raw_path"] if scope.get("raw_path") else None
    return {**scope, "path": prefix + path, "raw_path": raw_path, "root_path": prefix + root}


def _is_under(path: str, prefix: str) -> bool:
    return f"{path}/".startswith(f"{prefix}/")
