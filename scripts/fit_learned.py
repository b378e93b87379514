"""Compare the constants of `learned` with their neighbours, and refit the blend's prior.

    python scripts/fit_learned.py DATA

DATA holds corel5k, coco and met. corel5k's test split is never read. coco and met are too small to
set a part aside, so they are split with other seeds than `tagbridge evaluate` uses. The figures
are for a person to choose by: a constant should help on every set, and hurt no kind of reviewer.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from tagbridge.evaluation import datasets
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.evaluation.experiment import Experiment, Options
from tagbridge.evaluation.metrics import PerWord, marks
from tagbridge.evaluation.tasks import teaching
from tagbridge.services.runtime.context import build_context
from tagbridge.settings import Settings
from tagbridge_models.taggers.base import Example, ignore_progress
from tagbridge_models.taggers.learned.constants import Constants

FIRST_SEED = 100
FOR_LISTS = ("listed_bar", "restored", "unused_term")
RARITIES = (0.15, 0.3, 0.5)
REVIEWERS = (teaching.Reviewer(), teaching.Reviewer(only=False), teaching.Reviewer(mistakes=0.1))


def lessons(context, folder, seeds):
    options = Options(folder, "teaching", "learned", splits=seeds)
    experiment = Experiment(context, options, lambda *_: None)
    entries = [replace(e, split=None) for e in experiment.entries if e.split != "test" and e.tags]
    entries = datasets.sample(entries, 1000)
    splits = datasets.splits(entries, FIRST_SEED + seeds)[FIRST_SEED:]
    return teaching.prepare(experiment, splits)


def from_lists(lesson, constants, examples_per_word=None):
    entries = lesson.reviewed
    if examples_per_word:
        entries = datasets.with_few_examples(entries, examples_per_word)
    examples = [Example(partial(lesson.pictures.get, entry.id), entry.tags) for entry in entries]
    return lesson.train(examples, constants)


def list_figures(lesson, constants):
    """F1 of the tags given freely, and F1 of means at five tags, for whole and partial lists."""
    words = sorted({tag for entry in lesson.unseen for tag in entry.tags})
    truth = marks([entry.tags for entry in lesson.unseen], words)
    for examples_per_word in (None, 5):
        tagger = from_lists(lesson, constants, examples_per_word)
        five = marks([lesson.tags(tagger, entry, 5) for entry in lesson.unseen], words)
        yield lesson.f1(tagger)
        yield PerWord.of(truth, five).summary()["f1_of_means"]


def catalogue_figures(context, folder):
    """F1 of means at five tags from a large catalogue, on its words that the held-out part has."""
    options = Options(folder, "teaching", "learned", train_images=10**6)
    experiment = Experiment(context, options, lambda *_: None)
    entries = [e for e in experiment.entries if e.split == "train" and e.tags]
    entries = [entries[i] for i in np.random.default_rng(0).permutation(len(entries))]
    splits = [
        datasets.Split(entries[:at] + entries[at + 500 :], [], entries[at : at + 500])
        for at in (0, 500)
    ]
    found = defaultdict(list)
    for lesson in teaching.prepare(experiment, splits):
        sides = ({tag for e in side for tag in e.tags} for side in (lesson.reviewed, lesson.unseen))
        words = sorted(set.intersection(*sides))
        truth = marks([entry.tags for entry in lesson.unseen], words)
        for rarity in RARITIES:
            tagger = from_lists(lesson, Constants(rarity=rarity))
            others = {term.tag for term in tagger.terms} - set(words)
            pictures = (lesson.pictures[entry.id] for entry in lesson.unseen)
            five = [tagger.annotate(picture, limit=5, blocked=others).tags for picture in pictures]
            given = marks([[tag.tag for tag in tags] for tags in five], words)
            found[rarity].append(PerWord.of(truth, given).summary()["f1_of_means"])
    return {rarity: round(float(np.mean(each)), 3) for rarity, each in found.items()}


def answer_figures(lesson, constants):
    """For each reviewer, the mean change of F1 over the steps."""
    for reviewer in REVIEWERS:
        start, *later = lesson.curve(reviewer, constants)
        yield np.mean(later) - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", default=["corel5k", "coco", "met"])
    parser.add_argument("--constants", nargs="*", default=list(asdict(Constants())))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        context = build_context(Settings(data_dir=folder), ignore_progress, CachingEmbedder)
        sets = {name: lessons(context, args.data / name, args.seeds) for name in args.sets}
        for name in args.constants:
            if name == "rarity":
                print(f"\n{name}: {catalogue_figures.__doc__}")
                print(catalogue_figures(context, args.data / "corel5k"))
                continue
            figures = list_figures if name in FOR_LISTS else answer_figures
            print(f"\n{name}: {figures.__doc__}")
            for value in np.multiply(getattr(Constants(), name), (0.5, 1, 2)).tolist():
                constants = Constants(**{name: value})
                means = {
                    key: np.mean([list(figures(each, constants)) for each in found], axis=0)
                    for key, found in sets.items()
                }
                print(f"{value:6.2f}", *(f"{key} {row.round(3)}" for key, row in means.items()))
        first = next(iter(sets.values()))
        weights = [from_lists(lesson, None).model.lists.weights for lesson in first]
        print(f"\nPRIOR_WEIGHTS from {args.sets[0]}:", np.mean(weights, axis=0).round(2).tolist())


if __name__ == "__main__":
    main()
