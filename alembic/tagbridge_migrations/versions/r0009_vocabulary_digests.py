"""The vocabulary under which a model was trained, and the rule under which a question was asked."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("trained_models", sa.Column("vocabulary_digest", sa.Text()))
    op.add_column(
        "audit_questions", sa.Column("rule", sa.Text(), nullable=False, server_default="")
    )
