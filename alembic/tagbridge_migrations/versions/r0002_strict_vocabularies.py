"""Strict vocabularies, and the URIs that catalogues give to tags."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "vocabularies", sa.Column("strict", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("vocabularies", sa.Column("uris", sa.JSON(), nullable=False, server_default="{}"))
