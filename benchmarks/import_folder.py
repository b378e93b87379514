"""Importing 12-megapixel JPEGs end to end, against a tuned Pillow pipeline on the best runtime.

    python benchmarks/import_folder.py DATA --peer-python PEERS/bin/python --keep DIR

PEERS is as for embedding.py. The photos are 4000 x 3000 mosaics of the Met paintings at their own
resolution, with sensor-like grain, so that they have a camera file's detail and size. Both sides
get the same files, weights and threads, warm up on other photos, and then take turns.

The peer decodes at a quarter of the size on all threads, turns each photo upright, writes the same
preview and thumbnail, and embeds it. It uses the engine and the number of streams that are fastest
on those other photos, among the engines that are accurate on COCO's. Tagbridge also hashes the
file, reads its metadata, computes cells, tags, regions and a signature, and stores all durably.
"""

import argparse
import os
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from siglip_peers import (
    CPU_ENGINES,
    LEAST_COSINE,
    REFERENCE,
    calibration_pictures,
    peers,
    timed,
    whole_checkpoint,
)

from tagbridge.formats.images import decode, encode_preview, encode_thumbnail
from tagbridge.services.background.tasks import tasks
from tagbridge.services.library import collections
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import open_context
from tagbridge.services.transfer import importing
from tagbridge.settings import Settings

MODEL = "google/siglip2-base-patch16-224"
SIZE = (4000, 3000)
TILE = 250
RENDITIONS = ((1000, 88), (400, 82))
"""The longer side and the quality of our preview and thumbnail of such a photo."""
WARM_PHOTOS = 8


def make_photos(paintings, folder, count, seed):
    rng = np.random.default_rng(seed)
    tiles = [ImageOps.fit(Image.open(path).convert("RGB"), (TILE, TILE)) for path in paintings]
    grain = Image.fromarray(rng.normal(128, 40, (SIZE[1], SIZE[0], 3)).clip(0, 255).astype("u1"))
    folder.mkdir()
    for number in range(count):
        photo = Image.new("RGB", SIZE)
        for left in range(0, SIZE[0], TILE):
            for top in range(0, SIZE[1], TILE):
                photo.paste(tiles[rng.integers(len(tiles))], (left, top))
        Image.blend(photo, grain, 0.05).save(folder / f"{number:04}.jpg", quality=92)


@contextmanager
def tagbridge(data_dir, threads, device):
    """Yields a function that imports a folder into a new installation, and gives its timing."""
    settings = Settings(
        data_dir=data_dir,
        database_url=None,
        storage_url=None,
        broker_url=None,
        tagger="siglip",
        embedding_model=MODEL,
        device=device,
        threads=threads,
    )
    with open_context(settings) as context:

        def work(folder):
            collection = collections.get_or_create(context, folder.name)
            job_id = importing.enqueue_path(context, collection, folder)
            job = jobs.run_here(context, tasks(context), job_id, lambda _: None)
            assert job.status == "succeeded" and not job.failed, job
            return job.result["images"]["added"]

        yield lambda folder: timed(partial(work, folder))


def choose_peer(ask, import_warm, engines, threads):
    """Loads the engine, with the streams, that imports fastest and is accurate."""
    ask("load", engine=REFERENCE)
    reference, seconds = ask("embed")[0], {}
    for engine in engines:
        for streams in sorted({1, threads}):
            ask("load", engine=engine, streams=streams)
            if streams == 1 and np.sum(ask("embed")[0] * reference, axis=1).mean() < LEAST_COSINE:
                print(f"{engine} is not accurate")
                break
            seconds[engine, streams] = import_warm()[1] / WARM_PHOTOS
            print(f"{engine}, {streams} streams: {1000 * seconds[engine, streams]:.0f} ms a photo")
    engine, streams = min(seconds, key=seconds.get)
    ask("load", engine=engine, streams=streams)
    return f"Pillow and {engine}, {streams} streams"


def check_renditions(photo, output):
    """The peer's preview is ours to the byte. Its thumbnail may be resampled a little otherwise."""
    pixels = decode(photo).pixels
    preview, thumbnail = (output / f"{photo.stem}-{side}.jpg" for side, _ in RENDITIONS)
    assert preview.read_bytes() == encode_preview(pixels)
    assert abs(thumbnail.stat().st_size / len(encode_thumbnail(pixels)) - 1) < 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder for the peers' exported graphs")
    parser.add_argument("--engine", choices=CPU_ENGINES, action="append", help="try only these")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="Tagbridge's")
    parser.add_argument("--images", type=int, default=48)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()

    paintings, coco = sorted((options.data / "met/images").iterdir()), options.data / "coco/images"
    checks = [decode(path).pixels for path in sorted(coco.iterdir())[:WARM_PHOTOS]]
    setup = (
        whole_checkpoint(MODEL),
        checks,
        options.threads,
        options.keep,
        calibration_pictures(coco),
    )
    with tempfile.TemporaryDirectory() as folder, peers(options.peer_python, *setup) as ask:
        warm, photos, output = (Path(folder, name) for name in ("warm", "photos", "output"))
        make_photos(paintings, warm, WARM_PHOTOS, seed=0)
        make_photos(paintings, photos, options.images, seed=1)
        output.mkdir()
        megabytes = np.mean([path.stat().st_size for path in photos.iterdir()]) / 1e6
        peer_import = partial(ask, "import_folder", output=str(output), renditions=RENDITIONS)
        import_warm = partial(peer_import, photos=str(warm))
        peer = choose_peer(ask, import_warm, options.engine or CPU_ENGINES, options.threads)
        runs = {"Tagbridge": [], peer: []}
        for round in range(options.rounds):
            with tagbridge(Path(folder, f"data{round}"), options.threads, options.device) as ours:
                ours(warm)
                added, *timing = ours(photos)
            runs["Tagbridge"].append(timing)
            vectors, *timing = peer_import(photos=str(photos))
            runs[peer].append(timing)
            assert added == len(vectors) == options.images
        check_renditions(min(photos.iterdir()), output)

    print(f"{options.images} photos of {megabytes:.1f} MB, {options.threads} threads")
    print("| importer | ms a photo | CPU ms | time / ours |\n| --- | --- | --- | --- |")
    best = {name: 1000 * np.min(timings, axis=0) / options.images for name, timings in runs.items()}
    for name, (wall, cpu) in best.items():
        print(f"| {name} | {wall:.0f} | {cpu:.0f} | {wall / best['Tagbridge'][0]:.2f} |")


if __name__ == "__main__":
    main()
