"""Time the image tower beside the same weights in float32 on ONNX Runtime and transformers.

    python benchmarks/embedding.py DATA/coco/images --peer-python PEERS/bin/python

Every engine gets the same decoded pixels and threads, and resizes them itself. The engines take
turns, and each is credited with its best round and batch size.

With `--device cuda`, the peer is transformers in half precision, and PEERS needs torch for CUDA.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from siglip_peers import peers, timed, whole_checkpoint
from threadpoolctl import threadpool_limits

from tagbridge.formats.images import decode
from tagbridge.settings import Settings
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.embedding._openvino import ov
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint

PEER_BATCHES = (1, 8)
GPU_BATCHES = (32, 128)
GPU_COPIES = 8
"""A GPU gets the pictures this many times in a round."""


def operations_per_image(checkpoint):
    """Multiplications and additions in the encoder's matrix products."""
    tokens, width = checkpoint.shape("vision_model.embeddings.position_embedding.weight")
    hidden = checkpoint.shape("vision_model.encoder.layers.0.mlp.fc1.bias")[0]
    return 2 * checkpoint.depth("vision") * tokens * width * (4 * width + 2 * hidden + 2 * tokens)


def matrix_product_rate(threads, side=2048):
    square = np.random.default_rng(0).random((side, side), np.float32)
    with threadpool_limits(threads):
        return 2 * side**3 / min(timed(lambda: square @ square)[1] for _ in range(5))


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
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--images", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    images = [decode(path).pixels for path in sorted(args.folder.iterdir())[: args.images]]
    model_folder = whole_checkpoint(args.model)
    cpu = [
        ov.Core().get_property("CPU", k) for k in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    print(f"{cpu[0]} {cpu[1]}, {args.threads} threads, {len(images)} images, on {args.device}")
    ours = {precision: load(args, precision, images[0]) for precision in ("auto", "float32")}

    runs = {}
    with peers(args.peer_python, model_folder, images, args.threads) as ask:
        reference = ask("transformers", batch=PEER_BATCHES[-1])[0]
        if args.device == "cuda":
            images, reference = images * GPU_COPIES, np.tile(reference, (GPU_COPIES, 1))
            half = partial(ask, "transformers_on_gpu", copies=GPU_COPIES)
            others = [("transformers float16", partial(half, batch=size)) for size in GPU_BATCHES]
        else:
            ask("onnxruntime", batch=1)  # The first call exports the graph.
            others = [
                (peer, partial(ask, peer, batch=batch))
                for peer in ("onnxruntime", "transformers")
                for batch in PEER_BATCHES
            ]
        turns = [
            (f"tagbridge {precision}", partial(timed, partial(embedder.embed_images, images)))
            for precision, embedder in ours.items()
        ] + others
        for name, turn in turns * args.rounds:
            runs.setdefault(name, []).append(turn())
    report(runs, reference, operations_per_image(Checkpoint.read(model_folder)))
    print(f"NumPy's float32 matrix product: {matrix_product_rate(args.threads) / 1e9:.0f} GFLOP/s")


def report(runs, reference, operations):
    best = {name: min(results, key=lambda result: result[1]) for name, results in runs.items()}
    print("| engine | ms an image | CPU ms | GFLOP/s | time / ours | mean cosine | least |")
    print("| --- " * 7 + "|")
    for name, (vectors, wall, _) in best.items():
        cosines = np.sum(vectors * reference, axis=1)
        seconds, cpu = wall / len(vectors), min(run[2] for run in runs[name]) / len(vectors)
        rate, ratio = operations / seconds / 1e9, wall / best["tagbridge auto"][1]
        print(
            f"| {name} | {1000 * seconds:.2f} | {1000 * cpu:.0f} | {rate:.0f} | {ratio:.2f} "
            f"| {cosines.mean():.4f} | {cosines.min():.4f} |"
        )


if __name__ == "__main__":
    main()
