"""Making, listing and revoking named keys."""

import hashlib
import re
import secrets
from collections.abc import Sequence

from sqlalchemy import Connection

from tagbridge.db import collections
from tagbridge.db.access import api_keys
from tagbridge.db.access.api_keys import ApiKey
from tagbridge.db.types import now
from tagbridge.errors import ConflictError, InvalidInputError, NotFoundError
from tagbridge.schemas.access import CreatedKey, Key, KeyList, NewKey
from tagbridge.services.library import checks
from tagbridge.services.runtime.context import Context

PREFIX = "tb_"

_NAME = re.compile(r"\w([\w .@+-]{0,62}[\w.+-])?")
_OTHER_ACTORS = ("admin", "api", "cli", "watcher")


def digest(secret: bytes) -> str:
    """A key is 256 random bits, so a slow hash would add nothing against guessing."""
    return hashlib.sha256(secret).hexdigest()


def create(context: Context, new: NewKey, *, keep_admin: bool = True) -> CreatedKey:
    """With `keep_admin`, refuses a first key that would lock its maker out."""
    _check(new)
    expires_at = checks.in_utc(new.expires_at, "expires_at")
    if expires_at and expires_at <= now():
        raise InvalidInputError("expires_at is in the past. Give a later time, or none.")
    secret = PREFIX + secrets.token_urlsafe(32)
    with context.database.write() as connection:
        pks = [_collection_pk(connection, name) for name in new.collections or ()]
        made = api_keys.add(
            connection, new.name, new.role, digest(secret.encode()), expires_at, pks or None
        )
        if made is None:
            raise ConflictError(
                f"There is a key {new.name!r} already. Revoke it, or choose another name."
            )
        if keep_admin and not _has_admin(context, api_keys.every(connection)):
            raise ConflictError(
                "Once a server has a key, every request needs one. So that you are not locked "
                "out, first make a key with the role admin for all collections."
            )
    return CreatedKey(**dict(_shown(made)), key=secret)


def every(context: Context) -> KeyList:
    with context.database.read() as connection:
        return KeyList(items=[_shown(key) for key in api_keys.every(connection)])


def revoke(context: Context, name: str, *, keep_admin: bool = True) -> None:
    """With `keep_admin`, refuses to revoke the last key that can make keys."""
    with context.database.write() as connection:
        others = {key.name: key for key in api_keys.every(connection)}
        if (key := others.pop(name, None)) is None:
            raise NotFoundError(
                f"There is no key {name[:80]!r}. The two keys from the settings are revoked by "
                "changing the settings."
            )
        if keep_admin and not _has_admin(context, list(others.values())):
            raise ConflictError(
                f"{name!r} is the last key that can make keys. First make another with the role "
                "admin for all collections."
            )
        api_keys.revoke(connection, key.pk)


def has_admin(context: Context) -> bool:
    with context.database.read() as connection:
        return _has_admin(context, api_keys.every(connection))


def _has_admin(context: Context, stored: Sequence[ApiKey]) -> bool:
    return context.settings.api_key is not None or any(
        key.role == "admin" and key.collections is None and not key.expired for key in stored
    )


def _check(new: NewKey) -> None:
    if not _NAME.fullmatch(new.name):
        raise InvalidInputError(
            "A key's name has up to 64 letters, digits, spaces and . @ + - _, and begins with a "
            "letter or a digit."
        )
    if new.name.casefold() in _OTHER_ACTORS:
        raise InvalidInputError(
            f"History uses the name {new.name!r} for changes without a named key. Choose another."
        )
    if new.collections == []:
        raise InvalidInputError("`collections` is empty. Name some, or leave it out for all.")


def _collection_pk(connection: Connection, name: str) -> int:
    if (collection := collections.find(connection, checks.check_name(name))) is None:
        raise InvalidInputError(f"There is no collection {name!r}. Create it before its key.")
    return collection.pk


def _shown(key: ApiKey) -> Key:
    return Key(
        name=key.name,
        role=key.role,
        collections=None if key.collections is None else list(key.collections),
        expires_at=key.expires_at,
        expired=key.expired,
        created_at=key.created_at,
    )
