"""Finds out who makes a request and whether they may, and gives the request its view."""

from dataclasses import dataclass

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from tagbridge.api.access import signed_urls
from tagbridge.api.access.rules import RULES, Rule, rule_for
from tagbridge.api.access.visitors import Share
from tagbridge.api.origins import check_host, check_origin
from tagbridge.api.paths import route_path
from tagbridge.api.problems import problem_response
from tagbridge.db import collections
from tagbridge.db.access import public
from tagbridge.db.collections import Collection
from tagbridge.db.views import View
from tagbridge.errors import (
    DatabaseUnavailableError,
    ForbiddenError,
    InvalidInputError,
    TagbridgeError,
    UnauthorizedError,
)
from tagbridge.services.library.access import callers
from tagbridge.services.library.access.callers import ANYONE, VISITOR, Caller
from tagbridge.services.runtime.context import Context

_LOOKUPS_AT_ONCE = 3
_SEND_IT = "Send it as Authorization: Bearer KEY."
_MAY = {
    "read": "The read key may only search, annotate and view.",
    "review": "A review key may only view, and confirm, reject and add tags.",
    "write": "A write key may not publish, rename or delete a collection, or manage keys.",
}


@dataclass(frozen=True)
class Access:
    """A request's `state.access`."""

    caller: Caller
    view: View
    collection: Collection | None = None
    """The one from which the view was made, if the route only reads."""


class Gate:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.needs_key = context.settings.has_key or callers.has_named_keys(context)
        """It never turns false again. While it is, each request asks the database."""
        # Threads of their own, so that neither uploads nor a crowd of visitors hold up a key.
        self._with_key = CapacityLimiter(_LOOKUPS_AT_ONCE)
        self._without_key = CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def admit(self, scope: Scope, rule: Rule, name: str | None) -> Access:
        """Raises the reason for a refusal."""
        if rule.role is None:
            if not self.needs_key:
                check_host(self._context.settings, scope)
                check_origin(self._context.settings, scope)
            return Access(VISITOR, callers.view_for(VISITOR, None))
        secret = _bearer(scope)
        caller = callers.with_settings_key(self._context.settings, secret)
        if caller and caller.role == "admin" and not _previews(scope):
            return Access(caller, callers.view_for(caller, None))
        is_signed = b"signature=" in scope["query_string"]
        limiter = self._with_key if secret or is_signed else self._without_key
        return await to_thread.run_sync(self._admit, scope, rule, name, caller, limiter=limiter)

    async def is_open(self, name: str | None) -> bool:
        return _is_open(await to_thread.run_sync(self._find, name, limiter=self._without_key))

    def _admit(self, scope: Scope, rule: Rule, name: str | None, caller: Caller | None) -> Access:
        caller = caller or self._identify(scope, rule, name)
        if _previews(scope):
            caller = caller.as_reader()
        collection = None if caller.is_at_least("write") else self._find(name)
        if caller is not VISITOR:
            _check_rights(caller, rule, name)
        elif not (rule.role == "visitor" and (_is_open(collection) or self._asks_who(scope))):
            raise UnauthorizedError(f"This server needs a key, or a fresh signed URL. {_SEND_IT}")
        view = callers.view_for(caller, collection)
        return Access(caller, view, collection if rule.role == "visitor" else None)

    def _identify(self, scope: Scope, rule: Rule, name: str | None) -> Caller:
        context = self._context
        if not self._needs_key_now(rule):
            check_host(context.settings, scope)
            try:
                check_origin(context.settings, scope)
            except ForbiddenError:
                if rule.role == "visitor" and _is_open(self._find(name)):
                    return VISITOR
                raise
            return ANYONE
        if (secret := _bearer(scope)) and (caller := callers.with_named_key(context, secret)):
            return caller
        if rule.work == "picture" and (caller := signed_urls.signer(context, scope)):
            return caller
        if secret:
            raise UnauthorizedError(f"The key is wrong, or has been revoked. {_SEND_IT}")
        return VISITOR

    def _needs_key_now(self, rule: Rule) -> bool:
        try:
            if not self.needs_key and callers.has_named_keys(self._context):
                self.needs_key = True
        except DatabaseUnavailableError:
            if rule is not RULES["GET /metrics"]:  # They are needed most during an outage.
                raise
        return self.needs_key

    def _asks_who(self, scope: Scope) -> bool:
        return route_path(scope) == "/v1/me" and bool(callers.open_collections(self._context))

    def _find(self, name: str | None) -> Collection | None:
        if name is None or not name.isprintable():
            return None
        with self._context.database.read() as connection:
            return collections.find(connection, name)


class AccessMiddleware:
    def __init__(self, app: ASGIApp, gate: Gate, share: Share) -> None:
        self._app = app
        self._gate = gate
        self._share = share

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        rule, name = rule_for(scope, scope["method"])
        try:
            access = await self._gate.admit(scope, rule, name)
        except TagbridgeError as error:
            await problem_response(error)(scope, receive, send)
            return
        scope.setdefault("state", {})["access"] = access
        if access.caller is VISITOR and rule.role is not None:
            await self._share.serve(self._app, rule, scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _check_rights(caller: Caller, rule: Rule, name: str | None) -> None:
    if caller.collections is not None:
        if rule.whole_server:
            raise ForbiddenError("This needs a key for all collections.")
        if name is not None and name not in caller.collections:
            raise ForbiddenError(
                f"The key {caller.name!r} is not for the collection {name[:80]!r}. "
                "GET /v1/me lists those that it is for."
            )
    if rule.role and not caller.is_at_least(rule.role):
        raise ForbiddenError(f"{_MAY[caller.role]} Use a key with the role {rule.role}.")


def _is_open(collection: Collection | None) -> bool:
    return collection is not None and public.of(collection).open


def _bearer(scope: Scope) -> bytes:
    scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
    return given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _previews(scope: Scope) -> bool:
    view = Headers(scope=scope).get("x-view")
    if view not in (None, "public"):
        raise InvalidInputError("The header X-View takes only the value public.")
    return view is not None
