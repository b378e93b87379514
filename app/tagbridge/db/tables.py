"""The tables. A change here needs a migration; a test checks that the two agree."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    true,
)

from tagbridge.db.types import ExactText, FloatArray, HalfVector, Moment, RowId

schema = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _owned_by(owner: str, *, primary_key: bool = False) -> Column[int]:
    target = ForeignKey(f"{owner}s.pk", ondelete="CASCADE")
    return Column(f"{owner}_pk", RowId, target, nullable=False, primary_key=primary_key)


def _collection_copy(*, primary_key: bool = False) -> Column[int]:
    """The item's collection again, so that a query by collection needs no join."""
    return Column("collection_pk", RowId, nullable=False, primary_key=primary_key)


# Row keys are never reused: indexes and stored files are addressed by them.
collections = Table(
    "collections",
    schema,
    Column("pk", RowId, primary_key=True),
    Column("name", ExactText, nullable=False, unique=True),
    Column("tagger", Text, nullable=False),
    Column("model_version", Text),
    Column("vocabulary_version", Integer, nullable=False),
    # Counts changes to what decides machine tags. An item of another generation is stale.
    Column("generation", Integer, nullable=False),
    # Counts write transactions. In-memory indexes follow it.
    Column("revision", BigInteger, nullable=False),
    Column("created_at", Moment, nullable=False),
    # How far `deletions` and `former_ids` have been pruned.
    Column("pruned_revision", BigInteger),
    Column("forgotten_until", Moment),
    # The settings of the public view, unless they are the defaults. See db/access/public.py.
    Column("public", JSON(none_as_null=True)),
    Column("opened_at", Moment),
    Column("reshaped_at", Moment),
    Column("mirrored", Boolean, nullable=False, server_default=false()),
    sqlite_autoincrement=True,
)

# A revoked key has no digest.
api_keys = Table(
    "api_keys",
    schema,
    Column("pk", RowId, primary_key=True),
    Column("name", ExactText, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("digest", ExactText, unique=True),
    # Whether it opens only its `key_collections`, of which none may be left.
    Column("limited", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment),
    sqlite_autoincrement=True,
)

key_collections = Table(
    "key_collections",
    schema,
    _owned_by("api_key", primary_key=True),
    _owned_by("collection", primary_key=True),
)

vocabularies = Table(
    "vocabularies",
    schema,
    _owned_by("collection", primary_key=True),
    Column("terms", JSON, nullable=False),
    Column("blocked", JSON, nullable=False),
    Column("strict", Boolean, nullable=False, server_default=false()),
    Column("uris", JSON, nullable=False, server_default="{}"),
    Column("interim_terms", JSON),
)

trained_models = Table(
    "trained_models",
    schema,
    _owned_by("collection", primary_key=True),
    Column("version", Text, primary_key=True),
    Column("tagger", Text, nullable=False),
    Column("embedding_model", Text),
    Column("training_data", Text, nullable=False),
    Column("vocabulary_size", Integer, nullable=False),
    Column("params", JSON, nullable=False),
    Column("quality", JSON, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("vocabulary_digest", Text),
)

# Images and documents.
items = Table(
    "items",
    schema,
    Column("pk", RowId, primary_key=True),
    _owned_by("collection"),
    Column("kind", Text, nullable=False),
    Column("id", ExactText, nullable=False),
    Column("status", Text, nullable=False),
    Column("error", Text),
    Column("generation", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("sha256", Text),
    Column("media_type", Text),
    Column("width", Integer),
    Column("height", Integer),
    # Where an imported original lies, in the file system's own bytes. Uploads have none.
    Column("source_path", LargeBinary),
    # These two, and `human_tags`, are derived from the item's statements.
    Column("category", Text),
    Column("metadata", JSON, nullable=False),
    Column("title", Text),
    Column("text", Text),
    Column("file_name", Text),
    # False for an upload of which only the preview was kept.
    Column("has_original", Boolean, nullable=False, server_default=true()),
    # Whether its file has gone from every source that held it.
    Column("missing", Boolean, nullable=False, server_default=false()),
    # Whether the filter of the public view leaves it out.
    Column("hidden", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("collection_pk", "kind", "id"),
    # Lets the public view be counted and listed without reading the rows.
    Index(None, "collection_pk", "kind", "id", "hidden", "status"),
    Index(None, "collection_pk", "revision"),
    Index(None, "collection_pk", "status", "kind"),
    Index(None, "sha256"),
    sqlite_autoincrement=True,
)

# Tells indexes which items to drop.
deletions = Table(
    "deletions",
    schema,
    _owned_by("collection", primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("item_pk", RowId, primary_key=True),
)

# People's decisions: tags and rejections. No model run changes them.
human_tags = Table(
    "human_tags",
    schema,
    _owned_by("item", primary_key=True),
    Column("key", ExactText, primary_key=True),
    _collection_copy(),
    Column("tag", Text, nullable=False),
    Column("rejected", Boolean, nullable=False),
    Column("position", Integer, nullable=False),
    Column("listed", Boolean, nullable=False, server_default=true()),
    Index(None, "collection_pk", "rejected", "item_pk"),
    sqlite_with_rowid=False,
)

# A machine tag is hidden while its item has a row in `human_tags` with the same key.
machine_tags = Table(
    "machine_tags",
    schema,
    _owned_by("item", primary_key=True),
    Column("key", ExactText, primary_key=True),
    Column("tag", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("synset", Text),
    Column("model", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("box", JSON(none_as_null=True)),
    sqlite_with_rowid=False,
)

# A machine tag as it was when an audit asked about it. The answer is the row in `human_tags`.
audit_questions = Table(
    "audit_questions",
    schema,
    _owned_by("item", primary_key=True),
    Column("key", ExactText, primary_key=True),
    _collection_copy(),
    Column("confidence", Double, nullable=False),
    Column("model", Text, nullable=False),
    Column("rank", BigInteger, nullable=False),
    Column("rule", Text, nullable=False, server_default=""),
    Index(None, "collection_pk"),
)

embeddings = Table(
    "embeddings",
    schema,
    _owned_by("item", primary_key=True),
    _collection_copy(),
    Column("model", ExactText, nullable=False),
    # How the item scores against the default vocabulary, for the search cut-off.
    # The baseline scores of search/index/baselines.py.
    Column("levels", FloatArray, nullable=False),
    Column("vector", HalfVector, nullable=False),
    Index(None, "collection_pk", "model"),
)

# Apart from `embeddings`, so that loading an index does not read them.
cells = Table(
    "cells",
    schema,
    _owned_by("item", primary_key=True),
    Column("model", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Each image's regions, for the `irm` ranker.
regions = Table(
    "regions",
    schema,
    _owned_by("item", primary_key=True),
    Column("features", FloatArray, nullable=False),
)

# What duplicates are recognised by. It is empty if the image's thumbnail could not be read.
signatures = Table(
    "signatures",
    schema,
    _owned_by("item", primary_key=True),
    # The content that it was made from. It is made again once the image has other content.
    Column("sha256", Text),
    Column("signature", LargeBinary, nullable=False),
)

# The hashes under which a new image finds the signatures that it should be compared with.
signature_keys = Table(
    "signature_keys",
    schema,
    _collection_copy(primary_key=True),
    Column("key", BigInteger, primary_key=True),
    _owned_by("item", primary_key=True),
    Index(None, "item_pk"),
    sqlite_with_rowid=False,
)

# Two images that show the same picture. `item_pk` is the newer one.
duplicate_pairs = Table(
    "duplicate_pairs",
    schema,
    _owned_by("item", primary_key=True),
    Column("older_pk", RowId, ForeignKey("items.pk", ondelete="CASCADE"), primary_key=True),
    _collection_copy(),
    Index(None, "older_pk"),
    Index(None, "collection_pk"),
    sqlite_with_rowid=False,
)

# Metadata again, one row for each item and key. Searches load a key's rows into memory.
field_values = Table(
    "field_values",
    schema,
    _collection_copy(primary_key=True),
    Column("key", ExactText, primary_key=True),
    _owned_by("item", primary_key=True),
    Column("text", Text, nullable=False),
    # Hidden from the read key.
    Column("private", Boolean, nullable=False),
    Index(None, "item_pk"),
    sqlite_with_rowid=False,
)

# The words of each item's names, metadata and text, in the form of db/text/stored.py.
item_texts = Table(
    "item_texts",
    schema,
    _owned_by("item", primary_key=True),
    _collection_copy(),
    # The collection's when the words were stored. A retagging changes the item's, and not this.
    Column("revision", BigInteger, nullable=False),
    Column("version", Integer, nullable=False),
    Column("words", Text, nullable=False),
    Index(None, "collection_pk", "revision"),
)

# Catalogue rows, and sidecars without an image, until their image arrives.
waiting_rows = Table(
    "waiting_rows",
    schema,
    Column("pk", RowId, primary_key=True),
    _owned_by("collection"),
    Column("stem", ExactText, nullable=False),
    Column("reference", ExactText, nullable=False),
    Column("record", JSON, nullable=False),
    Column("sidecar", LargeBinary),
    Column("source", ExactText, nullable=False, server_default="unknown"),
    Index(None, "collection_pk", "stem", "reference"),
    sqlite_autoincrement=True,
)

# A sidecar that came in a zip. `said` is what a file said before statements were recorded.
origins = Table(
    "origins",
    schema,
    _owned_by("item", primary_key=True),
    Column("said", JSON, nullable=False),
    Column("sidecar_suffix", Text),
    Column("sidecar", LargeBinary),
)

# What each source says about an item.
statements = Table(
    "statements",
    schema,
    _owned_by("item", primary_key=True),
    Column("position", Integer, primary_key=True),
    _collection_copy(),
    Column("source", ExactText, nullable=False),
    Column("layer", Text, nullable=False),
    Column("lapsed", Boolean, nullable=False),
    Column("claims", JSON, nullable=False),
    Index(None, "collection_pk", "source", "layer", "lapsed"),
)

# The file that a folder, a zip or an upload holds of a picture.
source_files = Table(
    "source_files",
    schema,
    _owned_by("item", primary_key=True),
    Column("source", ExactText, primary_key=True),
    _collection_copy(),
    Column("entry", ExactText, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("location", LargeBinary),
    Column("missing", Boolean, nullable=False),
    Index(None, "collection_pk", "source"),
    Index(None, "collection_pk", "size"),
)

# Ids that no picture has any more. With `item_pk`, the picture moved and still answers to the id.
former_ids = Table(
    "former_ids",
    schema,
    _owned_by("collection", primary_key=True),
    Column("id", ExactText, primary_key=True),
    Column("item_pk", RowId, ForeignKey("items.pk", ondelete="SET NULL"), index=True),
    Column("gone_at", Moment, nullable=False),
)

# Ids that have left the public view after being in it.
departures = Table(
    "departures",
    schema,
    _owned_by("collection", primary_key=True),
    Column("id", ExactText, primary_key=True),
    Column("gone_at", Moment, nullable=False),
)

history = Table(
    "history",
    schema,
    Column("pk", RowId, primary_key=True),
    _owned_by("collection"),
    Column("item_pk", RowId, index=True),
    Column("item_id", ExactText, nullable=False),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("job_id", Text, index=True),
    Column("listed", Boolean, nullable=False),
    Column("before", JSON(none_as_null=True)),
    Column("after", JSON(none_as_null=True)),
    Column("kept_sha256", Text, index=True),
    Column("undone", Boolean, nullable=False),
    Column("undo", JSON(none_as_null=True)),
    Index(None, "collection_pk", "pk"),
    Index(None, "collection_pk", "item_id"),
    Index(None, "collection_pk", "at"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    schema,
    Column("pk", RowId, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    _owned_by("collection"),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("done", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
    Column("total", Integer),
    Column("error", Text),
    # The run that holds the job, until `lease_until`. After that anyone may take it.
    Column("owner", Text),
    Column("lease_until", Moment, nullable=False),
    Column("crashes", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("payload", JSON, nullable=False),
    Column("result", JSON),
    Index(None, "status"),
    Index(None, "collection_pk"),
)

job_errors = Table(
    "job_errors",
    schema,
    Column("pk", RowId, primary_key=True),
    _owned_by("job"),
    Column("item", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Index(None, "job_pk"),
)

# What a job did with each file and row that it did not simply add or leave as it was.
report_lines = Table(
    "report_lines",
    schema,
    Column("pk", RowId, primary_key=True),
    _owned_by("job"),
    Column("item", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("lasting", Boolean, nullable=False),
    Index(None, "job_pk"),
)

# One row for each search index that was written to a file. See db/saved_indexes.py.
saved_indexes = Table(
    "saved_indexes",
    schema,
    _owned_by("collection", primary_key=True),
    Column("token", Text, primary_key=True),
    Column("created_at", Moment, nullable=False),
)

# Stored files that may have lost their last user. No hash stands for a whole collection's.
garbage = Table(
    "garbage",
    schema,
    Column("pk", RowId, primary_key=True),
    _collection_copy(),
    Column("sha256", Text),
    sqlite_autoincrement=True,
)
