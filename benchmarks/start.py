"""How soon this version starts and answers, and in how much memory, against an earlier one.

    python benchmarks/start.py DATA/corel5k/images EARLIER/.venv/bin/python --keep DIR

Each version has its own cache folder and libraries, which it fills itself: see start_data.py. They
take turns, and each figure is the median of `--runs`. An untimed run comes first, so every start is
a second one, with the files in the system's cache. A million pictures take 12 GB of disk.

A server is timed from its launch to the first 200 from /readyz. At once it then gets a search, and
then a photo to annotate, so work that a version puts off shows in those times.
"""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil
import start_data

QUERY = "tiger in the grass"
POLL_SECONDS = 0.05


@dataclass
class Version:
    name: str
    python: str
    folder: Path

    def launch(self, library, *arguments, **options):
        kept = {key: value for key, value in os.environ.items() if not key.startswith("TAGBRIDGE_")}
        kept.pop("PYTHONDONTWRITEBYTECODE", None)
        if self.python != sys.executable:
            kept.pop("PYTHONPATH", None)
        kept["TAGBRIDGE_DATA_DIR"] = str(library)
        kept["TAGBRIDGE_CACHE_DIR"] = str(self.folder / f"{self.name}-cache")
        command = [self.python, "-m", "tagbridge", *map(str, arguments)]
        return subprocess.Popen(command, env=kept, cwd=self.folder, **options)

    def run(self, library, *arguments):
        """The seconds that a command takes, by the clock and on the processor."""
        start, before = time.perf_counter(), os.times()
        process = self.launch(library, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        printed, complaint = process.communicate()
        seconds, after = time.perf_counter() - start, os.times()
        if process.returncode or not printed.strip():
            raise SystemExit(f"{self.name}: {arguments[0]} failed. {complaint.decode()}")
        return {"s": seconds, "CPU s": sum(after[2:4]) - sum(before[2:4])}

    def library(self, count, photos):
        library = self.folder / f"{self.name}-{count}"
        if count and not library.exists():
            shutil.rmtree(partial := self.folder / "partial", ignore_errors=True)
            if count == start_data.PHOTOS:
                self.run(partial, "import", photos)
            else:
                shutil.copytree(self.library(start_data.PHOTOS, photos), partial)
                start_data.multiply(partial / "tagbridge.db", count)
            partial.rename(library)
        return library


def ask(port, method, path, body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=600)
    try:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()
    except ConnectionError:
        return None, b""
    finally:
        connection.close()


def answer(*request):
    status, body = ask(*request)
    if status != 200:
        raise SystemExit(f"{request[2]} got {status}: {body}")
    return json.loads(body)


@contextmanager
def serving(version, library):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (version.folder / f"{version.name}.log").open("w") as log:
        server = version.launch(library, "serve", "--port", port, stdout=log, stderr=log)
    try:
        while ask(port, "GET", "/readyz")[0] != 200:
            if server.poll() is not None:
                raise SystemExit(f"The server has ended. See {log.name}.")
            time.sleep(POLL_SECONDS)
        yield psutil.Process(server.pid), port
    finally:
        server.terminate()
        server.wait()


def idle_megabytes(process):
    """Once all work in the background has ended."""
    used = -1
    while (now := sum(process.cpu_times()[:2])) - used > 0.03:
        used = now
        time.sleep(1)
    return process.memory_info().rss / 1e6


def serve(version, library, count, photo):
    start = time.perf_counter()
    with serving(version, library) as (process, port):
        found = {"ready, s": time.perf_counter() - start}
        found["ready, CPU s"] = sum(process.cpu_times()[:2])
        reply = answer(port, "GET", f"/v1/collections/default/search?q={QUERY.replace(' ', '+')}")
        found["first search answered, s"] = time.perf_counter() - start
        part = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
        form = part + photo.read_bytes() + b"\r\n--cut--\r\n"
        kind = {"Content-Type": "multipart/form-data; boundary=cut"}
        tags = answer(port, "POST", "/v1/annotate", form, kind)["tags"]
        found["first annotation answered, s"] = time.perf_counter() - start
        if not tags or bool(reply["results"]) != bool(count):
            raise SystemExit(f"{version.name} gave the tags {tags} and the results {reply}.")
        found["idle after these, MB"] = idle_megabytes(process)
    return found


def rest(version, library):
    with serving(version, library) as (process, _):
        return {"idle before any request, MB": idle_megabytes(process)}


def compare(title, versions, runs, work, *, warm_up=True):
    figures = defaultdict(lambda: defaultdict(list))
    for run in range(-warm_up, runs):
        for version in versions:
            for name, value in work(version).items():
                figures[name][version.name] += [value] if run >= 0 else []
    print(title)
    for name, values in figures.items():
        earlier, ours = (statistics.median(values[version.name]) for version in versions)
        ratio = f"{ours / earlier:.2f} of it" if "MB" in name else f"{earlier / ours:.2f}x as fast"
        print(f"  {name:30} {ours:8.2f}, earlier {earlier:8.2f}: {ratio}", flush=True)


def measure(arguments, folder):
    if not (photos := folder / "photos").exists():
        photos.mkdir(parents=True)
        every = sorted(arguments.photos.glob("*.jpg"))
        chosen = every[:: len(every) // start_data.PHOTOS][: start_data.PHOTOS]
        for number, path in enumerate(chosen, start_data.FIRST_ID):
            shutil.copy(path, photos / f"{number}.jpg")
    photo, runs = min(photos.iterdir()), arguments.runs
    earlier = Version("old", str(arguments.earlier.absolute()), folder)
    versions = earlier, Version("new", sys.executable, folder)

    def command(count, *words):
        return lambda version: version.run(version.library(count, photos), *words)

    def server(count):
        return lambda version: serve(version, version.library(count, photos), count, photo)

    compare("serve, empty", versions, runs, server(0))
    compare("serve, empty", versions, 1, lambda v: rest(v, v.library(0, photos)), warm_up=False)
    compare("tag, one photo", versions, runs, command(0, "tag", photo))
    compare("tag --json, one photo", versions, runs, command(0, "tag", photo, "--json"))
    few = start_data.PHOTOS
    compare(f"search, {few} pictures", versions, runs, command(few, "search", QUERY))
    if count := arguments.images:
        compare(f"serve, {count:,} pictures", versions, arguments.large_runs, server(count))
        search = command(count, "search", QUERY)
        compare(f"search, {count:,} pictures", versions, 1, search, warm_up=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("earlier", type=Path, help="the Python that has the earlier version")
    parser.add_argument("--images", type=int, default=0, help="also try a library of this size")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--large-runs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the libraries and caches")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments, (arguments.keep or Path(scratch)).absolute())


if __name__ == "__main__":
    main()
