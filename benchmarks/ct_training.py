"""Fitting one category's colour-texture mixture, against scikit-learn's GaussianMixture.

    python benchmarks/ct_training.py DATA

Both get the same blocks from 40 photos of a corel1k category, the same order and variance floor,
and one thread. Each starts from its own k-means, and scikit-learn runs in single precision, its
faster. Tagbridge's EM then goes on until its likelihood, as scikit-learn's `score` measures it,
is at least the peer's; the time to that point is compared. The last column is all that training
spends on the mixture, including the search for the order, which the peer does not do.
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from tagbridge.formats.images import decode
from tagbridge_models.generative.colour_texture import VARIANCE_FLOOR, centred_blocks
from tagbridge_models.generative.gaussians import Points, initial_mixture, run_em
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


def fit_until(blocks, order, target):
    points = Points.of(blocks)
    mixture = initial_mixture(blocks, order, VARIANCE_FLOOR, np.random.default_rng(0))
    for _ in range(MOST_STEPS):
        fit = run_em(points, mixture, VARIANCE_FLOOR, steps=1)
        mixture = fit.mixture
        if fit.log_likelihood >= target:
            break
    return mixture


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
    order, totals = options.order, np.zeros(3)
    print("category     peer s  likelihood   ours s  likelihood   with order search s")
    for name, blocks in samples(options.data / "corel1k", options.categories, options.samples):
        fit_until(blocks[:500], 2, -np.inf)
        peer = GaussianMixture(order, reg_covar=VARIANCE_FLOOR, random_state=0)
        _, peer_time = timed(peer.fit, blocks)
        target = peer.score(blocks)
        mixture, our_time = timed(fit_until, blocks, order, target)
        _, whole_time = timed(fit_mixture, blocks, order, VARIANCE_FLOOR, np.random.default_rng(0))
        totals += peer_time, our_time, whole_time
        print(
            f"{name:10} {peer_time:8.2f} {target:11.3f} {our_time:8.2f}"
            f" {score(mixture, blocks):11.3f} {whole_time:10.2f}"
        )
    print(f"order {order}, {options.samples} blocks: {totals[0] / totals[1]:.1f}x in CPU time")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
