"""A large library for benchmarks/start.py, in the schema of whichever version made it.

That version imports a few real photos, and their rows are then copied under new ids. Each copy's
vector gets noise of its own, so that searches meet no ties. Copies have no stored picture.
"""

import sqlite3
from contextlib import closing

import numpy as np

PHOTOS = 32
FIRST_ID = 10_000_000
_BATCH = 2_000
_NOISE = 0.5

# What differs between a row `old` and its copy `new`.
_OWN_VALUES = {
    "pk": "new.pk",
    "item_pk": "new.pk",
    "id": "new.stem || '.jpg'",
    "file_name": "new.stem || '.jpg'",
    "sha256": "NULL",
    "source_path": "NULL",
    "words": "replace(old.words, new.old_stem, new.stem)",
}


def multiply(path, count):
    """Bring a database of `PHOTOS` pictures, named from `FIRST_ID` on, to `count` pictures."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        photos = database.execute("SELECT pk, substr(id, 1, 8) FROM items ORDER BY id").fetchall()
        if sorted(pk for pk, _ in photos) != list(range(1, PHOTOS + 1)):
            raise SystemExit(f"{path} should hold {PHOTOS} pictures. Delete its folder.")
        database.execute(
            "CREATE TEMP TABLE copies (pk INTEGER PRIMARY KEY, stem TEXT, old_pk, old_stem)"
        )
        database.executemany(
            "INSERT INTO copies VALUES (?, ?, ?, ?)",
            ((at + 1, FIRST_ID + at, *photos[at % PHOTOS]) for at in range(PHOTOS, count)),
        )
        _copy_rows(database, "items", "pk")
        for table in ("machine_tags", "regions", "cells", "item_texts"):
            _copy_rows(database, table, "item_pk")
        _copy_embeddings(database, [pk for pk, _ in photos], count)
        database.execute("COMMIT")
        database.execute("PRAGMA journal_mode = WAL")


def _copy_rows(database, table, key):
    if names := [row[1] for row in database.execute(f"PRAGMA table_info({table})")]:
        database.execute(f"CREATE TEMP TABLE old_{table} AS SELECT * FROM {table}")
        database.execute(f"CREATE INDEX temp.by_{table} ON old_{table} ({key})")
        values = ", ".join(_OWN_VALUES.get(name, f"old.{name}") for name in names)
        database.execute(
            f"INSERT INTO {table} SELECT {values} "
            f"FROM copies AS new CROSS JOIN old_{table} AS old ON old.{key} = new.old_pk"
        )


def _copy_embeddings(database, photo_pks, count):
    query = "SELECT vector, collection_pk, model, levels FROM embeddings WHERE item_pk = ?"
    rows = [database.execute(query, [pk]).fetchone() for pk in photo_pks]
    real = np.array([np.frombuffer(row[0], "<f2") for row in rows], np.float32)
    random = np.random.default_rng(0)
    noise = random.standard_normal((_BATCH, real.shape[1]), np.float32)
    noise *= _NOISE / real.shape[1] ** 0.5
    for start in range(PHOTOS, count, _BATCH):
        places = np.arange(start, min(start + _BATCH, count))
        signs = random.choice(np.float32([-1, 1]), real.shape[1])
        vectors = real[places % PHOTOS] + noise[: len(places)] * signs
        vectors /= np.sqrt(np.einsum("nd,nd->n", vectors, vectors))[:, None]
        database.executemany(
            "INSERT INTO embeddings (item_pk, vector, collection_pk, model, levels) "
            "VALUES (?, ?, ?, ?, ?)",
            (
                (at + 1, vector.tobytes(), *rows[at % PHOTOS][1:])
                for at, vector in zip(places.tolist(), vectors.astype("<f2"), strict=True)
            ),
        )
