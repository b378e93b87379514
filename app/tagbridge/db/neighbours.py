"""Nearest vectors on PostgreSQL: exactly, or from one HNSW graph for each embedding model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, text

from tagbridge.db.bulk.keys import Keys
from tagbridge.db.postgresql import INDEXING_LOCK
from tagbridge_models.arrays import Floats

MOST_VISITED = 20_000
"""An HNSW search stops after visiting about this many vectors."""

_WIDEST_BEAM = 1_000


@dataclass(frozen=True)
class Graph:
    """One model's HNSW index. It is partial, since the column holds vectors of all models."""

    model: str
    dimension: int

    @property
    def name(self) -> str:
        return f"hnsw_embeddings_{hashlib.sha256(self.model.encode()).hexdigest()[:16]}"

    @property
    def vector(self) -> str:
        return f"(vector::halfvec({self.dimension:d}))"

    @property
    def condition(self) -> str:
        """The model as a literal, since the planner cannot match a parameter to a partial index."""
        quoted = self.model.replace("'", "''").replace(":", r"\:")
        return f"model = '{quoted}'"

    def is_built(self, connection: Connection) -> bool:
        query = text("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(:name)")
        return bool(connection.scalar(query, {"name": self.name}))

    def build(self, engine: Engine) -> None:
        """Builds the index without blocking writes. Does nothing if another process is building."""
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            # Closed afterwards instead of pooled, which frees the lock.
            connection.detach()
            is_ours = connection.scalar(text(f"SELECT pg_try_advisory_lock({INDEXING_LOCK})"))
            if is_ours and not self.is_built(connection):
                # An interrupted build leaves an index that is not valid.
                connection.execute(text(f"DROP INDEX CONCURRENTLY IF EXISTS {self.name}"))
                connection.execute(
                    text(
                        f"CREATE INDEX CONCURRENTLY {self.name} ON embeddings "
                        f"USING hnsw ({self.vector} halfvec_ip_ops) WHERE {self.condition}"
                    )
                )

    def nearest(
        self, connection: Connection, collection_pk: int, query: Floats, count: int
    ) -> tuple[Keys, Floats]:
        """Up to `count` of the collection's items that are close, and their inner products."""
        options = {
            "hnsw.ef_search": min(count, _WIDEST_BEAM),
            # Keeps searching until it has found enough vectors of this collection.
            "hnsw.iterative_scan": "relaxed_order",
            "hnsw.max_scan_tuples": MOST_VISITED,
            "hnsw.scan_mem_multiplier": 8,
            # Forces the planner to use the HNSW index.
            "enable_sort": "off",
        }
        statement = text(
            f"SELECT item_pk, {self.vector} <#> CAST(:query AS halfvec) AS distance "
            f"FROM embeddings WHERE {self.condition} AND collection_pk = :collection "
            "ORDER BY distance LIMIT :count"
        )
        values = {"query": _literal(query), "collection": collection_pk, "count": count}
        with connection.begin_nested() as scope:
            for name, value in options.items():
                connection.execute(text(f"SET LOCAL {name} = {value}"))
            rows = connection.execute(statement, values).all()
            scope.rollback()
        return _products(rows)


def exact(connection: Connection, pks: Keys, model: str, query: Floats) -> tuple[Keys, Floats]:
    """Those of the items that `model` has embedded, and their inner products with the query."""
    statement = text(
        "SELECT item_pk, vector <#> (SELECT CAST(:query AS halfvec)) FROM embeddings "
        "WHERE item_pk = ANY(CAST(:pks AS bigint[])) AND model = :model"
    )
    keys = f"{{{','.join(map(str, pks.tolist()))}}}"
    values = {"query": _literal(query), "pks": keys, "model": model}
    return _products(connection.execute(statement, values).all())


def _literal(vector: Floats) -> str:
    return str(vector.tolist())


def _products(rows: Sequence[Sequence[Any]]) -> tuple[Keys, Floats]:
    """`<#>` gives the negative of the inner product."""
    pks = np.array([row[0] for row in rows], np.int64)
    return pks, -np.array([row[1] for row in rows], np.float32)
