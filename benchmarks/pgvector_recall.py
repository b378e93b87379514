"""Recall at 10 of vector search on PostgreSQL, against exact search in NumPy.

.ci/with-servers uv run python benchmarks/pgvector_recall.py DATA/corel5k --vectors corel5k.npz
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from databases import installation
from recall import MODEL, fill, measure
from tagbridge.db.database import Database
from tagbridge.db.neighbours import Graph
from tagbridge.formats.images import decode
from tagbridge.search.index.pgvector import PgvectorSearch
from tagbridge.settings import Settings
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.taggers import siglip

QUERIES = 40


def image_vectors(embedder, folder, kept):
    if not kept.exists():
        paths = sorted(folder.rglob("*.jpg"))
        np.savez(kept, vectors=[embedder.embed_images([decode(p).pixels])[0] for p in paths])
    return np.load(kept)["vectors"].astype(np.float32)


def padded(vectors, rows, rng):
    """Made-up images beside the real ones: each is a real one, moved by what sets two apart."""
    a, b, c = vectors[rng.integers(len(vectors), size=(3, max(rows - len(vectors), 0)))]
    mixed = a + 0.5 * (b - c)
    return np.concatenate([vectors, mixed / np.linalg.norm(mixed, axis=1, keepdims=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JPEG images")
    parser.add_argument("--vectors", type=Path, required=True, help="keeps their embeddings")
    parser.add_argument("--rows", type=int, default=0, help="add made-up vectors up to this many")
    parser.add_argument("--exact-rows", type=int, default=20_000, help="lower it to force HNSW")
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    embedder = Embedder.open(DEFAULT_MODEL, Settings().cache_dir)
    real = rng.permutation(image_vectors(embedder, options.folder, options.vectors))
    words = siglip.ZeroShot.for_model(embedder).field
    queries = {"images": real[:QUERIES], "words": rng.permutation(words)[:QUERIES]}
    vectors = padded(real[QUERIES:], options.rows, rng)
    with (
        tempfile.TemporaryDirectory() as folder,
        installation("postgresql", Path(folder)) as settings,
        closing(Database(settings)) as database,
    ):
        database.migrate()
        index = fill(database, "images", vectors)
        Graph(MODEL, vectors.shape[1]).build(database.engine)
        search = PgvectorSearch(database, options.exact_rows)
        print(f"{len(vectors):,} vectors\nallowed  queries  recall@10  answered by HNSW")
        for share in (1, 0.5, 0.01):
            allowed = rng.random(len(vectors)) < share
            for name, asked in queries.items():
                recall, by_graph = measure(database, search, index, vectors, asked, allowed)
                print(f"{share:7.0%}  {name:7}  {recall:9.3f}  {by_graph:16.0%}")


if __name__ == "__main__":
    main()
