"""The tokens by which a saved search index is known to come from this database."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    owner = sa.ForeignKey(
        "collections.pk", name="fk_saved_indexes_collection_pk", ondelete="CASCADE"
    )
    op.create_table(
        "saved_indexes",
        sa.Column("collection_pk", _ROW_ID, owner, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("collection_pk", "token", name="pk_saved_indexes"),
    )
