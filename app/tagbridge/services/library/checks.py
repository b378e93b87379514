"""Checks on users' text, shared by every way in."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.services.runtime.context import Context
from tagbridge.settings import Settings

MAX_ID_CHARS = 512
NAME_PATTERN = r"^\w[\w.-]{0,63}$"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInputError(
            f"{name[:80]!r} cannot name a collection. Use up to 64 letters, digits, dots, "
            "hyphens and underscores, and start with a letter or a digit."
        )
    return name


def check_id(id: str) -> str:
    if not 0 < len(id) <= MAX_ID_CHARS:
        raise InvalidInputError(f"An id has 1 to {MAX_ID_CHARS} characters, not {len(id)}.")
    if _CONTROL.search(id):
        raise InvalidInputError(f"The id {id!r} has a control character. Remove it.")
    if {".", ".."} & set(id.split("/")):
        raise InvalidInputError(f"The id {id!r} has a . or .. segment, which no URL can hold.")
    return id


def check_text(text: str, what: str) -> str:
    if found := _UNSTORABLE.search(text):
        raise InvalidInputError(f"{what} holds {found.group()!r}, which is not text. Remove it.")
    return text


def in_utc(moment: datetime | None, what: str) -> datetime | None:
    """A time without a zone is taken as UTC."""
    if moment is None:
        return None
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError as error:
        raise InvalidInputError(f"{what} is outside the years 1 to 9999.") from error


def check_tag(tag: str, settings: Settings, what: str = "tag") -> str:
    """The tag as typed, with its white space tidied. It may come back empty."""
    tag = " ".join(tag.split())
    if len(tag) > settings.max_tag_chars:
        raise InvalidInputError(
            f"The {what} {tag[:40]!r}... has {len(tag)} characters. "
            f"The limit is {settings.max_tag_chars} (TAGBRIDGE_MAX_TAG_CHARS)."
        )
    if _CONTROL.search(tag):
        raise InvalidInputError(f"The {what} {tag!r} has a control character. Remove it.")
    return tag


def check_tags(tags: Iterable[str], settings: Settings) -> tuple[str, ...]:
    """Blank tags, such as an empty form field, are dropped."""
    given = [tag for tag in tags if tag.strip()]
    check_tag_count(len(given), settings)
    return tuple(check_tag(tag, settings) for tag in given)


def check_tag_count(count: int, settings: Settings) -> None:
    if count > settings.max_tags:
        raise InvalidInputError(
            f"That makes {count} tags. The limit is {settings.max_tags} (TAGBRIDGE_MAX_TAGS)."
        )


def check_metadata(metadata: Mapping[str, Any], settings: Settings) -> None:
    level: list[Any] = [metadata]
    for _ in range(settings.max_metadata_depth):
        inner = (part.values() if isinstance(part, Mapping) else part for part in level)
        level = [v for values in inner for v in values if isinstance(v, Mapping | list)]
    if level:
        raise _too_deep(settings)
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except ValueError as error:
        raise InvalidInputError("Metadata cannot hold NaN or an infinite number.") from error
    # JSON spells NUL as an escape, which an escaped backslash before "u0000" only resembles.
    check_text(text.replace("\\\\", "").replace("\\u0000", "\0"), "The metadata")
    if (size := len(text.encode())) > settings.max_metadata_bytes:
        raise TooLargeError(
            f"The metadata takes {size:,} bytes. The limit is {settings.max_metadata_bytes:,} "
            "(TAGBRIDGE_MAX_METADATA_BYTES)."
        )


def parse_metadata(text: str, settings: Settings) -> dict[str, Any]:
    try:
        metadata = json.loads(text)
    except RecursionError:
        raise _too_deep(settings) from None
    except ValueError as error:
        raise InvalidInputError(f"The metadata is not valid JSON: {error}.") from error
    if not isinstance(metadata, dict):
        raise InvalidInputError('The metadata must be a JSON object, such as {"year": 1890}.')
    return metadata


def _too_deep(settings: Settings) -> InvalidInputError:
    return InvalidInputError(
        f"The metadata is nested more than {settings.max_metadata_depth} levels deep "
        "(TAGBRIDGE_MAX_METADATA_DEPTH). Flatten it."
    )


def tag_key(context: Context, tag: str) -> str:
    """A tag's identity in the database, short enough for a PostgreSQL index entry."""
    return (context.models.lexicon.key(tag) or tag)[:600]
