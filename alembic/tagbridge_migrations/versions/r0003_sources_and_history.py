"""Sources, statements and history.

Items keep their tags and fields as they are. Those of an item without statements count as one
statement of unknown origin, so nothing has to be rewritten here.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
EXACT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("items", sa.Column("file_name", sa.Text()))
    op.add_column("items", _flag("has_original", sa.true()))
    op.add_column("items", _flag("missing", sa.false()))
    op.add_column("human_tags", _flag("listed", sa.true()))
    op.add_column("metadata_values", _flag("private", sa.false()))
    op.add_column(
        "waiting_rows", sa.Column("source", EXACT_TEXT, nullable=False, server_default="unknown")
    )
    op.create_table(
        "statements",
        _required("item_pk", ROW_ID),
        _required("position", sa.Integer()),
        _required("collection_pk", ROW_ID),
        _required("source", EXACT_TEXT),
        _required("layer", sa.Text()),
        _required("lapsed", sa.Boolean()),
        _required("claims", sa.JSON()),
        _owner("statements", "item"),
        sa.PrimaryKeyConstraint("item_pk", "position", name="pk_statements"),
    )
    _index("statements", "collection_pk", "source", "layer", "lapsed")
    op.create_table(
        "source_files",
        _required("item_pk", ROW_ID),
        _required("source", EXACT_TEXT),
        _required("collection_pk", ROW_ID),
        _required("entry", EXACT_TEXT),
        _required("sha256", sa.Text()),
        _required("size", sa.BigInteger()),
        _required("fingerprint", sa.Text()),
        sa.Column("location", sa.LargeBinary()),
        _required("missing", sa.Boolean()),
        _owner("source_files", "item"),
        sa.PrimaryKeyConstraint("item_pk", "source", name="pk_source_files"),
    )
    _record_source_files()
    _index("source_files", "collection_pk", "source")
    _index("source_files", "collection_pk", "size")
    op.create_table(
        "former_ids",
        _required("collection_pk", ROW_ID),
        _required("id", EXACT_TEXT),
        sa.Column("item_pk", ROW_ID),
        _required("gone_at", sa.DateTime()),
        _owner("former_ids", "collection"),
        _owner("former_ids", "item", "SET NULL"),
        sa.PrimaryKeyConstraint("collection_pk", "id", name="pk_former_ids"),
    )
    _index("former_ids", "item_pk")
    op.create_table(
        "history",
        _required("pk", ROW_ID),
        _required("collection_pk", ROW_ID),
        sa.Column("item_pk", ROW_ID),
        _required("item_id", EXACT_TEXT),
        _required("at", sa.DateTime()),
        _required("actor", sa.Text()),
        _required("action", sa.Text()),
        sa.Column("job_id", sa.Text()),
        _required("listed", sa.Boolean()),
        sa.Column("before", sa.JSON()),
        sa.Column("after", sa.JSON()),
        sa.Column("kept_sha256", sa.Text()),
        _required("undone", sa.Boolean()),
        sa.Column("undo", sa.JSON()),
        _owner("history", "collection"),
        sa.PrimaryKeyConstraint("pk", name="pk_history"),
        sqlite_autoincrement=True,
    )
    for column in ("item_pk", "job_id", "kept_sha256"):
        _index("history", column)
    for column in ("pk", "item_id", "at"):
        _index("history", "collection_pk", column)
    op.create_table(
        "report_lines",
        _required("pk", ROW_ID),
        _required("job_pk", ROW_ID),
        _required("item", sa.Text()),
        _required("outcome", sa.Text()),
        _required("detail", sa.Text()),
        _required("lasting", sa.Boolean()),
        _owner("report_lines", "job"),
        sa.PrimaryKeyConstraint("pk", name="pk_report_lines"),
    )
    _index("report_lines", "job_pk")


def _record_source_files() -> None:
    """Only an import left a fingerprint, which begins with the file's size and a hyphen."""
    find = "strpos" if op.get_bind().dialect.name == "postgresql" else "instr"
    size = f"CAST(substr(fingerprint, 1, {find}(fingerprint, '-') - 1) AS BIGINT)"
    op.execute(
        "INSERT INTO source_files "
        "(item_pk, source, collection_pk, entry, sha256, size, fingerprint, location, missing) "
        "SELECT pk, CASE WHEN fingerprint IS NULL THEN 'upload' ELSE 'unknown' END, "
        f"collection_pk, id, sha256, COALESCE({size}, 0), COALESCE(fingerprint, ''), "
        "source_path, false FROM items WHERE sha256 IS NOT NULL"
    )
    folders = "rtrim(id, replace(id, '/', ''))"
    op.execute(
        f"UPDATE items SET file_name = substr(id, length({folders}) + 1) "
        "WHERE fingerprint IS NOT NULL"
    )
    op.drop_column("items", "fingerprint")


def _required(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _flag(name: str, default: sa.ColumnElement[bool]) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=default)


def _owner(table: str, owner: str, on_delete: str = "CASCADE") -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{owner}_pk"
    return sa.ForeignKeyConstraint([f"{owner}_pk"], [f"{owner}s.pk"], name, ondelete=on_delete)


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
