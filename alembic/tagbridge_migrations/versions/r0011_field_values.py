"""One row for each item and metadata key, with the values as they were written.

The rules are copied from `tagbridge.fields.values`, so that a later change there does not reach
them. The rows are made before the revision counts as reached, because a filter must never see only
some of them. No release can change metadata meanwhile: the last revision dropped a table that the
earlier ones need for that, and this one waits for the upgrade.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.migration import MigrationContext
from alembic.operations import Operations

revision = "0011"
down_revision = "0010"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_EXACT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_ITEMS = sa.table(
    "items", sa.column("pk"), sa.column("collection_pk"), sa.column("metadata", sa.JSON())
)
_OLD = sa.table("metadata_values", *map(sa.column, ("item_pk", "key", "private")))
_NEW = sa.table(
    "field_values", *map(sa.column, ("collection_pk", "key", "item_pk", "text", "private"))
)
_ITEMS_IN_A_STEP = 50


def upgrade() -> None:
    # `prepare` has filled the table, unless the database is new and has no items.
    _create(op.get_bind())
    op.drop_table("metadata_values")


def prepare(connection: sa.Connection, after: int) -> int | None:
    """Makes the rows of the next few items. Another process may have got further than `after`."""
    if not after:
        _create(connection)
    after = max(after, connection.scalar(sa.select(sa.func.max(_NEW.c.item_pk))) or 0)
    page = sa.select(_ITEMS).where(_ITEMS.c.pk > after).order_by(_ITEMS.c.pk)
    page = page.limit(_ITEMS_IN_A_STEP).with_for_update(read=True, key_share=True)
    if not (items := connection.execute(page).all()):
        return None
    last: int = items[-1].pk
    marked = sa.select(_OLD.c.item_pk, _OLD.c.key).where(_OLD.c.item_pk.between(after + 1, last))
    private = set(map(tuple, connection.execute(marked.where(_OLD.c.private))))
    cells: dict[tuple[int, str, int], list[str]] = {}
    for pk, collection_pk, metadata in items:
        for key, text in _flatten("", metadata):
            cells.setdefault((collection_pk, _key(key), pk), []).append(text)
    rows = [
        {"collection_pk": collection_pk, "key": key, "item_pk": pk}
        | {"text": "\x1f".join(texts), "private": (pk, key) in private}
        for (collection_pk, key, pk), texts in cells.items()
    ]
    if rows:
        connection.execute(sa.insert(_NEW), rows)
    return last


def _create(connection: sa.Connection) -> None:
    if sa.inspect(connection).has_table("field_values"):
        return
    operations = Operations(MigrationContext.configure(connection))
    operations.create_table(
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
    operations.create_index("ix_field_values_item_pk", "field_values", ["item_pk"])


def _flatten(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(key, inner)
    elif value is not None:
        yield key, str(value).replace("\x1f", " ")


@lru_cache(maxsize=4_096)
def _key(key: str) -> str:
    key = _plain(key)
    if len(key) <= 250:
        return key
    return f"{key[:200]}...{hashlib.blake2b(_plain(key).encode(), digest_size=8).hexdigest()}"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()
