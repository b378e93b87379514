"""How far a collection's records of deletions have been pruned."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("collections", sa.Column("pruned_revision", sa.BigInteger()))
    op.add_column("collections", sa.Column("forgotten_until", sa.DateTime()))
