"""`bhmmm`: the tagger of Shi, Chua, Lee and Gao, "Bayesian learning of hierarchical multinomial
mixture models of concepts for automatic image annotation" (2006). This module trains it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import TrainingError
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import (
    Example,
    HeldOut,
    Progress,
    ignore_held_out,
    ignore_progress,
)
from tagbridge_models.taggers.bhmmm.params import PAPER, Params
from tagbridge_models.taggers.bhmmm.tagger import NAME, BhmmmTagger, calibration_input, load
from tagbridge_models.taggers.bhmmm.words import WordModel, fit_words
from tagbridge_models.taggers.calibration import Calibration, fit_calibration
from tagbridge_models.taggers.common import pixels_of, ticker
from tagbridge_models.taggers.quality import held_out_quality
from tagbridge_models.terms import Term
from tagbridge_models.vision.blobs import count_blobs, patch_features
from tagbridge_models.vision.kmeans import kmeans

__all__ = [
    "PAPER",
    "BhmmmTagger",
    "Params",
    "WordModel",
    "check",
    "fit_words",
    "learn_blobs",
    "load",
    "train",
]

_FEWEST_IMAGES = 10
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 1000
_SURVEYED_IMAGES, _SURVEYED_PATCHES = 1000, 60_000
_CALIBRATED_TAGS = 10
"""Confidence is fitted to each image's best tags, as only those are ever shown."""


def check(examples: Sequence[Example], params: Params) -> None:
    """Raise `TrainingError` if the tags are not enough to train on. Loads no picture."""
    tagged = [frozenset(example.tags) for example in examples if example.tags]
    if len(tagged) < _FEWEST_IMAGES:
        raise TrainingError(
            f"{NAME} needs at least {_FEWEST_IMAGES} images with tags, and there are "
            f"{len(tagged)}. About 20 for each tag work well."
        )
    if len(set(tagged)) < 2:
        raise TrainingError(
            f"{NAME} needs at least 2 groups of images with different tags, and these images "
            "are all tagged alike."
        )


def train(
    examples: Sequence[Example],
    params: Params,
    lexicon: Lexicon,
    *,
    terms: Sequence[Term] = (),
    training_data: str,
    progress: Progress = ignore_progress,
    held_out: HeldOut = ignore_held_out,
) -> BhmmmTagger:
    """Fit to most of the tagged images, calibrate on the rest, and then fit to all of them."""
    check(examples, params)
    tagged = [example for example in examples if example.tags]
    tag_lists = [example.tags for example in tagged]
    # Each of the two passes fits a word, or a concept above it, at most twice.
    fits = 4 * min(params.max_words, len({tag for tags in tag_lists for tag in tags}))
    tick = ticker(progress, min(len(tagged), _SURVEYED_IMAGES) + len(tagged) + fits)
    centres, counts = learn_blobs(tagged, params, tick)

    def fit(rows: NDArray[np.intp]) -> WordModel:
        tags = [tag_lists[row] for row in rows]
        return fit_words(counts[rows], tags, params, lexicon, terms=terms, tick=tick)

    rows = np.random.default_rng(params.seed).permutation(len(tagged))
    unseen, seen = np.split(rows, [min(_MOST_HELD_OUT, round(_HELD_OUT_SHARE * len(rows)))])
    truth = [tag_lists[row] for row in unseen]
    words = fit(seen)
    tagger = BhmmmTagger(
        training_data, centres, words, _calibrate(words, counts[unseen], truth), {}
    )
    proposed = [[scored.tag for scored in tagger.tags(counts[row])] for row in unseen]
    for row, tags in zip(unseen, proposed, strict=True):
        held_out(tagged[row], tags)
    quality = held_out_quality(truth, proposed)
    tagger = replace(tagger, words=fit(np.sort(rows)), quality=quality)
    tick(finished=True)
    return tagger


def learn_blobs(
    examples: Sequence[Example], params: Params, tick: Callable[[], None] = lambda: None
) -> tuple[Floats, NDArray[np.uint16]]:
    """The blobs' centres, from a sample of patches, and each example's counts (examples, blobs).

    One picture is in memory at a time. `tick` is called before each is read.
    """
    rng = np.random.default_rng(params.seed)

    def patches(example: Example) -> Floats:
        tick()
        return patch_features(pixels_of(example.load()), params.working_size)

    surveyed = rng.permutation(len(examples))[:_SURVEYED_IMAGES]
    each = _SURVEYED_PATCHES // len(surveyed)
    sample = np.concatenate([rng.choice(patches(examples[index]), each) for index in surveyed])
    centres = kmeans(sample, params.blobs, rng, iterations=12)
    counts = np.empty((len(examples), len(centres)), np.uint16)
    for row, example in enumerate(examples):
        counts[row] = count_blobs(patches(example), centres)
    return centres, counts


def _calibrate(
    words: WordModel, counts: NDArray[np.uint16], truth: Sequence[Sequence[str]]
) -> Calibration:
    scores: list[float] = []
    correct: list[bool] = []
    for image, tags in zip(counts, truth, strict=True):
        row = words.scores(image[None])[0]
        best = np.argsort(-row, kind="stable")[:_CALIBRATED_TAGS]
        scores.extend(calibration_input(row[best]))
        correct.extend(words.terms[word].tag in tags for word in best)
    return fit_calibration(scores, correct)
