"""`words` against NumPy and `visual` against faiss, on one thread, and whole requests.

    python benchmarks/search.py DATA/corel5k --images 1000000 --hnsw --keep DIR

faiss is in the dependency group `bench`. benchmarks/search_data.py says how the images are made.
`--keep` keeps the installation, which can then be served. The real photos' embeddings are shared
with `tagbridge evaluate`. A million images take 15 GB of disk, and faiss takes 4 GB of memory.

Tagbridge is timed from a request to the ids of its first ten results, which includes the check
for new writes, parsing, the cut-off and the SQL. The peers get arrays and give row numbers.
No time includes embedding the query, or finding its words' distances to the vocabulary.

faiss compares whole vectors only, so `visual` meets it with the cells left unread. The same
searches are then timed with cells, as they are served.
"""

import argparse
import shutil
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from unittest import mock

import faiss
import numpy as np
import psutil
from fastapi.testclient import TestClient
from search_data import SHELVES, Blends, fill, image_id
from search_hnsw import RECALL, Hnsw, exact_index, exact_search
from threadpoolctl import threadpool_limits

from tagbridge.api import create_app
from tagbridge.db import items
from tagbridge.db.features import Embedding
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.search.index import saved
from tagbridge.search.index.baselines import baselines_of
from tagbridge.search.query.constants import constants_of
from tagbridge.search.query.model import Example
from tagbridge.search.scoring import embedding_match, features
from tagbridge.services.library import collections
from tagbridge.services.runtime import indexes
from tagbridge.services.search import query_texts
from tagbridge.services.search.answer import SearchRequest, ranked_ids
from tagbridge.settings import Settings
from tagbridge_models.memory import return_freed_memory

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


def recall(found, expected, top=TOP):
    return np.mean([len(set(a) & set(b)) / top for a, b in zip(found, expected, strict=True)])


def best_of(scores, allowed):
    scores = scores if allowed is None else np.where(allowed, scores, -np.inf)
    return [image_id(row) for row in np.argpartition(-scores, TOP)[:TOP]]


class Looks:
    """Searches by look, each with the vector that faiss gets, and every image's exact score."""

    def __init__(self, context, collection, blends, flat, words):
        embedder = context.models.embedder.get(None)
        self.index, expansion = indexes.current(context, collection, embedder)
        stored = faiss.rev_swig_ptr(flat.get_xb(), flat.ntotal * flat.d).reshape(-1, flat.d)
        pictures, field = blends.held_out[: len(words)], context.models.field(embedder)
        self.examples = [
            Example(embedding=Embedding(self.index.model, one, baselines_of(one, field), cells))
            for one, cells in zip(pictures, blends.held_out_cells, strict=False)
        ]
        texts = list(map(query_texts.embed(context, embedder, expansion, words).get, words))
        self.words = words
        self.vectors = {"example": pictures, "text": np.array([text.vector for text in texts])}
        # A text's score also weighs the image's own baselines, so that is the order to recall.
        estimate, levels = constants_of(embedder.record).by_text.estimate, self.index.baselines
        by_text = zip(self.vectors["text"] @ stored.T, texts, strict=True)
        self.scores = {
            "example": pictures @ stored.T,
            "text": [estimate(features.text_and_whole(c, levels.values, t)) for c, t in by_text],
        }
        made = flat.search(stored[:50], 2)[0][:, 1]
        real = (pictures @ blends.real.T).max(axis=1)
        print(f"nearest other's cosine: made {np.median(made):.2f}, real {np.median(real):.2f}")

    def cases(self, kind, **options):
        request = partial(SearchRequest, ranker="visual", limit=TOP, **options)
        if kind == "example":
            return [(request(), example) for example in self.examples]
        return [(request(q=word), None) for word in self.words]


def visual(clock, ask, looks, flat, hnsw):
    """With `cutoff=off`. A word that judges people still finds nothing, and so has no recall."""
    shelf = np.arange(flat.ntotal) % SHELVES == 0
    for kind, (allowed, filters) in product(looks.vectors, ((None, []), (shelf, ["shelf=s0"]))):
        name, vectors = f"by {kind}{', 1%' if filters else ''}", looks.vectors[kind]
        cases = looks.cases(kind, cutoff="off", filter=filters)
        with_cutoff = looks.cases(kind, filter=filters)
        served = [np.median(timed(clock, lambda c: ask(*c), with_cutoff)[1]) for _ in range(2)]
        peers = {"exact": (exact_search(flat, allowed, TOP), "")}
        if hnsw:
            search, breadth, reached = hnsw.quickest(vectors, allowed, TOP)
            peers["HNSW"] = search, f", HNSW's {reached:.3f} at efSearch {breadth}"
        with mock.patch.object(embedding_match, "read_cells", lambda *_: (None, None)):
            found, ours = timed(clock, lambda case: ask(*case), cases)
            cut = np.median(timed(clock, lambda case: ask(*case), with_cutoff)[1])
        expected = [best_of(scores, allowed) for scores in looks.scores[kind]]
        answered = [pair for pair in zip(found, expected, strict=True) if pair[0]]
        own_note = f"recall {recall(*zip(*answered, strict=True)):.3f} on {len(answered)}"
        for peer, (search, note) in peers.items():
            theirs = timed(clock, search, vectors)[1]
            compare(f"{name}: {peer}", ours, theirs, own_note + note)
        print(f"  with the cut-off {cut:.1f} ms; and with cells {served[1]:.1f} ms")


def neighbours_alone(clock, context, looks, hnsw):
    """What HNSW does and no more: the ten nearest, by the shortest list that finds them."""
    index, vectors = looks.index, looks.vectors["example"]
    expected, allowed = [best_of(scores, None) for scores in looks.scores["example"]], index.images
    with context.database.read() as connection:

        def nearest(size, vector):
            found = context.indexes.vectors.nearest(connection, index, vector, allowed, size)
            return [image_id(row) for row in found.rows[np.argsort(-found.similarities)[:TOP]]]

        for size in (100, 200, 400, 800, 1_600, 3_200, 6_400):
            found, ours = timed(clock, partial(nearest, size), vectors)
            if (reached := recall(found, expected)) >= RECALL:
                break
    theirs = timed(clock, hnsw.quickest(vectors, None, TOP)[0], vectors)[1]
    compare("ten neighbours alone: HNSW", ours, theirs, f"recall {reached:.3f} of {size:,} listed")


def as_many_as_scored(clock, context, looks, hnsw):
    """What HNSW would have to do in a search's place: list all the neighbours that it scores."""
    index, vectors, depth = looks.index, looks.vectors["example"], embedding_match.DEPTH
    expected = [np.argpartition(-scores, depth)[:depth] for scores in looks.scores["example"]]
    with context.database.read() as connection:

        def nearest(vector):
            found = context.indexes.vectors.nearest(connection, index, vector, index.images, depth)
            return found.rows[np.argpartition(-found.similarities, depth - 1)[:depth]]

        found, ours = timed(clock, nearest, vectors)
    reached = recall(found, expected, depth)
    search, breadth, its = hnsw.quickest(vectors, None, depth, reached)
    note = f"recall {reached:.3f}, HNSW's {its:.3f} at efSearch {breadth}"
    compare(f"{depth:,} neighbours: HNSW", ours, timed(clock, search, vectors)[1], note)


def whole_requests(clock, client, queries, count):
    """Through the HTTP application, with facets, the cut-off and 20 results."""
    while not client.get("/readyz").is_success:
        time.sleep(0.5)
    client.app.state.context.indexes.save()  # Else it is written in the background while we time.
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
    shutil.rmtree(folder / saved.FOLDER, ignore_errors=True)
    before, start = psutil.Process().memory_info().rss, clock()
    _, expansion = indexes.current(context, collection, embedder)
    return_freed_memory()
    grown = (psutil.Process().memory_info().rss - before) / count
    print(f"{count:,} images: read in {clock() - start:.1f} s, {grown:.0f} bytes an image")

    tags, uses = np.unique([tag for e in blends.entries for tag in e.tags], return_counts=True)
    common, random = tags[uses >= 10], np.random.default_rng(3)
    pairs = [random.choice(common, 2, replace=False).tolist() for _ in range(arguments.queries)]
    queries = [pair[0] for pair in pairs]
    ask = partial(ranked_ids, context, collection)
    words(clock, ask, NumpyWords(expansion, blends, count), expansion, pairs)
    hnsw = Hnsw(blends, count, folder) if arguments.hnsw else None
    flat = hnsw.flat if hnsw else exact_index(blends, count)
    looks = Looks(context, collection, blends, flat, queries)
    visual(clock, ask, looks, flat, hnsw)
    if hnsw:
        neighbours_alone(clock, context, looks, hnsw)
        if count > embedding_match.DEPTH:
            as_many_as_scored(clock, context, looks, hnsw)
        print(f"HNSW: built in {hnsw.seconds:.0f} s, {hnsw.bytes:,.0f} bytes an image")
    with TestClient(app, "http://localhost") as client:
        whole_requests(clock, client, queries, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the corel5k folder")
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=40, help="at most 100")
    parser.add_argument("--keep", type=Path, help="a folder for the installation")
    parser.add_argument("--hnsw", action="store_true", help="also build faiss HNSW")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        run(arguments, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
