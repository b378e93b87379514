"""Whole requests to a real server, idle and during an import, with its start time and memory.

    python benchmarks/search.py DATA/corel5k --images 100000 --keep DIR
    python benchmarks/http_latency.py DATA DIR

Requests go one at a time, with facets and the cut-off on. Each search asks for another stored
example, or for a corel5k word that the server has not embedded before. The import goes into the
searched collection, so DIR gains a few images. The peer is `GET /healthz`, the cost of a request
that does nothing.
"""

import argparse
import csv
import io
import sys
import time
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from start import idle_megabytes

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from service import C, eventually, serving
from stress import resident
from tagbridge.settings import Settings


def measure(client, requests):
    times = []
    for method, url, options in requests:
        started = time.perf_counter()
        client.request(method, url, **options).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    return f"{np.median(times):7.0f} {np.percentile(times, 99):7.0f}"


def workloads(data, ids, count, half):
    """The two halves have no word in common, and neither have `visual` and `hybrid`."""
    with (data / "corel5k" / "labels.csv").open() as labels:
        uses = Counter(tag for row in csv.DictReader(labels) for tag in row["tags"].split("|"))
    words = [word for word, _ in uses.most_common(4 * count)][half::2]
    photos = sorted((data / "coco" / "images").iterdir())[: max(3, count // 4)]
    loads = {"healthz": [("GET", "/healthz", {})] * count}
    for tagger in ("siglip", "sc-ct"):
        url = f"/v1/annotate?tagger={tagger}"
        loads[f"annotate {tagger}"] = [("POST", url, {"content": p.read_bytes()}) for p in photos]
    for ranker, name in [
        (r, n) for r in ("words", "visual", "hybrid", "irm") for n in ("q", "like")
    ]:
        values = words[ranker == "hybrid" :: 2] if name == "q" else ids[:count]
        options = [{"params": {"ranker": ranker, name: value}} for value in values]
        loads[f"{ranker} {name}"] = [("GET", f"{C}/search", each) for each in options]
    return loads


def start_import(client, folder):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as photos:
        for path in sorted(folder.iterdir()):
            # Trailing bytes make each run's files new, so that they are embedded.
            photos.writestr(f"{time.time_ns()}.jpg", path.read_bytes() + b"%d" % time.time_ns())
    job = client.post(f"{C}/imports", files={"file": archive.getvalue()}).json()
    url = f"/v1/jobs/{job['id']}"
    eventually(lambda: client.get(url).json()["done"], "the import")
    return url


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of corel5k and coco")
    parser.add_argument("installation", type=Path, help="a data folder; a new one is empty")
    parser.add_argument("--requests", type=int, default=100, help="of each kind")
    options = parser.parse_args()
    options.installation.mkdir(exist_ok=True)
    started = time.perf_counter()
    settings = Settings(data_dir=options.installation)
    with serving(settings, options.installation / "server.log") as client:
        print(f"ready in {time.perf_counter() - started:.1f} s")
        # A server looks for unfinished work once it is ready.
        print(f"{idle_megabytes(psutil.Process(client.process.pid)):,.0f} MB resident when idle")
        page = client.get(f"{C}/images", params={"limit": options.requests}).json()
        print(f"{page['total']:,} images")
        if not page["total"]:
            return
        ids = [image["id"] for image in page["items"]]
        first, second = (workloads(options.data, ids, options.requests, half) for half in (0, 1))
        for requests in first.values():
            measure(client, requests[:1])
        idle = {name: measure(client, requests[1:]) for name, requests in first.items()}
        print(f"{resident(client):,.0f} MB resident after the idle requests")
        job = start_import(client, options.data / "corel5k" / "images")
        print(f"{'ms':16} idle: median, p99  importing: median, p99")
        for name, requests in second.items():
            print(f"{name:18} {idle[name]}      {measure(client, requests)}", flush=True)
        if client.delete(job).json()["status"] != "cancelled":
            raise SystemExit("The import ended too early. Ask for fewer requests.")
        print(f"{resident(client):,.0f} MB resident after the import")


if __name__ == "__main__":
    main()
