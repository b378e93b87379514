"""Feeds one parser with generated input, under a cap on memory and time. Linux only.

    uv run --with atheris python scripts/fuzz.py catalogues FOLDER --minutes 3
    uv run --with atheris python scripts/fuzz.py catalogues FOLDER --service sqlite

With `--service`, the input goes through the routes of a new installation, which is slower but
reaches the database. `postgresql` needs TAGBRIDGE_TEST_DATABASE_URL.

Atheris keeps the inputs that reach new code, in FOLDER/corpus, and a later run goes on from those.
Each new kind of failure is printed, and its input is saved in FOLDER. Times are processor times.
"""

import argparse
import hashlib
import logging
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

# numba cannot compile the bytecode that Atheris has changed.
COMPILED = [
    ".".join(path.relative_to(ROOT / "app").with_suffix("").parts)
    for path in (ROOT / "app").rglob("*.py")
    if re.search(r"import .*\bkernel\b|from numba", path.read_text("utf-8"))
]

with atheris.instrument_imports(include=["tagbridge"], exclude=COMPILED):
    from databases import DATABASES, installation
    from fuzzing import mutations, routes
    from fuzzing.targets import TARGETS
    from service import running

SECONDS_AN_INPUT = 3
MEMORY_BYTES = 3 * 2**30
STRETCH_EVERY = 10


class TooSlow(BaseException):
    """Not an `Exception`, which a parser may catch."""


def too_slow(*_: object) -> None:
    raise TooSlow


class Run:
    def __init__(self, name: str, folder: Path, minutes: float, service: str | None) -> None:
        self.name, self.folder, target = name, folder, TARGETS[name]
        self.samples, self.accepts, self.resources = target.samples(), target.accepts, ExitStack()
        if service:
            enter = self.resources.enter_context
            settings = enter(installation(service, Path(enter(tempfile.TemporaryDirectory()))))
            self.accepts = partial(target.send, routes.filled(enter(running(settings))))
        with self.resources as started:
            for sample in self.samples:
                self.accepts(sample)  # First calls import and compile, which is not to be timed.
            self.resources = started.pop_all()
        self.end = time.process_time() + 60 * minutes
        self.inputs = self.accepted = 0
        self.failures: set[str] = set()

    def mutate(self, data: bytes, most_bytes: int, seed: int) -> bytes:
        chance = random.Random(seed)
        if chance.random() < 0.3:
            return atheris.Mutate(data, most_bytes)
        return mutations.mutated(data, chance, self.samples)[:most_bytes]

    def step(self, data: bytes) -> None:
        self.parse(data)
        if self.inputs % STRETCH_EVERY == 0:
            self.parse(mutations.stretched(random.choice([data, *self.samples]), random))
        if time.process_time() > self.end:
            print(
                f"{self.name}: {self.inputs:,} inputs, {self.accepted:,} accepted, "
                f"{len(self.failures)} kinds of failure",
                flush=True,
            )
            self.resources.close()
            os._exit(bool(self.failures))  # libFuzzer takes any exception for a crash.

    def parse(self, data: bytes) -> None:
        self.inputs += 1
        signal.setitimer(signal.ITIMER_PROF, SECONDS_AN_INPUT)
        try:
            self.accepted += self.accepts(data)
        except (Exception, TooSlow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self.report(error, data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def report(self, error: BaseException, data: bytes) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if re.search("/(tagbridge|fuzzing)", frame.filename)]
        kind = f"{type(error).__name__} in {Path(ours[-1].filename).name}, {ours[-1].name}"
        if kind not in self.failures:
            self.failures.add(kind)
            file = self.folder / hashlib.sha256(data).hexdigest()[:12]
            file.write_bytes(data)
            print(f"{kind}, line {ours[-1].lineno}: {str(error)[:200]!r} ({file})", flush=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parser", choices=TARGETS)
    arguments.add_argument("folder", type=Path)
    arguments.add_argument("--minutes", type=float, default=3)
    arguments.add_argument("--service", choices=DATABASES)
    options = arguments.parse_args()
    if not (options.service or TARGETS[options.parser].parse):
        arguments.error(f"{options.parser} are read against a collection. Give --service.")
    run = Run(options.parser, options.folder, options.minutes, options.service)
    (corpus := options.folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(run.samples):
        (corpus / f"sample-{number}").write_bytes(sample)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    signal.signal(signal.SIGPROF, too_slow)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    flags = ["-verbosity=0", "-len_control=0", f"-artifact_prefix={options.folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], run.step, custom_mutator=run.mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
