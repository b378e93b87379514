"""pgvector's answers against NumPy's, for a test and for benchmarks/pgvector_recall.py."""

import numpy as np
from sqlalchemy import insert, text

from tagbridge.db import collections, items, tables
from tagbridge.db.neighbours import Graph
from tagbridge.db.types import now
from tagbridge.search.index import snapshot as states
from tagbridge.search.index.baselines import RANKS

MODEL = "it's:a-100%-test"


def fill(database, name, vectors, model=MODEL):
    """A new collection of these vectors, and its index, whose rows are in their order."""
    with database.write() as connection:
        collections.create(connection, name, "siglip")
        locked = collections.lock(connection, collections.find(connection, name).pk)
        image = {"collection_pk": locked.pk, "kind": "image", "status": "ready", "metadata": {}}
        image |= {"generation": items.NEVER_TAGGED, "revision": locked.revision}
        image |= {"created_at": now(), "updated_at": now()}
        added = insert(tables.items).returning(tables.items.c.pk)
        pks = connection.scalars(added, [{**image, "id": str(n)} for n in range(len(vectors))])
        common = {"collection_pk": locked.pk, "model": model, "levels": np.zeros(len(RANKS))}
        pairs = zip(sorted(pks), vectors, strict=True)
        rows = [{**common, "item_pk": pk, "vector": vector} for pk, vector in pairs]
        connection.execute(insert(tables.embeddings), rows)
    with database.read() as connection:
        empty = states.empty(
            locked.pk, states.EmbeddingSpace(model, vectors.shape[1]), with_codes=False
        )
        return states.advance(connection, empty, locked)


def measure(database, search, index, vectors, queries, allowed):
    """Recall at 10, and the share of queries that the HNSW index answered by itself."""
    scans = text("SELECT coalesce(pg_stat_get_xact_numscans(to_regclass(:name)), 0)")
    name = {"name": Graph(index.model, vectors.shape[1]).name}
    hits = by_graph = 0
    for query in queries:
        with database.read() as connection:
            before = connection.scalar(scans, name)
            found = search.nearest(connection, index, query, allowed, 20_000)
            walked = connection.scalar(scans, name) > before
        assert allowed[found.rows].all()
        truth = np.where(allowed, vectors @ query, -np.inf)
        np.testing.assert_allclose(found.similarities, truth[found.rows], atol=1e-3)
        best = found.rows[np.argsort(-found.similarities)[:10]]
        hits += len(set(best) & set(np.argsort(-truth)[:10]))
        by_graph += walked and len(found.rows) < allowed.sum()
    return hits / (10 * len(queries)), by_graph / len(queries)
