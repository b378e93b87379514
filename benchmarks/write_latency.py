"""How long a write takes while a large catalogue is imported, against an idle server.

    uv run python benchmarks/write_latency.py --database sqlite
    .ci/with-servers uv run python benchmarks/write_latency.py --database postgresql

The write is a PATCH to a picture of the collection that is being imported into. Requests start at
random moments, whether or not the last one has ended, so a stall counts for all whom it holds up.

The catalogue is imported once by `tagbridge import` in another process, and once by the server's
own job. Each import first reads and plans, and then writes. It is cancelled once it has written
for `--seconds`, unless that is 0. That gives the first part more weight than it has in a whole
import, so the parts are also shown apart. The pictures are rows without files.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import insert, literal, select

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from databases import DATABASES, installation
from service import C, environment, eventually, serving
from tagbridge.db import items, signatures
from tagbridge.db import tables as t
from tagbridge.services.library import collections
from tagbridge.services.runtime.context import open_context
from tagbridge.settings import Settings

WRITES_A_SECOND = 30
EDITED = 1_000


def add_pictures(settings: Settings, count: int) -> None:
    with open_context(settings) as context:
        collection = collections.get(context, "default")
        with context.database.write() as connection:
            columns = {"status": "ready", "generation": collection.generation, "sha256": "0" * 64}
            columns |= {"media_type": "image/jpeg", "width": 4, "height": 3}
            items.create(connection, collection, "image", "0.jpg", **columns)
            first = dict(connection.execute(select(t.items)).mappings().one())
            del first["pk"]
            rows = [first | {"id": f"{n}.jpg", "sha256": f"{n:064}"} for n in range(1, count)]
            connection.execute(insert(t.items), rows)
            unread = select(t.items.c.pk, t.items.c.sha256, literal(signatures.UNREADABLE))
            names = ["item_pk", "sha256", "signature"]
            connection.execute(insert(t.signatures).from_select(names, unread))
            if not context.database.is_sqlite:
                connection.exec_driver_sql("ANALYZE")


def write_catalogue(path: Path, count: int, edition: str) -> Path:
    lines = (
        f"{n}.jpg,boat|{edition} {n % 500},{edition} view of harbour {n},{1850 + n % 150}\n"
        for n in range(count)
    )
    path.write_text("file,tags,Title,Year\n" + "".join(lines))
    return path


def sample(server: Any, until: Callable[[], bool]) -> list[tuple[float, float]]:
    """When each write was due, and how many milliseconds later it was answered."""
    rng = random.Random(0)

    def write(due: float, number: int) -> tuple[float, float]:
        body = json.dumps({"metadata": {"seen": due}})
        with closing(HTTPConnection(server.base_url.host, server.base_url.port)) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request("PATCH", f"{C}/images/{number}.jpg", body, headers)
            reply = connection.getresponse()
            assert reply.read() and reply.status == 200, reply.status
        return due, (time.monotonic() - due) * 1000

    with ThreadPoolExecutor(32) as pool:
        writes, due = [], time.monotonic()
        while not until():
            due += rng.expovariate(WRITES_A_SECOND)
            time.sleep(max(due - time.monotonic(), 0))
            writes.append(pool.submit(write, due, rng.randrange(EDITED)))
        return [one.result() for one in writes]


def show(label: str, times: list[float], idle: list[float]) -> None:
    if times:
        middle, tail = np.percentile(times, [50, 99])
        print(
            f"  {label:22} {len(times):5} writes  median {middle:6.1f}  p99 {tail:6.1f}"
            f"  longest {max(times):6.0f} ms  p99 / idle {tail / np.percentile(idle, 99):.1f}"
        )


def unfinished(server: Any) -> list[dict[str, Any]]:
    jobs = server.get("/v1/jobs").json()["items"]
    assert all(job["status"] != "failed" for job in jobs), jobs
    return [job for job in jobs if job["status"] in ("queued", "running")]


def during(server: Any, start: Callable[[], object], seconds: float, idle: list[float]) -> None:
    def watch() -> tuple[float, str]:
        def state() -> dict[str, Any]:
            time.sleep(0.5)
            found: dict[str, Any] = server.get(url).json()
            assert found["status"] != "failed", found
            return found

        url = f"/v1/jobs/{eventually(lambda: time.sleep(0.5) or unfinished(server))[0]['id']}"
        eventually(lambda: state()["done"])
        writing_from = time.monotonic() - 0.5
        while (job := state())["status"] == "running":
            if seconds and time.monotonic() - writing_from > seconds:
                server.delete(url)
        rate = job["done"] / (time.monotonic() - writing_from)
        return writing_from, f"{job['status']} after {job['done']:,} rows, {rate:.0f} a second"

    with ThreadPoolExecutor(2) as pool:
        started, watched = pool.submit(start), pool.submit(watch)
        samples = sample(server, watched.done)
        started.result()
        writing_from, outcome = watched.result()
    show("all", [taken for _, taken in samples], idle)
    show("reading and planning", [taken for due, taken in samples if due < writing_from], idle)
    show("writing", [taken for due, taken in samples if due >= writing_from], idle)
    print(f"  the import: {outcome}", flush=True)


def measure(settings: Settings, work: Path, rows: int, seconds: float, ways: list[str]) -> None:
    add_pictures(settings, rows)
    # Not while writes are timed, because it would hold up the threads that send them.
    first, second = (write_catalogue(work / f"{name}.csv", rows, name) for name in ("old", "new"))
    with serving(settings, work / "server.log") as server:
        time.sleep(5)  # The server's own start goes on after it is ready.
        eventually(lambda: not unfinished(server))
        end = time.monotonic() + (seconds or 20)
        idle = [taken for _, taken in sample(server, lambda: time.monotonic() > end)]
        print("idle")
        show("all", idle, idle)

        def by_command() -> None:
            command = [sys.executable, "-m", "tagbridge", "import", str(first)]
            subprocess.run(command, env=environment(settings), capture_output=True, check=False)

        def by_server() -> None:
            files = {"file": (second.name, second.read_bytes())}
            server.post(f"{C}/imports", files=files).raise_for_status()

        for way in ways:
            print(f"import by the {way}")
            during(server, by_command if way == "command" else by_server, seconds, idle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=25)
    ways = ["command", "server"]
    parser.add_argument("--by", choices=ways, nargs="+", default=ways)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as work,
        installation(options.database, Path(work, "data")) as settings,
    ):
        measure(settings, Path(work), options.rows, options.seconds, options.by)


if __name__ == "__main__":
    main()
