"""Fitting one category's colour-texture mixture, against scikit-learn's GaussianMixture.

    python benchmarks/ct_training.py DATA

Both get the same blocks from 40 photos of a corel1k category, the same greatest order and variance
floor, and one thread. Tagbridge runs `fit_mixture`, as training does. That includes a search for
the best order, which the peer does not make. scikit-learn runs in single precision, its faster, and
only for the steps that it needs to reach Tagbridge's likelihood, as its own `score` measures it.
"""

import argparse
import csv
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from tagbridge.formats.images import decode
from tagbridge_models.generative.colour_texture import VARIANCE_FLOOR, centred_blocks
from tagbridge_models.generative.mixture_order import fit_mixture
from tagbridge_models.taggers.sc_ct.training import Params
from tagbridge_models.vision.colour import to_luv

MOST_STEPS = 300


def samples(folder, categories, count):
    paths = defaultdict(list)
    with (folder / "labels.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            paths[row["category"]].append(folder / "images" / row["image"])
    for name in sorted(paths)[:categories]:
        blocks = np.concatenate(
            [centred_blocks(to_luv(decode(p).pixels)) for p in paths[name][:40]]
        )
        yield name, np.random.default_rng(0).permutation(blocks)[:count]


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def peer(order, **options):
    return GaussianMixture(order, reg_covar=VARIANCE_FLOOR, random_state=0, tol=0, **options)


def steps_to_reach(target, blocks, order):
    stepping = peer(order, max_iter=1, warm_start=True)
    reached = (n for n in range(1, MOST_STEPS) if stepping.fit(blocks).score(blocks) >= target)
    return next(reached, MOST_STEPS)


def score(mixture, blocks):
    judge = GaussianMixture(mixture.order)
    judge.weights_, judge.means_ = mixture.weights, mixture.means
    judge.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(mixture.covariances))
    return judge.score(blocks.astype(float))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--order", type=int, default=Params.max_order)
    parser.add_argument("--samples", type=int, default=Params.samples)
    parser.add_argument("--categories", type=int, default=3)
    options = parser.parse_args()
    order, totals = options.order, np.zeros(2)
    print("category     peer s  likelihood   ours s  likelihood  order")
    for name, blocks in samples(options.data / "corel1k", options.categories, options.samples):
        fit_mixture(blocks[:500], 2, VARIANCE_FLOOR, np.random.default_rng(0))
        ours, our_time = timed(fit_mixture, blocks, order, VARIANCE_FLOOR, np.random.default_rng(0))
        target = score(ours, blocks)
        theirs = peer(order, max_iter=steps_to_reach(target, blocks, order))
        _, peer_time = timed(theirs.fit, blocks)
        totals += peer_time, our_time
        print(
            f"{name:10} {peer_time:8.2f} {theirs.score(blocks):11.3f} {our_time:8.2f}"
            f" {target:11.3f} {ours.order:6}"
        )
    print(f"order {order}, {options.samples} blocks: {totals[0] / totals[1]:.1f}x in CPU time")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # The peer is stopped on purpose.
    with threadpool_limits(1):
        main()
