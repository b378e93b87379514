"""Trains `learned`: corrections to the zero-shot tagger, from a collection's own decisions."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import TrainingError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import (
    Example,
    HeldOut,
    Picture,
    Progress,
    StorableTagger,
    ignore_held_out,
    ignore_progress,
)
from tagbridge_models.taggers.common import check_values, embedding_of, ticker
from tagbridge_models.taggers.learned.anchors import Background
from tagbridge_models.taggers.learned.answers import Answers, Correction, directions, fit_correction
from tagbridge_models.taggers.learned.constants import Constants
from tagbridge_models.taggers.learned.decisions import Decisions
from tagbridge_models.taggers.learned.lists import Lists, fit_lists
from tagbridge_models.taggers.learned.regression import (
    ROWS_AT_ONCE,
    choose_landmarks,
    fit_regression,
)
from tagbridge_models.taggers.learned.tagger import FORMAT, NAME, Model, load
from tagbridge_models.taggers.quality import held_out_quality, judged
from tagbridge_models.taggers.siglip import own_words
from tagbridge_models.taggers.siglip.vocabulary import TextEmbedder
from tagbridge_models.terms import Term

_FEWEST_IMAGES = 2
_MOST_WEIGHTS = 16_000_000
_MOST_WORK = 4e11
"""Images times landmarks squared."""
_MOST_HELD_OUT, _MOST_HELD_OUT_PAIRS = 5000, 6_000_000
_CENTRE_SAMPLE, _CENTRE_PRIOR = 500, 5
"""The pictures whose mean is the collection's centre, and the weight of the model's own mean."""
_BACKGROUND = 100
_PICTURES_A_TICK = 200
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
    """Higher values let a listed tag reach only more similar images."""
    ridge: float = 0.15
    """Higher values trust each single list less."""
    rejection: float = 1.0
    """How much a rejection counts. A confirmation counts 1."""
    landmarks: int = 5000
    """The most images whose embeddings the model keeps."""
    max_words: int = 10_000
    """The most words that are added to the zero-shot tagger's, commonest first."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_values(self, _RANGES, {})


def check(examples: Sequence[Example], params: Params) -> None:
    """Raise `TrainingError` if the labels are not enough to train on. Loads no picture."""
    judged = sum(1 for example in examples if example.tags or example.rejected)
    if judged < _FEWEST_IMAGES:
        raise TrainingError(
            f"{NAME} needs at least {_FEWEST_IMAGES} images with human tags or rejections, and "
            f"found {judged}. Answer some questions in the review queue first."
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
    held_out: HeldOut = ignore_held_out,
    strict: bool = False,
    sample: Sequence[Picture] = (),
    collection_size: int = 0,
    start: siglip.SiglipTagger | None = None,
    embed: Callable[[Sequence[Term], Progress], Floats] | None = None,
    constants: Constants | None = None,
) -> StorableTagger:
    """Fit to all decisions. Quality comes from leaving out one image at a time.

    `terms` is the collection's vocabulary, and with `strict` no word is added to it. `sample` holds
    random pictures of the `collection_size` that it has, judged or not. A caller may save work by
    passing the zero-shot tagger for `terms` as `start`, and a caching `own_words.embed` as `embed`.
    """
    check(examples, params)
    constants, rng = constants or Constants(), np.random.default_rng(params.seed)

    def vectors_of(words: Sequence[Term]) -> Floats:
        return embed(words, progress) if embed else own_words.embed(embedder, words, progress)

    start = start or siglip.build(embedder, lexicon, terms, progress=progress)
    decisions = Decisions.sort(
        [examples[i] for i in rng.permutation(len(examples))],
        start,
        lexicon,
        vectors_of,
        most_new_words=0 if strict and terms else params.max_words,
        collection_size=collection_size,
    )
    fit = _Fit(decisions, params, constants, progress)
    model = fit.model(sample, rng)
    quality = fit.judge(model, held_out)
    fit.tick(finished=True)

    words = decisions.words.to_file()
    manifest = {
        **words.manifest,
        "name": NAME,
        "format": FORMAT,
        "embedding_model": embedder.identity,
        "training_data": training_data,
        "params": asdict(params),
        "constants": asdict(constants),
        "quality": quality,
    }
    arrays = {**words.arrays, **model.correction.to_arrays(), "examples": model.examples}
    arrays |= model.lists.to_arrays() if model.lists else {}
    return load(ModelFile(manifest, arrays), lexicon, start)


class _Fit:
    """The steps of one training, which share the held-out examples and their predictions."""

    def __init__(
        self, decisions: Decisions, params: Params, constants: Constants, progress: Progress
    ) -> None:
        self.decisions, self.params, self.constants = decisions, params, constants
        self.words, self.examples = decisions.words, decisions.examples
        most = max(1, min(_MOST_HELD_OUT, _MOST_HELD_OUT_PAIRS // len(self.words.terms)))
        with_list = decisions.lists.shape[0]
        self.held_lists = range(min(most, with_list))
        self.held = {*self.held_lists, *range(with_list, len(self.examples))[:most]}
        self.regression_left_out: dict[int, Floats] = {}
        self.answers_left_out: dict[int, dict[int, float]] = {}
        self._read_held = cache(self._read)
        self._readings = 0
        readings = len(self.held | {row for row, _, _ in decisions.answers})
        steps = readings // _PICTURES_A_TICK + with_list // ROWS_AT_ONCE + len(self.words.answered)
        self.tick = ticker(progress, steps + 4)

    def model(self, sample: Sequence[Picture], rng: np.random.Generator) -> Model:
        numbers = {self.words.terms[w].tag: row for row, w in enumerate(self.words.taught.tolist())}
        given = [numbers[tag] for example in self.examples for tag in example.tags]
        examples = np.bincount(np.array(given, np.intp), minlength=len(numbers))
        lists = self._lists(rng) if len(self.words.listed) else None
        nothing = Correction(*np.empty((5, 0), np.float32))
        model = Model(self.words, lists, nothing, examples, self.constants)
        return replace(model, correction=self._correction(model, sample))

    def judge(self, model: Model, held_out: HeldOut) -> dict[str, Any]:
        """Tag each held-out example as if the model had not seen it."""
        terms = self.words.terms
        listed = {terms[word].tag for word in self.words.listed.tolist()}
        truth, proposals = [], []
        for row in sorted(self.held):
            embedding, logits = self._before_answers(model, row)
            logits += model.answer_shifts(embedding, logits)
            for word, logit in self.answers_left_out.get(row, {}).items():
                logits[word] = logit
            proposed = [terms[word].tag for word in model.choose(logits, None, ())]
            held_out(self.examples[row], proposed)
            truth.append(self.examples[row].tags)
            proposals.append(judged(self.examples[row], proposed, listed))
        return held_out_quality(truth, proposals)

    def _lists(self, rng: np.random.Generator) -> Lists:
        targets, params = self.decisions.lists, self.params
        images, words = targets.shape
        limits = (params.landmarks, _MOST_WEIGHTS // words, int(math.sqrt(_MOST_WORK / images)))
        regression, left_out = fit_regression(
            self._embeddings,
            targets,
            landmarks=choose_landmarks(targets, min(limits), rng),
            held_out=len(self.held_lists),
            sharpness=params.sharpness,
            ridge=params.ridge,
            tick=self.tick,
        )
        self.regression_left_out = dict(enumerate(left_out))
        zero_shot = np.stack(
            [self._read_held(row)[1][self.words.listed] for row in self.held_lists]
        )
        listed = targets[: len(left_out)].toarray() > 0
        counts = np.asarray(targets.sum(axis=0), np.float32)
        self.tick()
        return fit_lists(
            regression, left_out, zero_shot, listed, counts, images, self.constants, rng
        )

    def _correction(self, model: Model, sample: Sequence[Picture]) -> Correction:
        usual = self.words.scorers[0].zero_shot.background
        vectors = [embedding_of(picture) for picture in sample] or [
            self._read_held(row)[0] for row in sorted(self.held)[:_CENTRE_SAMPLE]
        ]
        total = np.sum([*vectors, _CENTRE_PRIOR * usual], axis=0)
        centre = np.asarray(total / (len(vectors) + _CENTRE_PRIOR), np.float32)

        rows, words, yes = np.array(self.decisions.answers, np.intp).reshape(-1, 3).T
        terms = self.words.answered[words]
        pictures, places = np.unique(rows, return_inverse=True)
        embeddings = np.empty((len(pictures), len(centre)), np.float32)
        logits = np.empty(len(rows), np.float32)
        for place, row in enumerate(pictures.tolist()):
            embeddings[place], every = self._before_answers(model, row)
            logits[places == place] = every[terms[places == place]]
        correction, left_out = fit_correction(
            Answers(places, words, yes > 0, logits),
            embeddings,
            centre,
            self._background(model, sample[:_BACKGROUND] if yes.any() else (), centre),
            self.constants,
            rejection=self.params.rejection,
            tick=self.tick,
        )
        for row, term, logit in zip(rows.tolist(), terms.tolist(), left_out.tolist(), strict=True):
            self.answers_left_out.setdefault(row, {})[term] = logit
        return correction

    def _background(self, model: Model, sample: Sequence[Picture], centre: Floats) -> Background:
        answered = self.words.answered
        embeddings = np.empty((len(sample), len(centre)), np.float32)
        logits = np.empty((len(sample), len(answered)), np.float32)
        for row, picture in enumerate(sample):
            embeddings[row], zero_shot = embedding_of(picture), self.words.read(picture).logits
            logits[row] = model.before_answers(embeddings[row], zero_shot)[answered]
        added = answered >= len(self.words.scorers[0].terms)
        is_new = added & ~np.isin(answered, self.words.listed)
        return Background(directions(embeddings, centre), logits, is_new)

    def _before_answers(self, model: Model, row: int) -> tuple[Floats, Floats]:
        embedding, zero_shot = self._read_held(row) if row in self.held else self._read(row)
        left_out = self.regression_left_out.get(row)
        return embedding, model.before_answers(embedding, zero_shot, left_out)

    def _read(self, row: int) -> tuple[Floats, Floats]:
        """An example's embedding and its zero-shot log-odds."""
        self._readings += 1
        if self._readings % _PICTURES_A_TICK == 0:
            self.tick()
        picture = self.examples[row].load()
        return embedding_of(picture), self.words.read(picture).logits

    def _embeddings(self, rows: Iterable[int]) -> Floats:
        return np.stack([embedding_of(self.examples[row].load()) for row in rows])
