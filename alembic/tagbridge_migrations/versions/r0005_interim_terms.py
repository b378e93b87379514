"""The terms that a tagger keeps while a large vocabulary is embedded."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("vocabularies", sa.Column("interim_terms", sa.JSON()))
