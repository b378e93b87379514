"""The machine tags that an audit has asked about."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
EXACT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "audit_questions",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("key", EXACT_TEXT, nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_audit_questions_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", "key", name="pk_audit_questions"),
    )
    op.create_index("ix_audit_questions_collection_pk", "audit_questions", ["collection_pk"])
