"""The tables for finding duplicates. The server fills them from the stored thumbnails."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "signatures",
        _item("signatures", "item_pk"),
        sa.Column("sha256", sa.Text()),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("item_pk", name="pk_signatures"),
    )
    op.create_table(
        "signature_keys",
        sa.Column("collection_pk", _ROW_ID, nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        _item("signature_keys", "item_pk"),
        sa.PrimaryKeyConstraint("collection_pk", "key", "item_pk", name="pk_signature_keys"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_signature_keys_item_pk", "signature_keys", ["item_pk"])
    op.create_table(
        "duplicate_pairs",
        _item("duplicate_pairs", "item_pk"),
        _item("duplicate_pairs", "older_pk"),
        sa.Column("collection_pk", _ROW_ID, nullable=False),
        sa.PrimaryKeyConstraint("item_pk", "older_pk", name="pk_duplicate_pairs"),
        sqlite_with_rowid=False,
    )
    for column in ("older_pk", "collection_pk"):
        op.create_index(f"ix_duplicate_pairs_{column}", "duplicate_pairs", [column])


def _item(table: str, column: str) -> sa.Column[int]:
    target = sa.ForeignKey("items.pk", name=f"fk_{table}_{column}", ondelete="CASCADE")
    return sa.Column(column, _ROW_ID, target, nullable=False)
