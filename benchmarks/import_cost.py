"""How much longer an import takes, and how much more it stores, than with another release.

    python benchmarks/import_cost.py DATA/coco/images --other-python OLD/.venv/bin/python

The two take turns. Each imports a few pictures and then all of them, into empty installations, and
the difference leaves out the time to start. Small pictures make the model's share largest.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FEW = 4


def run_import(python, folder):
    """The seconds that it takes, and the bytes of the database."""
    with tempfile.TemporaryDirectory() as data:
        command = [python, "-m", "tagbridge", "import", str(folder)]
        start = time.perf_counter()
        subprocess.run(
            command, env=os.environ | {"TAGBRIDGE_DATA_DIR": data}, check=True, capture_output=True
        )
        seconds = time.perf_counter() - start
        return seconds, sum(file.stat().st_size for file in Path(data).iterdir() if file.is_file())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--other-python", required=True)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    pictures = sorted(arguments.folder.glob("*.jpg"))
    sides = {"other": arguments.other_python, "this": sys.executable}
    costs = {side: [] for side in sides}
    with tempfile.TemporaryDirectory() as few:
        for picture in pictures[:FEW]:
            shutil.copy(picture, few)
        for python in sides.values():
            run_import(python, few)  # Builds the model's graphs and the kernels.
        for _ in range(arguments.rounds):
            for side, python in sides.items():
                runs = zip(
                    run_import(python, arguments.folder), run_import(python, few), strict=True
                )
                costs[side].append([(many - some) / (len(pictures) - FEW) for many, some in runs])
    other, this = ([*map(statistics.median, zip(*costs[side], strict=True))] for side in sides)
    print(f"seconds a picture: {other[0]:.4f}, now {this[0]:.4f}: {this[0] / other[0]:.2f} times")
    print(f"database bytes a picture: {other[1]:.0f}, now {this[1]:.0f}: {this[1] - other[1]:+.0f}")


if __name__ == "__main__":
    main()
