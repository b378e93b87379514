"""`sc-ct`: the tagger of Datta, Ge, Li and Wang, "Toward bridging the annotation-retrieval gap
in image search by a generative modeling approach" (2006). This module trains it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tagbridge_models.arrays import Pixels
from tagbridge_models.errors import TrainingError
from tagbridge_models.generative.categoriser import Categoriser
from tagbridge_models.generative.colour_texture import ColourTextureModel
from tagbridge_models.generative.fusion import Fusion
from tagbridge_models.generative.structure import Betas
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import (
    Example,
    HeldOut,
    Progress,
    ignore_held_out,
    ignore_progress,
)
from tagbridge_models.taggers.common import pixels_of, ticker, vocabulary_of
from tagbridge_models.taggers.sc_ct.categories import by_category
from tagbridge_models.taggers.sc_ct.fitting import CategoryFit, CategoryFitter, Survey
from tagbridge_models.taggers.sc_ct.params import PAPER, Params
from tagbridge_models.taggers.sc_ct.split import Split
from tagbridge_models.taggers.sc_ct.tagger import (
    NAME,
    STRUCTURES,
    ScCtTagger,
    load,
)
from tagbridge_models.taggers.sc_ct.tags import TagModel, tag_shares
from tagbridge_models.taggers.sc_ct.tuning import tune
from tagbridge_models.terms import Term

__all__ = ["PAPER", "Params", "ScCtTagger", "check", "load", "train", "train_orders"]

_FEWEST_IMAGES = 10
_MOST_CATEGORIES = 2000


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
    held_out: HeldOut = ignore_held_out,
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
        held_out=held_out,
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
    held_out: HeldOut = ignore_held_out,
) -> list[ScCtTagger]:
    """What `train` gives for each `max_order`, reading the images once.

    The taggers share their extractor, so the `features` of one serve all.
    """
    check(examples, params)
    variants = [replace(params, max_order=order) for order in orders]
    rng = np.random.default_rng(params.seed)
    split = Split.of(examples, validation, lexicon, rng, params.seed)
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
        tune(variant, training_data, split, extractor, categoriser, early_tags, scores, held_out)
        for variant, categoriser, scores in zip(variants, finals, evidence, strict=True)
    )
    taggers = [replace(tagger, tag_model=final_tags) for tagger in tuned]
    tick(finished=True)
    return taggers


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
