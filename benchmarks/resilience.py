"""Puts a real server through kills, a mixed load, many collections and over-limit input.

    python benchmarks/resilience.py kills --times 20
    python benchmarks/resilience.py soak --clients 32 --seconds 300
    python benchmarks/resilience.py collections --count 500 --rounds 2
    python benchmarks/resilience.py limits

Each run starts its own server on loopback, in a temporary folder. The soak uses the default tagger
and the others `sc-ct`, unless `--tagger` names one. `--database postgresql` needs the prefix
`.ci/with-servers`. The test suite runs shorter forms of the same functions.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import soak
import stress
from databases import DATABASES, installation
from service import changed
from tagbridge_models.taggers.registry import DEFAULT_TAGGER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["kills", "soak", "collections", "limits"])
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--tagger")
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    tagger = options.tagger or (DEFAULT_TAGGER if options.check == "soak" else "sc-ct")
    with (
        tempfile.TemporaryDirectory() as folder,
        installation(options.database, Path(folder) / "data") as settings,
    ):
        settings, log = changed(settings, tagger=tagger), Path(folder) / "server.log"
        if options.check == "kills":
            report = stress.kills(settings, log, options.times)
        elif options.check == "soak":
            report = soak.soak(settings, log, options.clients, options.seconds)
        elif options.check == "collections":
            report = stress.many_collections(settings, log, options.count, options.rounds)
        else:
            report = stress.over_limit(settings, log)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
