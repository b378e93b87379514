"""Importing 12-megapixel JPEGs end to end, against a plain Pillow and transformers loop.

    python benchmarks/import_folder.py DATA --peer-python PEER/bin/python

PEER is an environment with torch, transformers and Pillow. The photos are 4000 x 3000 mosaics of
the Met paintings at their own resolution, with sensor-like grain, so that they have a camera file's
detail and size. Both sides get the same files, weights and threads, and two photos to warm up on.

Tagbridge decodes, embeds, tags, describes regions, and durably stores a preview, a thumbnail and
the database rows. The peer only opens each photo, turns it upright and embeds it in float32.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MODEL = "google/siglip2-base-patch16-224"
SIZE = (4000, 3000)
TILE = 250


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


def timed(work, root):
    work(root / "warm")
    wall, cpu = time.perf_counter(), time.process_time()
    count = work(root / "photos")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"images": count, "seconds": wall, "cpu_seconds": cpu}


def run_tagbridge(root, threads):
    from tagbridge.services.background.tasks import tasks
    from tagbridge.services.library import collections
    from tagbridge.services.runtime import jobs
    from tagbridge.services.runtime.context import open_context
    from tagbridge.services.transfer import importing
    from tagbridge.settings import Settings

    settings = Settings(
        data_dir=root / "data",
        database_url=None,
        storage_url=None,
        broker_url=None,
        tagger="siglip",
        embedding_model=MODEL,
        device="cpu",
        threads=threads,
    )
    with open_context(settings) as context:

        def work(folder):
            collection = collections.get_or_create(context, folder.name)
            job_id = importing.enqueue_path(context, collection, folder)
            job = jobs.run_here(context, tasks(context), job_id, lambda _: None)
            assert job.status == "succeeded" and not job.failed, job
            return job.result["images"]["added"]

        return timed(work, root)


def run_peer(root, threads):
    import torch
    from transformers import AutoImageProcessor, SiglipVisionModel

    torch.set_num_threads(threads)
    processor = AutoImageProcessor.from_pretrained(MODEL)
    model = SiglipVisionModel.from_pretrained(MODEL).eval()

    @torch.inference_mode()
    def work(folder):
        vectors = []
        for path in sorted(folder.iterdir()):
            image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
            vectors.append(model(**processor(images=image, return_tensors="pt")).pooler_output)
        return len(vectors)

    return timed(work, root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--images", type=int, default=48)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        print(json.dumps(run_peer(options.data, options.threads)))
        return

    paintings = sorted((options.data / "met" / "images").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        make_photos(paintings, root / "warm", 2, seed=0)
        make_photos(paintings, root / "photos", options.images, seed=1)
        megabytes = np.mean([path.stat().st_size for path in (root / "photos").iterdir()]) / 1e6
        results = {"Tagbridge": run_tagbridge(root, options.threads)}
        if options.peer_python:
            command = [options.peer_python, __file__, root, "--as-peer"]
            reply = subprocess.check_output(
                [*command, f"--threads={options.threads}"],
                env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
            )
            results["Pillow and transformers"] = json.loads(reply.splitlines()[-1])

    print(f"{options.images} photos of {megabytes:.1f} MB, {options.threads} threads")
    print(f"{'':<24}{'images/s':>10}{'CPU s/image':>13}{'time vs Tagbridge':>19}")
    for name, result in results.items():
        assert result["images"] == options.images
        rate, cpu = options.images / result["seconds"], result["cpu_seconds"] / options.images
        ratio = result["seconds"] / results["Tagbridge"]["seconds"]
        print(f"{name:<24}{rate:>10.2f}{cpu:>13.3f}{ratio:>18.2f}x")


if __name__ == "__main__":
    main()
