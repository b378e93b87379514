"""Each picture's cells, and the box of a machine tag. A background job fills both in."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("machine_tags", sa.Column("box", sa.JSON()))
    op.create_table(
        "cells",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_cells_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", name="pk_cells"),
    )
