"""Keeps other web sites away from a server that has no key."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from tagbridge.api.proxies import hosts
from tagbridge.errors import ForbiddenError
from tagbridge.settings import Settings


def check_host(settings: Settings, scope: Scope) -> None:
    """Guards against DNS rebinding, where a web page points its own domain at this machine.

    Only names that such a page cannot own are accepted, and those in the settings. A forwarded
    host does not excuse the real one, since the page can send that header from a trusted address.
    """
    allowed = {_split(f"//{name}")[1] for name in settings.allowed_hosts}
    for host in (_split(f"//{named}")[1] for named in hosts(scope)):
        local = "." not in host or host.endswith(".localhost") or _is_address(host)
        if not (local or host in allowed or "*" in allowed):
            raise ForbiddenError(
                f"A server without a key does not accept the host name {host[:100]!r}. "
                "Add that name to TAGBRIDGE_ALLOWED_HOSTS, or set TAGBRIDGE_API_KEY."
            )


def check_origin(settings: Settings, scope: Scope) -> None:
    headers = Headers(scope=scope)
    origin = headers.get("origin")
    if origin is None:
        # An <img> or a <script> sends no Origin. Following a link here is harmless.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not foreign or headers.get("sec-fetch-dest") == "document":
            return
        origin = _split(headers.get("referer", ""))[0]
    elif _is_own(origin, headers.get("host", "")):
        return
    if not {origin, "*"} & set(settings.cors_origins):
        raise ForbiddenError(
            f"Pages from {origin[:100]!r} may not use a server without a key. "
            "Add that origin to TAGBRIDGE_CORS_ORIGINS. If it is this server behind a proxy, "
            "add the proxy to TAGBRIDGE_TRUSTED_PROXIES and let it send X-Forwarded-Host."
        )


def _is_own(origin: str, host: str) -> bool:
    """A browser leaves the usual port out of an origin, but a proxy may add it to the host."""
    scheme, _, authority = origin.lower().partition("://")
    usual_port = ":443" if scheme == "https" else ":80"
    own = host.lower().removesuffix(usual_port)
    return bool(own) and authority.removesuffix(usual_port) == own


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
