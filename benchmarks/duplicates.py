"""How the time and memory of finding duplicates grow with the collection.

    uv run python benchmarks/duplicates.py DATA/corel5k/images --images 10000 100000

Each picture is a random view of one of the photos: a part of it, mirrored or not, and faintly
overlaid with another photo. One in twenty is an altered copy of an earlier one. Signatures are made
outside the timing, since an import has decoded each picture anyway. Storing them, which compares
each with its candidates, and then listing all groups are timed, in a new process for each size.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import alterations
from databases import DATABASES, installation
from tagbridge.db import collections, items, signatures
from tagbridge.services.library import duplicates
from tagbridge.services.runtime.context import open_context
from tagbridge_models.vision.duplicates import signature

COPY_EVERY, BATCH, SIZE = 20, 100, (192, 128)


def view(photos, number):
    rng = np.random.default_rng(number)
    layers = []
    for index in rng.integers(len(photos), size=2):
        with Image.open(photos[index]) as photo:
            share = rng.uniform(0.6, 1)
            corner = rng.uniform(0, 1 - share, 2)
            box = (np.array([corner, corner + share]) * photo.size).ravel().tolist()
            part = photo.convert("RGB").resize(SIZE, box=box)
        layers.append(ImageOps.mirror(part) if rng.random() < 0.5 else part)
    return Image.blend(*layers, 0.3)


def original_of(number):
    if number % COPY_EVERY != COPY_EVERY - 1:
        return None
    earlier = int(np.random.default_rng(number).integers(number))
    return earlier - (earlier % COPY_EVERY == COPY_EVERY - 1)


def picture(photos, number):
    if (original := original_of(number)) is None:
        return view(photos, number)
    rng = np.random.default_rng(number)
    return rng.choice(alterations.COPIES)(view(photos, original), rng).convert("RGB")


def measure(folder, count, database):
    photos, storing = sorted(folder.iterdir()), 0.0
    with (
        tempfile.TemporaryDirectory() as data,
        installation(database, Path(data)) as settings,
        open_context(settings) as context,
    ):
        with context.database.read() as connection:
            collection = collections.find(connection, "default")
        for start in range(0, count, BATCH):
            numbers = range(start, min(count, start + BATCH))
            made = [signature(np.asarray(picture(photos, number))) for number in numbers]
            with context.database.write() as connection:
                locked = collections.lock(connection, collection.pk)
                ids = map(str, numbers)
                added = [items.create(connection, locked, "image", id, sha256=id) for id in ids]
                started = time.perf_counter()
                for item, each in zip(added, made, strict=True):
                    signatures.store(connection, locked.pk, item.pk, each)
            storing += time.perf_counter() - started
        started = time.perf_counter()
        found = duplicates.page(context, collection, count, None).items
        listing = time.perf_counter() - started

    group_of = {int(id): place for place, group in enumerate(found) for id in group.ids}
    copies = {n: original_of(n) for n in range(count) if original_of(n) is not None}
    recall = np.mean([group_of.get(n, -1) == group_of.get(old) for n, old in copies.items()])
    wrong = sum(len({copies.get(int(id), int(id)) for id in group.ids}) > 1 for group in found)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return (
        f"{count:8,} {storing:9.1f} {1000 * storing / count:11.2f} {listing:9.2f} {peak:8,} "
        f"{recall:7.3f} {wrong:6,} of {len(found):,}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    arguments = parser.parse_args()
    print("  images  store, s  ms an image   list, s  peak MB  recall  wrong groups")
    for count in arguments.images:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            row = process.submit(measure, arguments.photos, count, arguments.database)
            print(row.result(), flush=True)


if __name__ == "__main__":
    main()
