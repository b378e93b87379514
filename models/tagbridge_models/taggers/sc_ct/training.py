"""`sc-ct`: the tagger of Datta, Ge, Li and Wang, "Toward bridging the annotation-retrieval gap
in image search by a generative modeling approach" (2006). This module trains it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.errors import TrainingError
from tagbridge_models.generative.categoriser import Categoriser, Extractor
from tagbridge_models.generative.colour_texture import ColourTextureModel
from tagbridge_models.generative.fusion import Fusion, fit_fusion
from tagbridge_models.generative.structure import Betas
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Progress, ignore_progress
from tagbridge_models.taggers.calibration import fit_calibration
from tagbridge_models.taggers.common import pixels_of, ticker, vocabulary_of
from tagbridge_models.taggers.quality import held_out_quality
from tagbridge_models.taggers.sc_ct.categories import by_category, with_tags
from tagbridge_models.taggers.sc_ct.fitting import CategoryFit, CategoryFitter, Survey
from tagbridge_models.taggers.sc_ct.params import PAPER, Params
from tagbridge_models.taggers.sc_ct.tagger import (
    NAME,
    STRUCTURES,
    ScCtTagger,
    calibration_input,
    load,
)
from tagbridge_models.taggers.sc_ct.tags import TagModel, tag_shares
from tagbridge_models.terms import Term

__all__ = ["PAPER", "Params", "ScCtTagger", "check", "load", "train", "train_orders"]

_FEWEST_IMAGES = 10
_MOST_CATEGORIES = 2000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 1000
_MOST_TAGS = 7


def check(examples: Sequence[Example], params: Params) -> None:
    """Raise `TrainingError` if the labels are not enough to train on. Loads no picture."""
    labelled = sum(1 for example in examples if example.tags or example.category)
    if labelled < _FEWEST_IMAGES:
        raise TrainingError(
            f"{NAME} needs at least {_FEWEST_IMAGES} images with tags or a category, and there "
            f"are {labelled}. About 40 for each kind of picture work well."
        )
    named = len({example.category for example in examples if example.category})
    if named > _MOST_CATEGORIES:
        raise TrainingError(
            f"{NAME} learns at most {_MOST_CATEGORIES} categories, and there are {named}. "
            "Merge some, or give tags alone."
        )
    if named < 2 and len(by_category(examples, params.seed)) < 2:
        raise TrainingError(
            f"{NAME} needs at least 2 categories, or 2 groups of images with different tags, "
            "and these images are all labelled alike."
        )


def train(
    examples: Sequence[Example],
    params: Params,
    lexicon: Lexicon,
    *,
    terms: Sequence[Term] = (),
    training_data: str,
    validation: Sequence[Example] | None = None,
    progress: Progress = ignore_progress,
) -> ScCtTagger:
    """Fit the models, then choose the fusion, the cut-off and the confidences on unseen images.

    Those are `validation`, if given. Otherwise they are a part of `examples`, and join the
    models afterwards.
    """
    return train_orders(
        examples,
        params,
        lexicon,
        [params.max_order],
        terms=terms,
        training_data=training_data,
        validation=validation,
        progress=progress,
    )[0]


def train_orders(
    examples: Sequence[Example],
    params: Params,
    lexicon: Lexicon,
    orders: Sequence[int],
    *,
    terms: Sequence[Term] = (),
    training_data: str,
    validation: Sequence[Example] | None = None,
    progress: Progress = ignore_progress,
) -> list[ScCtTagger]:
    """What `train` gives for each `max_order`, reading the images once.

    The taggers share their extractor, so the `features` of one serve all.
    """
    check(examples, params)
    variants = [replace(params, max_order=order) for order in orders]
    rng = np.random.default_rng(params.seed)
    split = _Split.of(examples, validation, lexicon, rng, params.seed)
    survey = Survey.of([example for group in split.first for example in group], rng)
    tick = ticker(progress, len(survey) + split.readings + 2 * len(split.names))

    def read(example: Example) -> Pixels:
        tick()
        return pixels_of(example.load())

    extractor = survey.fit(params, read, rng)
    fitter = CategoryFitter(extractor, params.samples, orders, read, params.seed)
    early, final = zip(*map(fitter.fit, split.first, split.later), strict=True)
    trials = _categorisers(early, params, tick)
    finals = _categorisers(final, params, tick) if any(split.later) else trials
    evidence = np.empty((len(trials), len(split.unseen), 3, len(split.names)), np.float32)
    for index, example in enumerate(split.unseen):
        features = extractor.features(read(example))
        evidence[:, index] = [trial.evidence(features, params.fusion) for trial in trials]
    tag_lists = [example.tags for group in split.everything for example in group]
    vocabulary = vocabulary_of(lexicon, tag_lists, terms)
    early_tags = _tag_model(split.first, vocabulary, lexicon)
    final_tags = _tag_model(split.everything, vocabulary, lexicon)
    tuned = (
        _tune(variant, training_data, split, extractor, categoriser, early_tags, scores)
        for variant, categoriser, scores in zip(variants, finals, evidence, strict=True)
    )
    taggers = [replace(tagger, tag_model=final_tags) for tagger in tuned]
    tick(finished=True)
    return taggers


@dataclass(frozen=True)
class _Split:
    """Each category's images: those fitted `first`, and those added `later`, after tuning."""

    names: tuple[str, ...]
    first: list[list[Example]]
    later: list[list[Example]]
    unseen: list[Example]

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        validation: Sequence[Example] | None,
        lexicon: Lexicon,
        rng: np.random.Generator,
        seed: int,
    ) -> "_Split":
        groups = with_tags(by_category(examples, seed), lexicon.key)
        if validation is not None:
            tagged = {example.category for example in examples if example.tags}
            names = {name: group[0].tags for name, group in groups.items() if name not in tagged}
            unseen = [
                replace(each, tags=each.tags or names.get(each.category or "", ()))
                for each in validation
            ]
            return cls(tuple(groups), list(groups.values()), [[] for _ in groups], unseen)
        share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / sum(map(len, groups.values())))
        first, later = [], []
        for name, group in groups.items():
            shuffled = [replace(group[i], category=name) for i in rng.permutation(len(group))]
            count = min(len(group) // 2, max(1, round(share * len(group))))
            later.append(shuffled[:count])
            first.append(shuffled[count:])
        return cls(tuple(groups), first, later, [each for group in later for each in group])

    @property
    def everything(self) -> list[list[Example]]:
        return [first + later for first, later in zip(self.first, self.later, strict=True)]

    @property
    def readings(self) -> int:
        return sum(map(len, self.everything)) + len(self.unseen)


def _categorisers(
    fits: Sequence[CategoryFit], params: Params, tick: Callable[[], None]
) -> list[Categoriser]:
    """One for each maximum order."""

    def betas() -> Iterator[Betas]:
        for fit in fits:
            tick()
            yield fit.betas

    structure = STRUCTURES[params.beta].of(betas())
    return [
        Categoriser(structure, ColourTextureModel.of(mixtures), Fusion.untuned(len(fits)))
        for mixtures in zip(*(fit.mixtures for fit in fits), strict=True)
    ]


def _tag_model(
    groups: Sequence[Sequence[Example]], terms: tuple[Term, ...], lexicon: Lexicon
) -> TagModel:
    tags = [[example.tags for example in group] for group in groups]
    return TagModel(terms, tag_shares(tags, terms), lexicon)


def _tune(
    params: Params,
    training_data: str,
    split: _Split,
    extractor: Extractor,
    categoriser: Categoriser,
    tag_model: TagModel,
    evidence: Floats,
) -> ScCtTagger:
    """All that is chosen or measured on the unseen images, from their `evidence`."""
    columns = {name: column for column, name in enumerate(split.names)}
    truth = np.array([columns.get(each.category or "", -1) for each in split.unseen], np.intp)
    fusion = fit_fusion(evidence[truth >= 0], truth[truth >= 0], params.sigma)
    tagged = [(each.tags, e) for each, e in zip(split.unseen, evidence, strict=True) if each.tags]
    scores: list[float] = []
    correct: list[bool] = []
    candidates = []
    for tags, image in tagged:
        relevance = tag_model.from_evidence(image, fusion, params)
        candidates.append(len(relevance.candidates))
        scores.extend(relevance.scores[relevance.candidates])
        correct.extend(tag_model.terms[index].tag in tags for index in relevance.candidates)
    chosen = _epsilon([tags for tags, _ in tagged], candidates)
    tagger = ScCtTagger(
        params,
        training_data,
        split.names,
        extractor,
        replace(categoriser, fusion=fusion),
        tag_model,
        fit_calibration(calibration_input(scores), correct),
        chosen if params.epsilon is None else params.epsilon,
        quality={},
    )
    proposed = [[scored.tag for scored in tagger.tags(image)] for _, image in tagged]
    return replace(tagger, quality=held_out_quality([tags for tags, _ in tagged], proposed))


def _epsilon(tags: Sequence[Sequence[str]], candidates: Sequence[int]) -> float:
    """The percentile that gives twice as many tags as people gave, and at most the paper's 7."""
    if not any(candidates):
        return 0.6
    wanted = min(_MOST_TAGS, 2 * float(np.mean([len(each) for each in tags])))
    return round(max(0.0, 1 - wanted / float(np.mean(candidates))), 4)
