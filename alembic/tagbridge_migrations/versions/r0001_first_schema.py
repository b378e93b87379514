"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
EXACT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    vector: sa.types.TypeEngine[Any] = sa.LargeBinary()
    if op.get_bind().dialect.name == "postgresql":
        from pgvector.sqlalchemy import HALFVEC

        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
        vector = HALFVEC()
    op.create_table(
        "collections",
        sa.Column("pk", ROW_ID, nullable=False),
        sa.Column("name", EXACT_TEXT, nullable=False),
        sa.Column("tagger", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("vocabulary_version", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("pk", name="pk_collections"),
        sa.UniqueConstraint("name", name="uq_collections_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "garbage",
        sa.Column("pk", ROW_ID, nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("pk", name="pk_garbage"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deletions",
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_pk"],
            ["collections.pk"],
            name="fk_deletions_collection_pk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("collection_pk", "revision", "item_pk", name="pk_deletions"),
    )
    op.create_table(
        "items",
        sa.Column("pk", ROW_ID, nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("id", EXACT_TEXT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("media_type", sa.Text(), nullable=True),
        sa.Column("width", sa.Integer(), nullable=True),
        sa.Column("height", sa.Integer(), nullable=True),
        sa.Column("source_path", sa.LargeBinary(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("category", sa.Text(), nullable=True),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["collection_pk"], ["collections.pk"], name="fk_items_collection_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_items"),
        sa.UniqueConstraint("collection_pk", "kind", "id", name="uq_items_collection_pk_kind_id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_items_collection_pk_revision", "items", ["collection_pk", "revision"], unique=False
    )
    op.create_index(
        "ix_items_collection_pk_status_kind",
        "items",
        ["collection_pk", "status", "kind"],
        unique=False,
    )
    op.create_index("ix_items_sha256", "items", ["sha256"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("pk", ROW_ID, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("lease_until", sa.DateTime(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(
            ["collection_pk"], ["collections.pk"], name="fk_jobs_collection_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_jobs"),
        sa.UniqueConstraint("id", name="uq_jobs_id"),
    )
    op.create_index("ix_jobs_collection_pk", "jobs", ["collection_pk"], unique=False)
    op.create_index("ix_jobs_status", "jobs", ["status"], unique=False)
    op.create_table(
        "trained_models",
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("tagger", sa.Text(), nullable=False),
        sa.Column("embedding_model", sa.Text(), nullable=True),
        sa.Column("training_data", sa.Text(), nullable=False),
        sa.Column("vocabulary_size", sa.Integer(), nullable=False),
        sa.Column("params", sa.JSON(), nullable=False),
        sa.Column("quality", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_pk"],
            ["collections.pk"],
            name="fk_trained_models_collection_pk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("collection_pk", "version", name="pk_trained_models"),
    )
    op.create_table(
        "vocabularies",
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("terms", sa.JSON(), nullable=False),
        sa.Column("blocked", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_pk"],
            ["collections.pk"],
            name="fk_vocabularies_collection_pk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("collection_pk", name="pk_vocabularies"),
    )
    op.create_table(
        "waiting_rows",
        sa.Column("pk", ROW_ID, nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("stem", EXACT_TEXT, nullable=False),
        sa.Column("reference", EXACT_TEXT, nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("sidecar", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["collection_pk"],
            ["collections.pk"],
            name="fk_waiting_rows_collection_pk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_waiting_rows"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_waiting_rows_collection_pk_stem_reference",
        "waiting_rows",
        ["collection_pk", "stem", "reference"],
        unique=False,
    )
    op.create_table(
        "embeddings",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("model", EXACT_TEXT, nullable=False),
        sa.Column("levels", sa.LargeBinary(), nullable=False),
        sa.Column("vector", vector, nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_embeddings_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", name="pk_embeddings"),
    )
    op.create_index(
        "ix_embeddings_collection_pk_model", "embeddings", ["collection_pk", "model"], unique=False
    )
    op.create_table(
        "human_tags",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("key", EXACT_TEXT, nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("rejected", sa.Boolean(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_human_tags_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", "key", name="pk_human_tags"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_human_tags_collection_pk_rejected_item_pk",
        "human_tags",
        ["collection_pk", "rejected", "item_pk"],
        unique=False,
    )
    op.create_table(
        "item_words",
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("word", EXACT_TEXT, nullable=False),
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_item_words_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("collection_pk", "word", "item_pk", name="pk_item_words"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_item_words_item_pk", "item_words", ["item_pk"], unique=False)
    op.create_table(
        "job_errors",
        sa.Column("pk", ROW_ID, nullable=False),
        sa.Column("job_pk", ROW_ID, nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_pk"], ["jobs.pk"], name="fk_job_errors_job_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_job_errors"),
    )
    op.create_index("ix_job_errors_job_pk", "job_errors", ["job_pk"], unique=False)
    op.create_table(
        "machine_tags",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("key", EXACT_TEXT, nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("synset", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_machine_tags_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", "key", name="pk_machine_tags"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "metadata_values",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("collection_pk", ROW_ID, nullable=False),
        sa.Column("key", EXACT_TEXT, nullable=False),
        sa.Column("text", EXACT_TEXT, nullable=False),
        sa.Column("number", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_metadata_values_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", "position", name="pk_metadata_values"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_metadata_values_collection_pk_key_number",
        "metadata_values",
        ["collection_pk", "key", "number"],
        unique=False,
    )
    op.create_index(
        "ix_metadata_values_collection_pk_key_text",
        "metadata_values",
        ["collection_pk", "key", "text"],
        unique=False,
    )
    op.create_table(
        "origins",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("said", sa.JSON(), nullable=False),
        sa.Column("sidecar_suffix", sa.Text(), nullable=True),
        sa.Column("sidecar", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_origins_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", name="pk_origins"),
    )
    op.create_table(
        "regions",
        sa.Column("item_pk", ROW_ID, nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_pk"], ["items.pk"], name="fk_regions_item_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_pk", name="pk_regions"),
    )
