"""`words` against NumPy and `visual` against faiss, on one thread, and whole requests.

    python benchmarks/search.py DATA/corel5k --images 1000000 --keep DIR

faiss is in the dependency group `bench`. benchmarks/search_data.py says how the images are made.
`--keep` keeps the installation, which can then be served. The real photos' embeddings are shared
with `tagbridge evaluate`. A million images take 10 GB of disk, and faiss takes 3 GB of memory.

Tagbridge is timed from a request to the ids of its first ten results, which includes the check
for new writes, parsing, the cut-off and the SQL. The peers get arrays and give row numbers.
No time includes embedding the query, or finding its words' distances to the vocabulary.

faiss compares whole vectors only, so `visual` meets it with the cells left unread. The same
searches are then timed with cells, as they are served.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import faiss
import numpy as np
import psutil
from fastapi.testclient import TestClient
from search_data import Blends, fill, image_id
from threadpoolctl import threadpool_limits

from tagbridge.api import create_app
from tagbridge.db import items
from tagbridge.db.features import Embedding
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.search.index.baselines import baselines_of
from tagbridge.search.query.constants import constants_of
from tagbridge.search.query.model import Example
from tagbridge.search.scoring import embedding_match, features
from tagbridge.services.library import collections
from tagbridge.services.runtime import indexes
from tagbridge.services.search import query_texts
from tagbridge.services.search.answer import SearchRequest, ranked_ids
from tagbridge.settings import Settings

TOP = 10


def timed(clock, work, cases):
    """The results, and the milliseconds that each took."""
    work(cases[0])
    results, times = [], []
    for case in cases:
        start = clock()
        results.append(work(case))
        times.append(1000 * (clock() - start))
    return results, np.array(times)


def compare(name, ours, peers, note):
    mine, theirs = np.median(ours), np.median(peers)
    print(
        f"{name:26} {mine:7.1f} ms, peer {theirs:7.1f} ms: {theirs / mine:5.1f}x "
        f"(by means {peers.mean() / ours.mean():.1f}x); {note}",
        flush=True,
    )


class NumpyWords:
    """Equation 12 over all images at once, with the words' distances computed beforehand."""

    def __init__(self, expansion, blends, count):
        # The index leaves out the machine tags that the guard for people hides.
        columns = {word.key: number for number, word in enumerate(expansion.words)}
        self.words, self.columns, self.expansion = list(columns), list(columns.values()), expansion
        numbers = {word: number for number, word in enumerate(self.words)}
        keys = ({expansion.thesaurus.key(tag) for tag in entry.tags} for entry in blends.entries)
        real = [{numbers[key] for key in some if key in numbers} for some in keys]
        bags = [real[a] | real[b] for pairs, _ in blends.batches(count) for a, b in pairs.tolist()]
        self.lengths = np.array([len(bag) for bag in bags])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.entries = np.fromiter((word for bag in bags for word in bag), np.intp)

    def edges(self, query):
        return self.expansion.edges(list(map(self.expansion.query_word, query)))[:, self.columns]

    def search(self, edges, among=None):
        m, n = len(edges), self.lengths
        every = edges.take(self.entries, axis=1)
        forth = np.minimum.reduceat(every, self.starts, axis=1).sum(axis=0, dtype=np.int32)
        back = np.add.reduceat(every.min(axis=0), self.starts, dtype=np.int32)
        distances = (forth * n + back * m) / (2 * m * n)
        if among is not None:
            distances[~among] = np.inf
        close = np.flatnonzero(distances <= np.partition(distances, TOP)[TOP])
        best = close[np.argsort(distances[close], kind="stable")[:TOP]]
        return [image_id(row) for row in best if np.isfinite(distances[row])]

    def matching(self, expansion, query):
        """The images that the cut-off keeps. Working this out is left out of the peer's time."""
        words = map(expansion.query_word, query)
        keys = {
            expansion.words[number].key
            for word in words
            for number in expansion.matching(word).numbers
        }
        return np.logical_or.reduceat(np.isin(self.words, list(keys))[self.entries], self.starts)


def words(clock, ask, peer, expansion, pairs):
    tables = [peer.edges(pair) for pair in pairs]
    for cutoff in ("auto", "off"):
        requests = [
            SearchRequest(q=", ".join(pair), ranker="words", cutoff=cutoff, limit=TOP)
            for pair in pairs
        ]
        kept = [peer.matching(expansion, pair) if cutoff == "auto" else None for pair in pairs]
        found, ours = timed(clock, ask, requests)
        cases = list(zip(tables, kept, strict=True))
        expected, theirs = timed(clock, lambda case: peer.search(*case), cases)
        same = sum(a == b for a, b in zip(found, expected, strict=True))
        compare(f"words, cutoff={cutoff}", ours, theirs, f"{same} of {len(pairs)} identical")


def recall(found, expected):
    return np.mean([len(set(a) & set(b)) / TOP for a, b in zip(found, expected, strict=True)])


def flat_search(index, vector):
    return [image_id(row) for row in index.search(vector[None], TOP)[1][0]]


def without_and_with_cells(clock, work, cases):
    """The results and times without cells, and a note on the times with them."""
    notes = []
    # At first the cells may have to come from disk.
    for run in ("at first", "repeated"):
        with mock.patch.object(embedding_match, "read_cells", lambda *_: (None, None)):
            found, plain = timed(clock, work, cases)
        served = np.median(timed(clock, work, cases)[1])
        notes.append(f"{run} {served:.1f} ms, {served / np.median(plain):.2f} times as long")
    return found, plain, f"with cells {'; '.join(notes)}"


def visual(clock, ask, context, collection, blends, count, queries):
    embedder = context.models.embedder.get(None)
    field = context.models.field(embedder)
    index, expansion = indexes.current(context, collection, embedder)
    flat = faiss.IndexFlatIP(embedder.dimension)
    for _, vectors in blends.batches(count):
        flat.add(vectors)
    pictures = blends.held_out[: len(queries)]
    closest = flat.search(flat.reconstruct_n(0, 50), 2)[0][:, 1]
    real = (pictures @ blends.real.T).max(axis=1)
    print(
        f"nearest other image's cosine: made {np.median(closest):.2f}, real {np.median(real):.2f}"
    )

    examples = [
        Example(embedding=Embedding(index.model, vector, baselines_of(vector, field), cells))
        for vector, cells in zip(pictures, blends.held_out_cells, strict=False)
    ]
    request = SearchRequest(ranker="visual", limit=TOP)
    found, ours, cells = without_and_with_cells(clock, partial(ask, request), examples)
    expected, theirs = timed(clock, partial(flat_search, flat), pictures)
    compare("visual, image queries", ours, theirs, f"recall {recall(found, expected):.3f}; {cells}")

    described = query_texts.embed(context, embedder, expansion, queries)
    texts = np.array([described[word].vector for word in queries])
    _, theirs = timed(clock, partial(flat_search, flat), texts)
    # A text's score also weighs the image's own baselines, so that is the order to recall.
    stored = faiss.rev_swig_ptr(flat.get_xb(), count * flat.d).reshape(count, flat.d)
    estimate, baselines = constants_of(embedder.record).by_text.estimate, index.baselines.values
    fits = (
        estimate(features.text_and_whole(stored @ text.vector, baselines, text))
        for text in map(described.get, queries)
    )
    expected = [[image_id(row) for row in np.argpartition(-fit, TOP)[:TOP]] for fit in fits]
    for cutoff in ("off", "auto"):
        requests = [SearchRequest(q=q, ranker="visual", cutoff=cutoff, limit=TOP) for q in queries]
        for one in requests:
            ask(one)
        found, ours, cells = without_and_with_cells(clock, ask, requests)
        answered = [pair for pair in zip(found, expected, strict=True) if pair[0]]
        note = f"recall {recall(*zip(*answered, strict=True)):.3f} on {len(answered)} answered"
        compare(f"visual, text, cutoff={cutoff}", ours, theirs, f"{note}; {cells}")
    return {"image": pictures, "text": texts}


def hnsw(clock, blends, count, queries):
    flat = faiss.IndexFlatIP(len(blends.mean))
    graph = faiss.IndexHNSWFlat(flat.d, 32, faiss.METRIC_INNER_PRODUCT)
    building = 0
    for _, vectors in blends.batches(count):
        flat.add(vectors)
        start = clock()
        graph.add(vectors)
        building += clock() - start
    size = faiss.serialize_index(graph).nbytes / count
    print(
        f"faiss HNSW32 on {count:,} images: built in {building:.0f} s, {size:,.0f} bytes an image"
    )
    for kind, vectors in queries.items():
        expected = [flat_search(flat, vector) for vector in vectors]
        for graph.hnsw.efSearch in (64, 512):
            found, times = timed(clock, partial(flat_search, graph), vectors)
            print(
                f"  {kind} queries, efSearch {graph.hnsw.efSearch}: {np.median(times):.1f} ms, "
                f"recall {recall(found, expected):.3f}"
            )


def whole_requests(clock, client, queries, count):
    """Through the HTTP application, with facets, the cut-off and 20 results."""
    while not client.get("/readyz").is_success:
        time.sleep(0.5)
    for name in ("sc-ct", "bhmmm"):  # Else they load in the background while we time.
        client.app.state.context.models.shipped(name)
    path = "/v1/collections/default/search"
    likes = [image_id(number * count // len(queries)) for number in range(len(queries))]
    for ranker in ("words", "visual", "hybrid", "irm"):
        for name, values in (("q", queries), ("like", likes)):
            cases = [{"ranker": ranker, name: value} for value in values]
            _, times = timed(clock, lambda c: client.get(path, params=c).raise_for_status(), cases)
            print(
                f"{ranker:6} {name:4} median {np.median(times):4.0f} ms, most {times.max():4.0f} ms"
            )


def run(arguments, folder):
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    app = create_app(Settings(data_dir=folder, threads=1))
    context, count = app.state.context, arguments.images
    collection = collections.get(context, "default")
    embedder = context.models.embedder.get(None)
    cached = CachingEmbedder.open(context.settings.embedding_model, context.settings.cache_dir)
    blends = Blends(arguments.data, cached, context.models.lexicon)
    with context.database.read() as connection:
        held = items.count(connection, collection.pk, "image")
    if held not in (0, count):
        raise SystemExit(f"{folder} holds {held:,} images. Choose another folder.")
    if not held:
        fill(context, collection, blends, count)

    indexes.compile_kernels()
    context.models.thesaurus(collection)
    before, start = psutil.Process().memory_info().rss, clock()
    _, expansion = indexes.current(context, collection, embedder)
    grown = (psutil.Process().memory_info().rss - before) / count
    print(f"{count:,} images: loaded in {clock() - start:.1f} s, {grown:.0f} bytes an image")

    tags, uses = np.unique([tag for e in blends.entries for tag in e.tags], return_counts=True)
    common, random = tags[uses >= 10], np.random.default_rng(3)
    pairs = [random.choice(common, 2, replace=False).tolist() for _ in range(arguments.queries)]
    queries = [pair[0] for pair in pairs]
    ask = partial(ranked_ids, context, collection)
    words(clock, ask, NumpyWords(expansion, blends, count), expansion, pairs)
    vectors = visual(clock, ask, context, collection, blends, count, queries)
    if arguments.hnsw:
        hnsw(clock, blends, arguments.hnsw, vectors)
    with TestClient(app, "http://localhost") as client:
        whole_requests(clock, client, queries, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the corel5k folder")
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=40, help="at most 100")
    parser.add_argument("--keep", type=Path, help="a folder for the installation")
    parser.add_argument("--hnsw", type=int, metavar="IMAGES", help="also build faiss HNSW")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        run(arguments, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
