"""Picture URLs that work in an <img>, which cannot send a key."""

import hmac
import re
import time

from starlette.datastructures import QueryParams
from starlette.types import Scope

from tagbridge.api.paths import route_path
from tagbridge.db.access import public
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.services.library.access import callers
from tagbridge.services.library.access.callers import Caller
from tagbridge.services.runtime.context import Context

_HOUR = 3600


def picture_query(caller: Caller, collection: Collection, path: str, item: Item) -> str:
    """A signature is valid for one to two hours. It changes hourly, so browsers can cache."""
    if version := stable_version(collection, item):
        return f"v={version}"
    if caller.secret is None:
        return ""
    expires = str((int(time.time()) // _HOUR + 2) * _HOUR)
    signature = _signature(caller, path, expires, hidden=item.hidden)
    signer = f"&signer={caller.key.pk}" if caller.key else ""
    return f"expires={expires}&signature={signature}{signer}"


def stable_version(collection: Collection, item: Item) -> str | None:
    """For a picture that anyone may see, what sets its URL apart from that of other content."""
    is_open = public.of(collection).open and not item.hidden
    return (item.sha256 or "")[:16] if is_open else None


def signer(context: Context, scope: Scope) -> Caller | None:
    """For whom the URL was signed, if it is still valid.

    A URL for a visible picture has only a reader's rights, so it ends when the picture is hidden.
    """
    query = QueryParams(scope["query_string"])
    expires, pk = query.get("expires", ""), query.get("signer", "")
    if not re.fullmatch("[0-9]{1,18}", expires) or int(expires) <= time.time():
        return None
    is_named = re.fullmatch("[0-9]{1,18}", pk)
    for caller in (
        callers.with_key_pk(context, int(pk))
        if is_named
        else callers.from_settings(context.settings)
    ):
        for hidden in (False, True):
            expected = _signature(caller, route_path(scope), expires, hidden=hidden)
            if hmac.compare_digest(query.get("signature", "").encode(), expected.encode()):
                return caller if hidden else caller.as_reader()
    return None


def _signature(caller: Caller, path: str, expires: str, *, hidden: bool) -> str:
    assert caller.secret
    message = f"{'hidden ' * hidden}picture\0{path}\0{expires}".encode()
    return hmac.new(caller.secret.encode(), message, "sha256").hexdigest()[:32]
