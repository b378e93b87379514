"""Puts a real server through kills, a mixed load and over-limit input.

    python benchmarks/resilience.py kills --times 20
    python benchmarks/resilience.py soak --clients 32 --seconds 300
    python benchmarks/resilience.py limits

Each run starts its own server on loopback, in a temporary folder, with the `sc-ct` tagger. The
test suite runs shorter forms of the same functions.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import stress
from tagbridge.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["kills", "soak", "limits"])
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder) / "data", database_url=None, tagger="sc-ct")
        log = Path(folder) / "server.log"
        if options.check == "kills":
            report = stress.kills(settings, log, options.times)
        elif options.check == "soak":
            report = stress.soak(settings, log, options.clients, options.seconds)
        else:
            report = stress.over_limit(settings, log)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
