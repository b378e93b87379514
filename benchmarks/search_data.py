"""A large collection made from corel5k, for benchmarks/search.py.

Each image is a blend of two real ones. Its vector is the real mean, plus each source's offset from
that mean at a random weight, plus Gaussian noise with the real covariance; the noise carries a
third of the variance, so that no image is a near-copy of another. Its machine tags are both
sources' keywords. Its cells are the first source's, and so are its regions, with noise. It has no
stored picture. Its one metadata field puts it on one of 100 shelves.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sqlalchemy import insert

from tagbridge.db import collections, field_values
from tagbridge.db import tables as t
from tagbridge.db.types import now
from tagbridge.evaluation.labels import read_labels
from tagbridge.formats.images import decode
from tagbridge.search.index.baselines import baselines_of
from tagbridge_models.vision import regions

HELD_OUT = 100
BATCH = 5_000
SHELVES = 100


class Blends:
    """`held_out` are real vectors that no blend is made from. Every call gives the same blends."""

    def __init__(self, folder, embedder, lexicon):
        entries = read_labels(folder, lexicon)
        entries = [entries[at] for at in np.random.default_rng(0).permutation(len(entries))]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            embedded = pool.map(lambda e: embedder.embed_picture(decode(e.path).pixels), entries)
            vectors, cells = zip(*embedded, strict=True)
        self.held_out, self.real = np.split(np.array(vectors), [HELD_OUT])
        self.held_out_cells, self.cells = cells[:HELD_OUT], cells[HELD_OUT:]
        self.entries = entries[HELD_OUT:]
        self.mean = self.real.mean(axis=0)
        _, sizes, axes = np.linalg.svd(self.real - self.mean, full_matrices=False)
        self.spread = sizes[:, None] * axes / np.float32(np.sqrt(len(self.real)))

    def batches(self, count):
        """The sources (n, 2) and the vectors (n, d) of `count` images."""
        for start in range(0, count, BATCH):
            size = min(BATCH, count - start)
            random = np.random.default_rng([1, start])
            sources = random.integers(0, len(self.real), (size, 2))
            angles = random.uniform(0, np.pi / 4, (size, 1)).astype(np.float32)
            first, second = (self.real[column] - self.mean for column in sources.T)
            noise = random.standard_normal((size, len(self.spread)), np.float32) @ self.spread
            blend = np.cos(angles) * first + np.sin(angles) * second
            vectors = self.mean + (2 / 3) ** 0.5 * blend + (1 / 3) ** 0.5 * noise
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            yield sources, vectors.astype(np.float16).astype(np.float32)

    def tags(self, pair):
        return list(dict.fromkeys(tag for source in pair for tag in self.entries[source].tags))


def image_id(number):
    return f"{number:08d}.jpg"


def _metadata(number):
    return {"shelf": f"s{number % SHELVES}"}


def fill(context, collection, blends, count):
    """Write the images straight into an empty installation's tables."""
    embedder = context.models.embedder.get(None)
    field, key = context.models.field(embedder), context.models.thesaurus(collection).key
    keys = {tag: key(tag) for entry in blends.entries for tag in entry.tags}
    described = np.array([regions.describe(decode(entry.path).pixels) for entry in blends.entries])
    random, done = np.random.default_rng(2), 0
    for sources, vectors in blends.batches(count):
        pks = range(done + 1, done + 1 + len(vectors))
        features = described[sources[:, 0]]
        features[..., 1:] += random.normal(0, 2, features[..., 1:].shape)
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            item = {"collection_pk": locked.pk, "kind": "image", "status": "ready"}
            item |= {"generation": locked.generation, "revision": locked.revision}
            item |= {"created_at": now(), "updated_at": now(), "width": 192, "height": 128}
            embedding = {"collection_pk": locked.pk, "model": embedder.identity}
            tag_row = {"confidence": 0.5, "model": "benchmark", "position": 0}
            rows = {
                t.items: [
                    item | {"pk": pk, "id": image_id(pk - 1), "metadata": _metadata(pk - 1)}
                    for pk in pks
                ],
                t.field_values: [
                    row for pk in pks for row in field_values.rows(locked.pk, pk, _metadata(pk - 1))
                ],
                t.embeddings: [
                    embedding | {"item_pk": pk, "vector": vector, "levels": baselines}
                    for pk, vector, baselines in zip(
                        pks, vectors, baselines_of(vectors, field), strict=True
                    )
                ],
                t.cells: [
                    {"item_pk": pk, "model": embedder.identity, "data": blends.cells[source].data}
                    for pk, source in zip(pks, sources[:, 0], strict=True)
                ],
                t.regions: [
                    {"item_pk": pk, "features": one} for pk, one in zip(pks, features, strict=True)
                ],
                t.machine_tags: [
                    tag_row | {"item_pk": pk, "key": word, "tag": tag}
                    for pk, pair in zip(pks, sources, strict=True)
                    for word, tag in {keys[tag]: tag for tag in blends.tags(pair)}.items()
                ],
            }
            for table, values in rows.items():
                connection.execute(insert(table), values)
        done += len(vectors)
