"""Tagging a 384x256 photo with 600 `sc-ct` categories, against scikit-image and scikit-learn.

    python benchmarks/sc_ct.py DATA --model sc-ct-600.npz

DATA holds corel5k and corel1k. The paper's 600 categories are not public, so each of corel5k's
50 training CDs is cut into 12 runs of 7 or 8 consecutive photos, and each run is trained as a
category, with at most 24 components. That takes a few minutes the first time; `--model` keeps
the result. The timed photos are corel1k's, at their full size.

The peer scores the same model. It is given its Beta interval probabilities as a table, as anyone
would compute them once with scipy.stats, and it stops at the best category, while Tagbridge's
time includes choosing the tags. Both run on one thread.
"""

import argparse
import csv
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pywt
from skimage.color import rgb2luv
from skimage.measure import label
from sklearn.metrics import pairwise_distances_argmin
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from tagbridge.formats.images import decode
from tagbridge_models.files import ModelFile
from tagbridge_models.generative.structure import BINS, LEAST_LOG_FREQUENCY, LEAST_LOG_PROBABILITY
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import sc_ct
from tagbridge_models.taggers.base import Example, Picture


def examples(folder, split=None):
    with (folder / "labels.csv").open(newline="") as file:
        return [
            Example(
                lambda path=folder / "images" / row["image"]: Picture(decode(path).pixels),
                tuple(filter(None, row.get("tags", "").split("|"))),
                row["category"],
            )
            for row in csv.DictReader(file)
            if row.get("split") == split
        ]


def train_600(data, lexicon):
    photos = examples(data / "corel5k", "train")
    divided = []
    for disc in sorted({photo.category for photo in photos}):
        own = [photo for photo in photos if photo.category == disc]
        divided += [
            replace(photo, category=f"{disc}/{index * 12 // len(own)}")
            for index, photo in enumerate(own)
        ]
    params = sc_ct.Params(max_order=24)
    return sc_ct.train(divided, params, lexicon, training_data="corel5k", validation=())


class Peer:
    def __init__(self, tagger):
        self.palette = tagger.extractor.palette
        self.min_perimeter = tagger.extractor.min_perimeter
        self.fusion = tagger.categoriser.fusion
        structure, model = tagger.categoriser.structure, tagger.categoriser.colour_texture
        self.intervals = structure.intervals * np.float32(LEAST_LOG_PROBABILITY / 255)
        self.frequencies = structure.frequencies * np.float32(LEAST_LOG_FREQUENCY / 255)
        self.mixtures = [self.mixture(model.coefficients[start:end]) for start, end in model.spans]

    @staticmethod
    def mixture(coefficients):
        """The mixture whose log-density has these polynomial coefficients, in single precision."""
        constant, linear, quadratic = np.split(coefficients.astype(float), [1, 7], axis=1)
        upper = np.zeros((len(constant), 6, 6))
        upper[:, *np.triu_indices(6)] = -quadratic
        precisions = upper + upper.transpose(0, 2, 1)
        means = np.linalg.solve(precisions, linear[..., None])[..., 0]
        norms = 6 * np.log(2 * np.pi) - np.linalg.slogdet(precisions)[1] + (linear * means).sum(1)
        mixture = GaussianMixture(len(means))
        mixture.weights_ = np.exp(constant[:, 0] + norms / 2).astype(np.float32)
        mixture.means_ = means.astype(np.float32)
        mixture.precisions_cholesky_ = np.linalg.cholesky(precisions).astype(np.float32)
        return mixture

    def best_category(self, pixels):
        luv = rgb2luv(pixels.astype(np.float32) / 255)
        pairs, ratios = self.borders(luv)
        cells = pairs * BINS + np.minimum((ratios * BINS).astype(int), BINS - 1)
        blocks = self.blocks(luv)
        evidence = [[mixture.score(blocks) for mixture in self.mixtures]]
        for table, rows in ((self.intervals, cells), (self.frequencies, pairs)):
            used, counts = np.unique(rows, return_counts=True)
            evidence.append(counts.astype(np.float32) @ table[used] / len(rows))
        return self.fusion.logits(np.array(evidence), "score").argmax()

    def borders(self, luv):
        colours = pairwise_distances_argmin(luv.reshape(-1, 3), self.palette)
        segments = label(colours.reshape(luv.shape[:2]), background=-1, connectivity=2)
        count = segments.max() + 1
        colour_of = np.zeros(count, int)
        colour_of[segments.ravel()] = colours
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(segments, 1), (3, 3))
        around, own = np.sort(windows.reshape(-1, 9)), segments.reshape(-1, 1).astype(np.int64)
        foreign = around != own
        perimeters = np.bincount(own.ravel(), foreign.any(axis=1), count)
        distinct = foreign & (np.diff(around, prepend=0) > 0)
        keys, shared = np.unique((own * count + around)[distinct], return_counts=True)
        first, second = np.divmod(keys, count)
        kept = perimeters[first] >= self.min_perimeter
        pairs = colour_of[first] * len(self.palette) + colour_of[second]
        return pairs[kept], (shared / perimeters[first]).astype(np.float32)[kept]

    @staticmethod
    def blocks(luv):
        rows, columns = luv.shape[0] // 4, luv.shape[1] // 4
        means = luv.reshape(rows, 4, columns, 4, 3).mean(axis=(1, 3)) - np.float32([50, 0, 0])
        bands = np.stack(pywt.dwt2(luv[..., 0], "db2", mode="periodization")[1], axis=-1)
        energies = (bands**2).reshape(rows, 2, columns, 2, 3).mean(axis=(1, 3))
        return np.concatenate([means, np.sqrt(energies)], axis=-1).reshape(-1, 6)


def screened(tagger, pixels):
    return tagger.categories.index(tagger.annotate(Picture(pixels)).categories[0].category)


def exact(tagger, pixels):
    return tagger.category_scores(tagger.features(pixels))["score"].argmax()


def timed(function, photos):
    """Each photo's answer, and the CPU time it took in milliseconds."""
    answers, times = [], []
    for pixels in photos:
        start = time.process_time()
        answers.append(function(pixels))
        times.append(1000 * (time.process_time() - start))
    return np.array(answers), np.array(times)


def spread(photos, count):
    return [photos[i].load().pixels for i in np.linspace(0, len(photos) - 1, count, dtype=int)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, required=True, help="trained if it does not exist")
    parser.add_argument("--photos", type=int, default=100, help="corel1k photos for agreement")
    parser.add_argument("--peer-photos", type=int, default=4)
    options = parser.parse_args()
    lexicon = Lexicon.load()
    if not options.model.exists():
        train_600(options.data, lexicon).to_file().save(options.model)
    small = sc_ct.load(ModelFile.load(options.model), lexicon)
    tagger = replace(small, extractor=replace(small.extractor, side=384))
    order = np.diff(tagger.categoriser.colour_texture.spans).mean()
    print(f"{len(tagger.categories)} categories, {order:.1f} components each")

    corel1k = examples(options.data / "corel1k")
    photos, peer = spread(corel1k, options.peer_photos), Peer(tagger)
    screened(tagger, photos[0])
    theirs, peer_times = timed(peer.best_category, photos)
    ours, exact_times = timed(lambda pixels: exact(tagger, pixels), photos)
    _, times = timed(lambda pixels: screened(tagger, pixels), photos * 5)
    print(f"peer: {peer_times.mean():.0f} ms; same category on {sum(theirs == ours)}/{len(ours)}")
    for name, each in (("exact", exact_times), ("screened", times)):
        print(f"{name}: {each.mean():.1f} ms, {peer_times.mean() / each.mean():.0f}x")

    tests = examples(options.data / "corel5k", "test")
    for name, model, photos in (
        ("corel5k's test photos at 192", small, spread(tests, min(len(tests), 3 * options.photos))),
        ("corel1k at 384", tagger, spread(corel1k, options.photos)),
    ):
        same = sum(screened(model, pixels) == exact(model, pixels) for pixels in photos)
        print(f"screening keeps the top category on {same}/{len(photos)} of {name}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
