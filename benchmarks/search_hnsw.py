"""faiss's HNSW index at a recall of 0.99, and its exact index, for benchmarks/search.py."""

import json
import time
from functools import partial

import faiss
import numpy as np

RECALL = 0.99
_LINKS = 32
_BREADTHS = (64, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192, 16384, 32768)


class Hnsw:
    """Building it takes minutes, so it is kept in `folder` with the CPU time that it took."""

    def __init__(self, blends, count, folder):
        path, note = folder / f"hnsw-{count}.faiss", folder / f"hnsw-{count}.json"
        if not note.exists():
            graph = faiss.IndexHNSWFlat(len(blends.mean), _LINKS, faiss.METRIC_INNER_PRODUCT)
            seconds = 0
            for _, vectors in blends.batches(count):
                start = time.process_time()
                graph.add(vectors)
                seconds += time.process_time() - start
            faiss.write_index(graph, str(path))
            note.write_text(json.dumps(seconds))
        self.graph = faiss.read_index(str(path))
        self.flat = faiss.downcast_index(self.graph.storage)
        self.seconds, self.bytes = json.loads(note.read_text()), path.stat().st_size / count

    def quickest(self, vectors, allowed, top, wanted=RECALL):
        """The search with the least `efSearch` that reaches the recall, that value, and its recall.

        If none does, the one with the largest.
        """
        exact = exact_search(self.flat, allowed, top)
        expected = [set(exact(vector)) for vector in vectors]
        for breadth in _BREADTHS:
            options = faiss.SearchParametersHNSW(efSearch=breadth, sel=_selector(allowed))
            search = partial(_search, self.graph, options, top)
            hits = [len(e & set(search(v))) for v, e in zip(vectors, expected, strict=True)]
            if (recall := np.mean(hits) / top) >= wanted:
                break
        return search, breadth, recall


def exact_index(blends, count):
    flat = faiss.IndexFlatIP(len(blends.mean))
    for _, vectors in blends.batches(count):
        flat.add(vectors)
    return flat


def exact_search(flat, allowed, top):
    """A function from a vector to the closest rows. `allowed` is a mask, or None for all."""
    return partial(_search, flat, faiss.SearchParameters(sel=_selector(allowed)), top)


def _selector(allowed):
    if allowed is None:
        return None
    return faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little"))


def _search(index, options, top, vector):
    return index.search(vector[None], top, params=options)[1][0].tolist()
