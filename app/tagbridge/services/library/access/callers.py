"""Who makes a request, and the view that follows from that."""

import hmac
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeAlias, get_args

from pydantic import SecretStr

from tagbridge.db import collections
from tagbridge.db.access import api_keys, public
from tagbridge.db.access.api_keys import ApiKey
from tagbridge.db.collections import Collection
from tagbridge.db.views import View
from tagbridge.errors import UnauthorizedError
from tagbridge.services.library.access import keys
from tagbridge.services.runtime.context import Context
from tagbridge.settings import Settings

Standing: TypeAlias = Literal["visitor", "read", "review", "write", "admin"]
"""A key's role, or none at all. Each may do all that those before it may."""


@dataclass(frozen=True)
class Caller:
    name: str
    role: Standing
    key: ApiKey | None = None
    """None without a named key."""
    secret: str | None = field(default=None, repr=False)
    """Signs the caller's picture URLs, which therefore end with the key."""
    is_preview: bool = False

    @classmethod
    def with_key(cls, key: ApiKey) -> "Caller":
        return cls(key.name, key.role, key, key.digest)

    @property
    def collections(self) -> dict[str, int] | None:
        return self.key.collections if self.key else None

    def is_at_least(self, role: Standing) -> bool:
        return get_args(Standing).index(self.role) >= get_args(Standing).index(role)

    def as_reader(self) -> "Caller":
        if not self.is_at_least("review"):
            return self
        return replace(self, role="read", is_preview=self.is_at_least("write"))


ANYONE = Caller("api", "admin")
"""On a server without keys."""
VISITOR = Caller("visitor", "visitor")


def from_settings(settings: Settings) -> list[Caller]:
    given: dict[Standing, SecretStr | None]
    given = {"admin": settings.api_key, "read": settings.read_api_key}
    return [Caller(role, role, secret=key.get_secret_value()) for role, key in given.items() if key]


def with_settings_key(settings: Settings, secret: bytes) -> Caller | None:
    known = from_settings(settings)
    return next((c for c in known if hmac.compare_digest(secret, str(c.secret).encode())), None)


def with_named_key(context: Context, secret: bytes) -> Caller | None:
    """Every request asks the database, so a revoked key ends at once on every replica."""
    with context.database.read() as connection:
        key = api_keys.with_digest(connection, keys.digest(secret))
    if key and key.expires_at and key.expired:
        raise UnauthorizedError(
            f"The key {key.name!r} expired at {key.expires_at.isoformat()}. Ask for a new one."
        )
    return Caller.with_key(key) if key else None


def with_key_pk(context: Context, pk: int) -> list[Caller]:
    with context.database.read() as connection:
        key = api_keys.by_pk(connection, pk)
    return [Caller.with_key(key)] if key and not key.expired else []


def has_named_keys(context: Context) -> bool:
    with context.database.read() as connection:
        return api_keys.ever_made(connection)


def open_collections(context: Context) -> list[str]:
    with context.database.read() as connection:
        return [one.name for one in collections.every(connection) if public.of(one).open]


def view_for(caller: Caller, collection: Collection | None) -> View:
    """`collection` is None for a request that is about no single one."""
    known = None if caller.collections is None else frozenset(caller.collections.values())
    if caller.is_at_least("write"):
        return View(collections=known)
    settings = public.of(collection) if collection else public.Public()
    answers = caller.is_at_least("review")
    return View(
        restricted=True,
        published=settings != public.Public(),
        filter=settings.filter,
        hidden_fields=settings.hidden_fields or (),
        shown_fields=settings.shown_fields,
        hides_private=settings.hidden_fields is None and settings.shown_fields is None,
        min_confidence=0 if answers else settings.min_confidence or 0,
        reshaped_at=collection.reshaped_at if collection else None,
        collections=known,
        since=_since(caller, collection),
        answers=answers,
        is_preview=caller.is_preview,
    )


def _since(caller: Caller, collection: Collection | None) -> datetime | None:
    if caller.role == "visitor" and collection:
        return collection.opened_at
    return caller.key.created_at if caller.key else None
