"""Kills `tagbridge import` twice, and compares its peak memory for 500 and for 5,000 images.

    python benchmarks/import_kills.py DATA [--tagger sc-ct]

The images are those of corel5k, filled up to 5,000 with corel1k's. The kills come early, so that
the last run still imports most of them and its peak memory stands for the whole folder.
"""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

SMALL, LARGE = 500, 5_000
KILL_AT = (100, 250)
TAGGED = """
    SELECT count(*) FROM items
    WHERE status = 'ready' AND EXISTS (SELECT 1 FROM machine_tags WHERE item_pk = items.pk)
"""


def count(data_dir, query):
    try:
        with closing(
            sqlite3.connect(f"file:{data_dir}/tagbridge.db?mode=ro", uri=True)
        ) as database:
            return database.execute(query).fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def run_import(folder, data_dir, tagger, kill_at=None):
    """Returns the process's peak resident megabytes."""
    command = [sys.executable, "-m", "tagbridge", "import", folder]
    ours = {"TAGBRIDGE_DATA_DIR": str(data_dir), "TAGBRIDGE_TAGGER": tagger}
    local = dict.fromkeys(
        (f"TAGBRIDGE_{name}_URL" for name in ("DATABASE", "STORAGE", "BROKER")), ""
    )
    process = subprocess.Popen(command, env={**os.environ, **local, **ours}, stdout=sys.stderr)
    if kill_at:
        while count(data_dir, TAGGED) < kill_at:
            assert process.poll() is None, "the import ended before it could be killed"
            time.sleep(0.2)
        process.kill()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert kill_at or process.returncode == 0
    return round(usage.ru_maxrss / 1000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tagger", default="sc-ct")
    options = parser.parse_args()
    photos = [
        path
        for name in ("corel5k", "corel1k")
        for path in sorted((options.data / name / "images").rglob("*.jpg"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for size in (SMALL, LARGE):
            (root / str(size)).mkdir()
            for number, path in enumerate(photos[:size]):
                shutil.copyfile(path, root / str(size) / f"{number:04}.jpg")
        survivors = []
        for kill_at in KILL_AT:
            run_import(root / str(LARGE), root / "large", options.tagger, kill_at)
            survivors.append(count(root / "large", TAGGED))
        large = run_import(root / str(LARGE), root / "large", options.tagger)
        small = run_import(root / str(SMALL), root / "small", options.tagger)
        report = {
            "tagged after each kill": survivors,
            "images at the end": count(root / "large", "SELECT count(*) FROM items"),
            "tagged at the end": count(root / "large", TAGGED),
            "peak MB": {SMALL: small, LARGE: large},
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
