"""Time the image tower beside the same weights on transformers, ONNX Runtime and OpenVINO.

    python benchmarks/embedding.py DATA/coco/images --peer-python PEERS/bin/python --keep DIR

Every engine gets the same decoded pixels and threads, and resizes them itself. Only Tagbridge also
computes cells. Each peer is credited with its best way to use the cores: one picture at a time, a
batch, or a picture on each core. The fastest accurate peer and Tagbridge then take turns.

With `--device cuda`, the peer is transformers in half precision, and PEERS needs torch for CUDA.
"""

import argparse
import os
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from integer_peak import integer_peaks
from siglip_peers import (
    CPU_ENGINES,
    GPU_ENGINE,
    LEAST_COSINE,
    REFERENCE,
    calibration_pictures,
    peers,
    timed,
    whole_checkpoint,
)

from tagbridge.formats.images import decode
from tagbridge.settings import Settings
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.embedding._openvino import ov
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint

OURS = "Tagbridge auto"
GPU_BATCHES = (32, 128)
GPU_IMAGES = 1024


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Both are for one image."""
    way: tuple[int, int] | None
    """A peer's streams and batch size."""
    cosines: np.ndarray


def operations_per_image(checkpoint):
    """Multiplications and additions in the encoder's matrix products."""
    tokens, width = checkpoint.shape("vision_model.embeddings.position_embedding.weight")
    hidden = checkpoint.shape("vision_model.encoder.layers.0.mlp.fc1.bias")[0]
    return 2 * checkpoint.depth("vision") * tokens * width * (4 * width + 2 * hidden + 2 * tokens)


def load(args, precision, image):
    """An embedder with both towers in use, and a line on what that cost."""
    before = psutil.Process().memory_info().rss
    embedder = Embedder.open(
        args.model,
        Settings().cache_dir,
        precision=precision,
        device=args.device,
        threads=args.threads,
    )
    seconds = timed(embedder.warm)[1]
    embedder.embed_images([image])
    text = min(timed(partial(embedder.embed_texts, [f"{n} red boats"]))[1] for n in range(5))
    memory = (psutil.Process().memory_info().rss - before) / 1e6
    print(
        f"{precision} {embedder.precisions()}: loads in {seconds:.1f} s, "
        f"adds {memory:.0f} MB resident, {1000 * text:.0f} ms a text"
    )
    return embedder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--keep", type=Path, help="a folder for the peers' exported graphs")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--images", type=int, default=12, help="a GPU gets each many times")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    images = [decode(path).pixels for path in sorted(args.folder.iterdir())[: args.images]]
    model_folder, calibration = whole_checkpoint(args.model), calibration_pictures(args.folder)
    cpu = [
        ov.Core().get_property("CPU", k) for k in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    print(f"{cpu[0]} {cpu[1]}, {args.threads} threads, {len(images)} images, on {args.device}")
    ours = {f"Tagbridge {name}": load(args, name, images[0]) for name in ("auto", "float32")}
    if args.device == "cuda":
        engines, ways = [GPU_ENGINE], [(1, batch) for batch in GPU_BATCHES]
        copies = -(-GPU_IMAGES // len(images))
    else:
        engines, ways, copies = CPU_ENGINES, sorted({(1, 1), (1, 6), (args.threads, 1)}), 1

    runs = {}
    with peers(args.peer_python, model_folder, images, args.threads, args.keep, calibration) as ask:
        ask("load", engine=REFERENCE)
        reference = np.tile(ask("embed")[0], (copies, 1))

        def note(name, way, result):
            vectors, wall, cpu = result
            cosines = np.sum(vectors * reference, axis=1)
            runs.setdefault(name, []).append(
                Run(wall / len(vectors), cpu / len(vectors), way, cosines)
            )

        for engine, (streams, batch) in product(engines, ways):
            ask("load", engine=engine, streams=streams, batch=batch)
            note(engine, (streams, batch), ask("embed", copies=copies))
        accurate = [name for name in engines if runs[name][0].cosines.mean() >= LEAST_COSINE]
        strongest = min(accurate, key=lambda name: best(runs[name]).seconds)
        way = best(runs[strongest]).way
        ask("load", engine=strongest, streams=way[0], batch=way[1])
        for _ in range(args.rounds):
            for name, embedder in ours.items():
                note(name, None, timed(partial(embedder.embed_images, images * copies)))
            note(strongest, way, ask("embed", copies=copies))

    operations = operations_per_image(Checkpoint.read(model_folder))
    report(runs, operations)
    seconds = best(runs[OURS]).seconds
    ratio = best(runs[strongest]).seconds / seconds
    print(
        f"The fastest peer with a cosine of {LEAST_COSINE}: {strongest}, {ratio:.2f} times our time"
    )
    if args.device == "cpu":
        peaks = integer_peaks(args.threads)
        for name, rate in peaks.items():
            print(f"8-bit matrix products, {name}: {rate / 1e9:.0f} billion operations a second")
        print(
            f"The image tower reaches {operations / seconds / max(peaks.values()):.0%} of the peak"
        )


def best(runs):
    return min(runs, key=lambda run: run.seconds)


def report(runs, operations):
    columns = (
        "engine | streams x batch | ms an image | CPU ms | Gop/s | time / ours | cosine | least"
    )
    print(f"| {columns} |\n{'| --- ' * 8}|")
    for name, results in runs.items():
        seconds, _, way, cosines = best(results)
        cpu, ratio = min(run.cpu_seconds for run in results), seconds / best(runs[OURS]).seconds
        print(
            f"| {name} | {' x '.join(map(str, way or ()))} | {1000 * seconds:.2f} "
            f"| {1000 * cpu:.1f} | {operations / seconds / 1e9:.0f} | {ratio:.2f} "
            f"| {cosines.mean():.4f} | {cosines.min():.4f} |"
        )


if __name__ == "__main__":
    main()
