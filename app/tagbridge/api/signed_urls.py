"""Signed picture URLs, which work in an <img> although it cannot send a key."""

import hmac
import time

from pydantic import SecretStr
from starlette.datastructures import QueryParams
from starlette.types import Scope

from tagbridge.api.paths import route_path
from tagbridge.settings import Settings

_HOUR = 3600


def signed_query(settings: Settings, path: str) -> str:
    """A signature that is valid for one to two hours. It changes hourly, so browsers can cache."""
    expires = str((int(time.time()) // _HOUR + 2) * _HOUR)
    return f"expires={expires}&signature={_signature(settings, path, expires)}"


def is_signed(settings: Settings, scope: Scope) -> bool:
    query = QueryParams(scope["query_string"])
    expires = query.get("expires", "")
    expected = _signature(settings, route_path(scope), expires)
    genuine = hmac.compare_digest(query.get("signature", "").encode(), expected.encode())
    return genuine and int(expires) > time.time()


def _signature(settings: Settings, path: str, expires: str) -> str:
    key = settings.api_key or settings.read_api_key or SecretStr("")
    message = f"picture\0{path}\0{expires}".encode()
    return hmac.new(key.get_secret_value().encode(), message, "sha256").hexdigest()[:32]
