"""Vector search inside PostgreSQL, so that a replica holds no vectors."""

import logging
import math
import threading
import time

import numpy as np
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from tagbridge.db import neighbours
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.database import Database
from tagbridge.db.neighbours import Graph
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.nearest import BY_COSINE, Neighbours
from tagbridge.search.index.snapshot import EMBEDDED, Index
from tagbridge_models.arrays import Floats

log = logging.getLogger(__name__)

_RETRY_SECONDS = 600


class PgvectorSearch:
    """Scores up to `exact_rows` allowed rows one by one. Of more, HNSW finds about `wanted`."""

    needs_codes = False

    def __init__(self, database: Database, exact_rows: int = 20_000, wanted: int = 1_000) -> None:
        self._database = database
        self._exact_rows = exact_rows
        self._wanted = wanted
        self._build_after = 0.0

    def nearest(
        self,
        connection: Connection,
        index: Index,
        query: Floats,
        allowed: Mask,
        k: int,
        weights: Floats = BY_COSINE,
    ) -> Neighbours:
        graph, count = Graph(index.model, len(query)), np.count_nonzero(allowed)
        if count > self._exact_rows and self._is_ready(connection, graph):
            share = count / index.count(EMBEDDED)
            asked = min(math.ceil(self._wanted / share), neighbours.MOST_VISITED)
            met = graph.nearest(connection, index.collection_pk, query, asked)
            found = _among(index, allowed, *met)
            # Fewer means that a filter excludes most near neighbours, so score exactly instead.
            if len(found.rows) >= self._wanted // 2:
                return found
        scored = neighbours.exact(connection, index.pks[allowed], index.model, query)
        return _among(index, allowed, *scored)

    def similarities(
        self, connection: Connection, index: Index, query: Floats, rows: Rows
    ) -> Floats:
        return neighbours.exact(connection, index.pks[rows], index.model, query)[1]

    def _is_ready(self, connection: Connection, graph: Graph) -> bool:
        """The first search that could use a graph starts its building, and does without."""
        if graph.is_built(connection):
            return True
        if time.monotonic() >= self._build_after:
            self._build_after = time.monotonic() + _RETRY_SECONDS
            threading.Thread(target=self._build, args=[graph], name="hnsw", daemon=True).start()
        return False

    def _build(self, graph: Graph) -> None:
        log.info("Building the vector index %s. Searches are exact meanwhile.", graph.name)
        try:
            graph.build(self._database.engine)
        except SQLAlchemyError as error:
            log.warning("The vector index cannot be built, so searches stay exact: %s", error)


def _among(index: Index, allowed: Mask, pks: Keys, similarities: Floats) -> Neighbours:
    rows = index.rows_of(pks)
    kept = (rows >= 0) & allowed[rows]
    return Neighbours(rows[kept], similarities[kept])
