"""Named keys, each collection's public view, and the ids that have left it."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_EXACT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _owner(table: str, name: str) -> sa.Column[int]:
    target = sa.ForeignKey(f"{name}s.pk", name=f"fk_{table}_{name}_pk", ondelete="CASCADE")
    return sa.Column(f"{name}_pk", _ROW_ID, target, nullable=False)


def upgrade() -> None:
    op.add_column("collections", sa.Column("public", sa.JSON()))
    op.add_column("collections", sa.Column("opened_at", sa.DateTime()))
    op.add_column("collections", sa.Column("reshaped_at", sa.DateTime()))
    for table, name in (("collections", "mirrored"), ("items", "hidden")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.create_index(
        "ix_items_collection_pk_kind_id_hidden_status",
        "items",
        ["collection_pk", "kind", "id", "hidden", "status"],
    )
    op.create_table(
        "api_keys",
        sa.Column("pk", _ROW_ID),
        sa.Column("name", _EXACT_TEXT, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", _EXACT_TEXT),
        sa.Column("limited", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("pk", name="pk_api_keys"),
        sa.UniqueConstraint("name", name="uq_api_keys_name"),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "key_collections",
        _owner("key_collections", "api_key"),
        _owner("key_collections", "collection"),
        sa.PrimaryKeyConstraint("api_key_pk", "collection_pk", name="pk_key_collections"),
    )
    op.create_table(
        "departures",
        _owner("departures", "collection"),
        sa.Column("id", _EXACT_TEXT, nullable=False),
        sa.Column("gone_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("collection_pk", "id", name="pk_departures"),
    )
    # The read key saw every picture so far, and a mirror may have been following them.
    op.execute("INSERT INTO departures SELECT collection_pk, id, gone_at FROM former_ids")
    op.execute("UPDATE collections SET mirrored = true")
