"""`learned`: embeddings with a collection's own tags and rejections. This module trains it."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.special import expit

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import TrainingError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Progress, ignore_progress
from tagbridge_models.taggers.common import check_values, ticker, vocabulary_of
from tagbridge_models.taggers.learned.blend import Evidence, fit_weights
from tagbridge_models.taggers.learned.regression import (
    ROWS_AT_ONCE,
    Targets,
    choose_landmarks,
    fit_regression,
)
from tagbridge_models.taggers.learned.tagger import NAME, LearnedTagger, embedding_of, load, trusted
from tagbridge_models.taggers.quality import held_out_quality
from tagbridge_models.taggers.siglip.scoring import ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import TextEmbedder, embed_terms
from tagbridge_models.terms import Term

__all__ = ["LearnedTagger", "Params", "check", "load", "train"]

_FEWEST_IMAGES = 2
_MOST_WEIGHTS = 16_000_000
_MOST_WORK = 4e11
"""Images times landmarks squared."""
_MOST_HELD_OUT, _MOST_HELD_OUT_PAIRS = 5000, 6_000_000
_THRESHOLDS = np.arange(10, 55, 5) / 100
_RANGES = {
    "sharpness": (0.1, 20),
    "ridge": (0.01, 100),
    "rejection": (0, 10),
    "landmarks": (10, 10_000),
    "max_words": (1, 50_000),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True)
class Params:
    sharpness: float = 2.0
    """Higher values let a tag reach only more similar images."""
    ridge: float = 0.15
    """Higher values trust each single image less."""
    rejection: float = 1.0
    """How far below a missing tag a rejection counts. A tag counts 1 above it."""
    landmarks: int = 5000
    """The most images whose embeddings the model keeps."""
    max_words: int = 10_000
    """The most human tags that are learned, commonest first."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_values(self, _RANGES, {})


def check(examples: Sequence[Example], params: Params) -> None:
    """Raise `TrainingError` if the labels are not enough to train on. Loads no picture."""
    tagged = sum(1 for example in examples if example.tags)
    if tagged < _FEWEST_IMAGES:
        raise TrainingError(
            f"{NAME} needs at least {_FEWEST_IMAGES} images with human tags, and found {tagged}. "
            "About 5 examples of each word work well."
        )


def train(
    examples: Sequence[Example],
    params: Params,
    lexicon: Lexicon,
    *,
    embedder: TextEmbedder,
    terms: Sequence[Term] = (),
    training_data: str,
    progress: Progress = ignore_progress,
) -> LearnedTagger:
    """Fit to all images. Confidence and quality come from leaving out one image at a time."""
    check(examples, params)
    rng = np.random.default_rng(params.seed)
    examples = [examples[i] for i in rng.permutation(len(examples))]
    examples = [example for example in examples if example.tags or example.rejected]
    vocabulary = _vocabulary(examples, terms, lexicon, params.max_words)
    zero_shot = ZeroShot.for_model(embedder, progress)
    vectors = embed_terms(embedder, vocabulary, progress).astype(np.float16)

    images, words = len(examples), len(vocabulary)
    held_out = min(images, _MOST_HELD_OUT, _MOST_HELD_OUT_PAIRS // words)
    limits = (params.landmarks, _MOST_WEIGHTS // words, int(math.sqrt(_MOST_WORK / images)))
    tick = ticker(progress, images // ROWS_AT_ONCE + 4)

    def rows(numbers: Iterable[int]) -> Floats:
        return np.stack([embedding_of(examples[number].load()) for number in numbers])

    targets = _targets(examples, vocabulary, lexicon.key, params.rejection)
    regression, left_out = fit_regression(
        rows,
        targets,
        landmarks=choose_landmarks(targets, min(limits), rng),
        held_out=held_out,
        sharpness=params.sharpness,
        ridge=params.ridge,
        tick=tick,
    )
    tick()
    counts = np.asarray((targets > 0).sum(axis=0), np.float32)
    tagged = targets[:held_out].toarray() > 0
    logits = zero_shot.logits(rows(range(held_out)), vectors.astype(np.float32))
    expected_share = np.maximum(expit(logits).mean(axis=0), np.float32(1e-6))
    # One example fewer for every image: a count that fell only for tagged images would reveal them.
    evidence = Evidence(left_out, logits, np.maximum(counts - 1, 0), expected_share, images)
    weights = fit_weights(evidence, tagged, rng)
    tick()
    threshold, quality = _judge(evidence.logits(weights), tagged, vocabulary)
    tick(finished=True)

    manifest = {
        "name": NAME,
        "embedding_model": embedder.identity,
        "training_data": training_data,
        "params": asdict(params),
        "quality": quality,
        "terms": [term.to_dict() for term in vocabulary],
        "images": images,
        "gamma": regression.gamma,
        "weights": list(weights),
        "threshold": threshold,
    }
    arrays = {"vectors": vectors, "examples": counts, "expected_share": expected_share}
    file = ModelFile(manifest, {**arrays, **regression.to_arrays(), **zero_shot.to_arrays()})
    return load(file, lexicon)


def _vocabulary(
    examples: Sequence[Example], terms: Sequence[Term], lexicon: Lexicon, max_words: int
) -> tuple[Term, ...]:
    """The commonest human tags, and all of the user's terms, with or without examples."""
    counts = Counter(tag for example in examples for tag in example.tags)
    common = set(sorted(counts, key=lambda tag: (-counts[tag], tag))[:max_words])
    keys = {lexicon.key(tag) for tag in common}
    tag_lists = [[tag for tag in example.tags if tag in common] for example in examples]
    tag_lists += [[term.tag] for term in terms if lexicon.key(term.tag) not in keys]
    return vocabulary_of(lexicon, tag_lists, terms)


def _targets(
    examples: Sequence[Example],
    vocabulary: Sequence[Term],
    key: Callable[[str], str],
    rejection: float,
) -> Targets:
    """Images by words: 1 for a tag, `-rejection` for a rejection, and 0 where nothing was said."""
    by_key = {key(term.tag): column for column, term in enumerate(vocabulary)}
    spellings = {tag for example in examples for tag in (*example.tags, *example.rejected)}
    columns = {tag: by_key[key(tag)] for tag in spellings if key(tag) in by_key}
    entries = {
        (row, columns[tag]): value
        for row, example in enumerate(examples)
        for tags, value in ((example.tags, 1.0), (example.rejected, -rejection))
        for tag in tags
        if tag in columns
    }
    rows, words = np.array(list(entries)).T
    values = np.array(list(entries.values()), np.float32)
    return coo_array((values, (rows, words)), shape=(len(examples), len(vocabulary))).tocsr()


def _judge(
    logits: Floats, tagged: NDArray[np.bool_], vocabulary: Sequence[Term]
) -> tuple[float, dict[str, Any]]:
    """The confidence from which tags agree best with the held-out human tags, and how well."""
    confidence = expit(logits)

    def f1(threshold: float) -> float:
        proposed = confidence >= threshold
        return float(2 * (proposed & tagged).sum() / max(proposed.sum() + tagged.sum(), 1))

    threshold = float(max(_THRESHOLDS[::-1], key=f1))
    truth = [[vocabulary[word].tag for word in np.flatnonzero(row).tolist()] for row in tagged]
    proposals = [
        [vocabulary[word].tag for word in trusted(np.argsort(-row), row, threshold)]
        for row in logits
    ]
    return threshold, held_out_quality(truth, proposals)
