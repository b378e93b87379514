"""Compare both SigLIP 2 towers and the cells with transformers, and fail if they disagree.

python benchmarks/parity.py --peer-python PEERS/bin/python [--device cuda] [IMAGE ...]

The reference is always float32 on the CPU.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from siglip_peers import peers, whole_checkpoint

from tagbridge.formats.images import decode
from tagbridge.settings import Settings
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.embedding.siglip2.inputs import sample_picture

TEXTS = [
    "A Tiger in the grass",
    "Nature morte aux pommes, été 1890",
    "富士山と桜 🌸",
    "",
    "a very long description of a harbour at dawn, " * 20,
]
LEAST_COSINE = {"float32": 0.99999, "float16": 0.999, "int8": 0.995}
LEAST_MEAN_OF_CELLS = 0.993


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path, help="added to two generated pictures")
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()

    images = [sample_picture(10), sample_picture(11)[:150, :90]]
    images += [decode(path).pixels for path in args.images]
    open_model = partial(
        Embedder.open, args.model, Settings().cache_dir, device=args.device, threads=args.threads
    )
    side = open_model().embed_picture(images[0])[1].side
    with peers(args.peer_python, whole_checkpoint(args.model), images, args.threads) as ask:
        expected = {"image": ask("pictures")[0], "text": ask("texts", texts=TEXTS)[0]}
        expected["cells"] = ask("cells", side=side)[0]

    agrees = True
    for precision in ("float32", "auto"):
        embedder = open_model(precision=precision)
        found = {"image": embedder.embed_images(images), "text": embedder.embed_texts(TEXTS)}
        found["cells"] = np.vstack([embedder.image_vectors(image)[1:] for image in images])
        used = embedder.precisions() | {"cells": embedder.precisions()["image"]}
        for tower, vectors in found.items():
            cosines = np.sum(vectors * expected[tower], axis=1)
            judged, least = cosines.min(), LEAST_COSINE[used[tower]]
            if (tower, used[tower]) == ("cells", "int8"):
                # A few cells stray further than their average, the whole vector.
                judged, least = cosines.mean(), LEAST_MEAN_OF_CELLS
            agrees &= bool(judged >= least)
            print(
                f"{tower:5} {precision:7} ({used[tower]}): {len(cosines)} inputs, "
                f"cosine mean {cosines.mean():.6f}, least {cosines.min():.6f}, needed {least}"
            )
    # The tests' reference vectors are these.
    for tower, vectors in expected.items():
        print(f"transformers, start of the first {tower}:", vectors[0, :8].round(4).tolist())
    cosines = expected["cells"][: 2 * side] @ expected["image"][0]
    print("transformers, its first cells against the whole:", cosines.round(3).tolist())
    raise SystemExit(0 if agrees else "The towers disagree with transformers.")


if __name__ == "__main__":
    main()
