"""Text search, filters and facets in a large catalogue, beside Meilisearch.

    python benchmarks/catalogue_search.py load FOLDER DATA/met --pictures 100000 --vectors
    python benchmarks/catalogue_search.py time FOLDER

`load` makes the records (catalogue_search_records.py) and keeps both engines' data in FOLDER. It
goes on where it was cut off. With `--vectors`, each picture also gets a vector that is blended from
the Met's paintings (search_data.py) and has nothing to do with its record. Give `--database-url` to
both steps to use an empty PostgreSQL database. `meilisearch` must be on the path.

`time` starts both servers, and sends each query to one after the other over HTTP, for 20 results.
Tagbridge is asked as a visitor of an open collection would ask it. The ranker `words` does the work
that Meilisearch does. `hybrid`, the default, also embeds the query and compares it with the
pictures. Meilisearch is asked twice: for its bare hits, and then for equal work, which is also the
exact total, the counts of the tags, scores and the matches' positions.
"""

import argparse
import ctypes
import json
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import catalogue_search_meilisearch as meilisearch
import catalogue_search_records as records
import catalogue_search_tagbridge as tagbridge
import httpx2
import numpy as np
import psutil

PEER = "Meilisearch"
WARM_UP = 3
SHOWN = 5
FIRST_USES = (
    "search?ranker=words&q=river",
    "search?filter=Department=Asian Art",
    f"search?filter={records.DATE}>=1850",
    f"search?filter={records.NUMBER}=17.190.5",
    "fields",
)


@dataclass
class Engine:
    client: httpx2.Client
    request: Callable
    first_hit: Callable
    clock: Callable
    times: dict = field(default_factory=lambda: defaultdict(list))
    hits: dict = field(default_factory=lambda: defaultdict(list))

    def ask(self, kind, query):
        request = self.request(self.client, query)
        start = self.clock()
        reply = self.client.send(request)
        self.times[kind].append(1000 * (self.clock() - start))
        self.hits[kind].append(self.first_hit(reply.raise_for_status().json()).get(query.key))


def cpu_clock(pid):
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise SystemExit("This system cannot tell another process's CPU time.")
    return partial(time.clock_gettime, clock.value)


def installation(arguments):
    """The folder of Tagbridge's data, and the file that says how it was loaded."""
    name = "postgresql" if arguments.database_url else "sqlite"
    return arguments.folder / name, arguments.folder / f"{name}.loaded"


def load(arguments):
    folder, wanted = arguments.folder, {"pictures": arguments.pictures, "seed": arguments.seed}
    folder.mkdir(parents=True, exist_ok=True)
    lines, about = folder / "records.jsonl", folder / "records.json"
    if not about.exists():
        catalogue = records.Catalogue(arguments.data / "catalogue.csv", arguments.seed)
        distinct = records.write(lines, catalogue.records(arguments.pictures))
        about.write_text(json.dumps(wanted | distinct))
    if not wanted.items() <= json.loads(about.read_text()).items():
        raise SystemExit(f"{folder} holds other records. Choose another folder.")
    data, loaded = installation(arguments)
    chosen = tagbridge.options(data, arguments.database_url, arguments.vectors)
    pictures = arguments.data if arguments.vectors else None
    with ThreadPoolExecutor() as beside:
        peer = beside.submit(load_peer, folder, lines)
        tagbridge.load(chosen, records.read(lines), arguments.pictures, pictures)
        loaded.write_text(json.dumps({"vectors": arguments.vectors}))
        peer.result()


def load_peer(folder, lines):
    if not (loaded := folder / "meilisearch.loaded").exists():
        with meilisearch.serving(folder / "meilisearch") as client:
            meilisearch.load(client, records.read(lines))
        loaded.touch()


def measure(arguments):
    folder, (data, loaded) = arguments.folder, installation(arguments)
    if not loaded.exists():
        raise SystemExit(f"{data} is not loaded yet.")
    about = json.loads((folder / "records.json").read_text()) | json.loads(loaded.read_text())
    seed, count = arguments.seed, WARM_UP + arguments.queries
    queries = records.queries(folder / "records.jsonl", about["pictures"], count, seed)
    rankers = arguments.ranker or ["words", "hybrid"][: 1 + about["vectors"]]
    print(f"{about} on {data.name}; {arguments.queries} queries of each kind from seed {seed}")
    chosen = tagbridge.options(data, arguments.database_url, about["vectors"])
    start = time.perf_counter()
    with (
        tagbridge.serving(chosen, arguments.as_owner) as ours,
        meilisearch.serving(folder / "meilisearch") as theirs,
    ):
        version = theirs.get("/version").json()["pkgVersion"]
        print(f"Both ready after {time.perf_counter() - start:.0f} s. {PEER} {version}.")
        clocks = [
            cpu_clock(c.pid) if arguments.cpu_time else time.perf_counter for c in (ours, theirs)
        ]
        while psutil.Process(ours.pid).cpu_percent(interval=1) > 1:
            pass  # Once it is ready, the server goes on to load the other taggers.
        first_uses(ours, clocks[0])
        for ranker in rankers:
            engines = [
                Engine(
                    theirs,
                    partial(meilisearch.request, bare=True),
                    meilisearch.first_hit,
                    clocks[1],
                ),
                Engine(theirs, meilisearch.request, meilisearch.first_hit, clocks[1]),
                Engine(
                    ours, partial(tagbridge.request, ranker=ranker), tagbridge.first_hit, clocks[0]
                ),
            ]
            asked = min(count, WARM_UP + arguments.by_look) if ranker == "hybrid" else count
            for number in range(asked):
                for kind, some in queries.items():
                    for engine in engines:
                        engine.ask(kind, some[number])
            report(ranker, queries, *engines[::-1], arguments.explain)
        memory = [psutil.Process(client.pid).memory_info().rss / 1e9 for client in (ours, theirs)]
        print(f"Tagbridge holds {memory[0]:.1f} GB, and {PEER} {memory[1]:.1f} GB.")


def first_uses(client, clock):
    """A metadata key is read from the database when it is first used."""
    print("\n| request | first (ms) | again |\n| --- | --- | --- |")
    for path in FIRST_USES:
        times = []
        for _ in range(2):
            start = clock()
            client.get(f"{tagbridge.COLLECTION}/{path}").raise_for_status()
            times.append(f"{1000 * (clock() - start):,.0f}")
        print(f"| `{path}` | {' | '.join(times)} |", flush=True)


def report(ranker, queries, ours, peer, bare, explain):
    columns = [f"ranker `{ranker}`", "median, 95% (ms)", PEER, "ratio", "bare", "ratio"]
    columns += ["right first hits", PEER]
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    medians, notes, known = {}, [], []
    for kind, some in queries.items():
        some = some[WARM_UP : len(ours.times[kind])]
        times = [engine.times[kind][WARM_UP:] for engine in (ours, peer, bare)]
        hits = [engine.hits[kind][WARM_UP:] for engine in (ours, peer)]
        middle, high = np.percentile(times, (50, 95), axis=1)
        medians[kind] = middle[0]
        right = np.array([list(map(records.Query.is_answered_by, some, each)) for each in hits])
        cells = [kind, *(f"{middle[at]:.1f}, {high[at]:.1f}" for at in (0, 1))]
        cells += [
            f"{middle[0] / middle[1]:.2f}",
            f"{middle[2]:.1f}",
            f"{middle[0] / middle[2]:.1f}",
        ]
        cells += [f"{each.mean():.0%}" if some[0].key else "" for each in right]
        print(f"| {' | '.join(cells)} |")
        known += [right] if some[0].key else []
        for at in np.flatnonzero(right[1] & ~right[0])[:SHOWN]:
            notes.append(
                f"lost, {kind}: {some[at].text!r} for {some[at].value!r} gave {hits[0][at]!r}"
            )
        at = np.argmax(times[0])
        notes.append(f"slowest, {kind}: {some[at].text!r} {times[0][at]:.0f} ms")
    ratio = medians["words, 2 filters, 3 facets"] / medians["words"]
    print(f"\nTwo filters and three facets take {ratio:.2f} times as long as words alone.")
    shares = np.hstack(known).mean(axis=1)
    print(f"Right first hits on all known items: {shares[0]:.1%}, and {PEER} {shares[1]:.1%}.")
    print(*notes if explain else (), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    steps = parser.add_subparsers(required=True)
    loading, timing = steps.add_parser("load"), steps.add_parser("time")
    for step, work in ((loading, load), (timing, measure)):
        step.add_argument("folder", type=Path, help="where the data is kept")
        step.add_argument("--database-url", help="PostgreSQL, in place of SQLite")
        step.set_defaults(work=work)
    loading.add_argument("data", type=Path, help="the met folder")
    loading.add_argument("--pictures", type=int, default=100_000)
    loading.add_argument("--vectors", action="store_true", help="for the ranker hybrid")
    loading.add_argument("--seed", type=int, default=2)
    timing.add_argument("--queries", type=int, default=100, help="of each kind")
    timing.add_argument("--by-look", type=int, default=30, help="of those, under hybrid")
    timing.add_argument("--seed", type=int, default=2, help="search was tuned on seed 1")
    timing.add_argument("--ranker", action="append", choices=("words", "hybrid"))
    timing.add_argument("--cpu-time", action="store_true", help="the servers', for a busy machine")
    timing.add_argument("--as-owner", action="store_true", help="with a key, and so with origins")
    timing.add_argument("--explain", action="store_true", help="list lost and slow queries")
    arguments = parser.parse_args()
    arguments.work(arguments)


if __name__ == "__main__":
    main()
