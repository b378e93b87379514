"""The weekly work of an archive: importing again, renaming a folder and joining a catalogue.

    uv run python benchmarks/living_archive.py --pictures 10000 100000

Each step is the `tagbridge import` command in a process of its own. An unchanged import is set
against a bare walk of the folder with `stat`, after the time of an import of an empty folder is
taken off as start-up. The pictures are tiny and all different. They are stored through the
import's own writer, but without being analysed, so that setting up takes minutes and not hours.
"""

import argparse
import hashlib
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from PIL import Image

from tagbridge.db import collections as rows
from tagbridge.db.database import chunks
from tagbridge.db.provenance.source_files import SourceFile
from tagbridge.formats.folders import list_folder
from tagbridge.services.library import collections
from tagbridge.services.library.history.states import CONTENT, State
from tagbridge.services.library.history.writing import Author, Step, Writer
from tagbridge.services.runtime.context import open_context
from tagbridge.settings import Settings

PER_FOLDER = 100
REPEATS = 5

# The command, which also says how often it opened a picture and how much memory it took.
COMMAND = """
import atexit, resource, sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and str(args[0]).endswith(".png")
                 and opened.append(1)) if sys.argv.pop(1) == "count" else None
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
atexit.register(lambda: print(len(opened), peak(), file=sys.stderr))
from tagbridge.cli import main
main()
"""


def make_archive(folder: Path, count: int, settings: Settings) -> list[str]:
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, "PNG")
    names = [f"scans/{n // PER_FOLDER:04}/{n % PER_FOLDER:03}.png" for n in range(count)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(buffer.getvalue() + name.encode())
    with open_context(settings) as context:
        pk = collections.get(context, "default").pk
        for chunk in chunks(list_folder(folder).pictures):
            with context.database.write() as connection:
                writer = Writer(context, connection, rows.lock(connection, pk), Author("benchmark"))
                for file in (picture.file for picture in chunk):
                    sha256 = hashlib.sha256(buffer.getvalue() + file.id.encode()).hexdigest()
                    own = SourceFile(
                        str(folder), file.id, sha256, file.size, file.version, file.location
                    )
                    content = dict.fromkeys(CONTENT) | {"kind": "image", "has_original": True}
                    content |= {"sha256": sha256, "source_path": file.location}
                    writer.save(Step(None, None, State(file.id, content, (), [own])))
    return names


def bare_walk(folder: Path) -> float:
    started = time.perf_counter()
    for parent, _, names in os.walk(folder):
        for name in names:
            os.stat(f"{parent}/{name}")  # noqa: PTH116
    return time.perf_counter() - started


def run_import(data: Path, *arguments: object, count: bool = False) -> dict[str, Any]:
    mode = "count" if count else "time"
    command = [sys.executable, "-c", COMMAND, mode, "import", *map(str, arguments), "--json"]
    environment = os.environ | {"TAGBRIDGE_DATA_DIR": str(data), "TAGBRIDGE_TAGGER": "sc-ct"}
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - started
    opened, megabytes = map(int, done.stderr.split()[-2:])
    return {
        "seconds": seconds,
        "opened": opened,
        "mb": megabytes,
        **json.loads(done.stdout)["result"],
    }


def measure(count: int, work: Path) -> None:
    folder, data, empty = work / "archive", work / "data", work / "empty"
    empty.mkdir()
    names = make_archive(folder, count, Settings(data_dir=data, tagger="sc-ct"))
    rounds = [
        (bare_walk(folder), run_import(data, empty), run_import(data, folder))
        for _ in range(REPEATS)
    ]
    assert all(again["images"]["unchanged"] == count for *_, again in rounds)
    walk = statistics.median(walk for walk, *_ in rounds)
    start, again = (statistics.median(one[at]["seconds"] for one in rounds) for at in (1, 2))
    print(f"{count:,} pictures")
    print(f"  unchanged import  {again:.2f} s, of which start-up {start:.2f} s")
    print(f"  bare walk         {walk:.2f} s: the rest is {(again - start) / walk:.1f} times that")
    lines = "".join(f"{name},boat|word {n % 500},Title {n}\n" for n, name in enumerate(names))
    (work / "catalogue.csv").write_text(f"file,tags,Title\n{lines}")
    for label in ("catalogue", "catalogue again"):
        joined = run_import(data, work / "catalogue.csv")
        assert joined["rows"] == {"matched": count, "waiting": 0}
        each = (joined["seconds"] - start) / count * 1000
        extra = joined["mb"] - rounds[0][1]["mb"]
        print(f"  {label:17} {joined['seconds']:.1f} s: {each:.2f} ms a row, {extra} MB more")
    (folder / "scans").rename(folder / "renamed")
    moved = run_import(data, folder, count=True)
    assert moved["images"]["moved"] == count
    print(f"  renamed folder    {moved['seconds']:.1f} s, {moved['opened']} pictures opened")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pictures", type=int, nargs="+", default=[10_000, 100_000])
    for count in parser.parse_args().pictures:
        with tempfile.TemporaryDirectory() as work:
            measure(count, Path(work).resolve())


if __name__ == "__main__":
    main()
