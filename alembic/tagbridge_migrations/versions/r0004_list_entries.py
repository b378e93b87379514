"""Lets filters match each entry of a stored text such as `ink|chalk`.

The rules are copied from `tagbridge.db.text`, so that a later change there does not reach them.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ITEMS = sa.table(
    "items", sa.column("pk"), sa.column("collection_pk"), sa.column("metadata", sa.JSON())
)
_VALUES = sa.table(
    "metadata_values",
    *map(sa.column, ("item_pk", "position", "collection_pk", "key", "text", "number")),
)
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TITLES = {"title", "titles", "titel", "titre", "titolo", "título", "headline", "标题"}


def upgrade() -> None:
    connection, after = op.get_bind(), 0
    page = sa.select(_ITEMS).order_by(_ITEMS.c.pk).limit(1_000)
    while items := connection.execute(page.where(_ITEMS.c.pk > after)).all():
        rows = [
            {
                "item_pk": pk,
                "collection_pk": collection_pk,
                "position": -at,
                "key": _fold(key),
                "text": _fold(entry),
                "number": _number(entry),
            }
            for pk, collection_pk, metadata in items
            for at, (key, entry) in enumerate(_entries("", metadata), 1)
        ]
        if rows:
            connection.execute(sa.insert(_VALUES), rows)
        after = items[-1].pk


def _entries(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _entries(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _entries(key, inner)
    elif isinstance(value, str) and re.search("[|;\n]", value):
        parts = value.split("|") if "|" in value else re.split("[;\n]", value)
        is_title = not _TITLES.isdisjoint(re.split(r"[\W_]+", _fold(key)))
        if "|" in value or not (is_title or max(map(len, parts)) > 80):
            yield from ((key, part) for part in dict.fromkeys(map(str.strip, parts)) if part)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()[:250]


def _number(text: str) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text) else math.inf
    return number if math.isfinite(number) else None
