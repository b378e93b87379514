"""One row of words for each item, in place of a row for each word. Start-up fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.drop_table("item_words")
    op.create_table(
        "item_texts",
        sa.Column("item_pk", _ROW_ID, nullable=False),
        sa.Column("collection_pk", _ROW_ID, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_item_texts_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", name="pk_item_texts"),
    )
    op.create_index(
        "ix_item_texts_collection_pk_revision", "item_texts", ["collection_pk", "revision"]
    )
