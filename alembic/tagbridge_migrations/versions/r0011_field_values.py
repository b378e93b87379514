"""One row for each item and metadata key, with the values as they were written.

The rules are copied from `tagbridge.fields.values`, so that a later change there does not reach
them. The rows are made here, because a filter must never see only some of them.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_EXACT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_ITEMS = sa.table(
    "items", sa.column("pk"), sa.column("collection_pk"), sa.column("metadata", sa.JSON())
)
_OLD = sa.table("metadata_values", *map(sa.column, ("item_pk", "key", "private")))


def upgrade() -> None:
    table = op.create_table(
        "field_values",
        sa.Column("collection_pk", _ROW_ID, nullable=False),
        sa.Column("key", _EXACT_TEXT, nullable=False),
        sa.Column("item_pk", _ROW_ID, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_field_values_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("collection_pk", "key", "item_pk", name="pk_field_values"),
        sqlite_with_rowid=False,
    )
    connection, after, key_of = op.get_bind(), 0, cache(_key)
    marked = connection.execute(sa.select(_OLD.c.item_pk, _OLD.c.key).where(_OLD.c.private))
    private = set(map(tuple, marked))
    op.drop_table("metadata_values")
    page = sa.select(_ITEMS).order_by(_ITEMS.c.pk).limit(1_000)
    while items := connection.execute(page.where(_ITEMS.c.pk > after)).all():
        cells: dict[tuple[int, str, int], list[str]] = {}
        for pk, collection_pk, metadata in items:
            for key, text in _flatten("", metadata):
                cells.setdefault((collection_pk, key_of(key), pk), []).append(text)
        rows = [
            {"collection_pk": collection_pk, "key": key, "item_pk": pk}
            | {"text": "\x1f".join(texts), "private": (pk, key) in private}
            for (collection_pk, key, pk), texts in cells.items()
        ]
        if rows:
            connection.execute(sa.insert(table), rows)
        after = items[-1].pk
    op.create_index("ix_field_values_item_pk", "field_values", ["item_pk"])


def _flatten(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(key, inner)
    elif value is not None:
        yield key, str(value).replace("\x1f", " ")


def _key(key: str) -> str:
    key = _plain(key)
    if len(key) <= 250:
        return key
    return f"{key[:200]}...{hashlib.blake2b(_plain(key).encode(), digest_size=8).hexdigest()}"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()
