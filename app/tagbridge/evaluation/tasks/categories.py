"""Top-1 to top-5 accuracy of S-C, C-T and both fusions: Datta et al. (2006), section 4.1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import labels, metrics
from tagbridge.evaluation.datasets import Labelled, Split
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.report import Confusion, Plot, Row, Table, averaged, points
from tagbridge_models.arrays import Doubles
from tagbridge_models.generative.fusion import Method
from tagbridge_models.taggers import sc_ct
from tagbridge_models.taggers.sc_ct.tagger import NAME, ScCtTagger

_METHODS: dict[Method, str] = {
    "sc": "S-C",
    "ct": "C-T",
    "rank": "rank fusion",
    "score": "score fusion",
}
_ORDERS = (1, 2, 4, 6, 10, 16, 24, 48)


@dataclass(frozen=True)
class _Outcome:
    """One tagger's scores, each of shape (test images, categories)."""

    tagger: ScCtTagger
    test: Sequence[Labelled]
    scores: dict[Method, Doubles]

    def places(self, method: Method) -> NDArray[np.intp]:
        columns = {name: column for column, name in enumerate(self.tagger.categories)}
        truth = np.array([columns.get(entry.category or "", -1) for entry in self.test])
        return metrics.places(self.scores[method], truth)

    def accuracy(self, method: Method, top: int = 1) -> float:
        return float((self.places(method) <= top).mean())

    def rows(self) -> list[Row]:
        return [
            {"model": name, **{f"top_{top}": self.accuracy(method, top) for top in range(1, 6)}}
            for method, name in _METHODS.items()
        ]


def measure(experiment: Experiment) -> None:
    if experiment.options.tagger != NAME:
        raise InvalidInputError(f"Only {NAME} predicts categories. Use --tagger {NAME}.")
    splits = experiment.splits("category")
    outcomes = [_test(experiment, _taggers(experiment, split), split.test)[0] for split in splits]
    rows = averaged([outcome.rows() for outcome in outcomes], "top_1")
    experiment.report.tables["accuracy"] = Table(
        "Share of images whose category is in the top n", rows
    )
    experiment.report.confusion = _confusion(outcomes)
    if experiment.options.variants and experiment.trains:
        _compare_orders(experiment, splits[0])


def _taggers(
    experiment: Experiment, split: Split, orders: Sequence[int] = ()
) -> Sequence[ScCtTagger]:
    if not experiment.trains:
        shipped = experiment.load_tagger(split).tagger
        assert isinstance(shipped, ScCtTagger)
        return [shipped]
    entries = experiment.training_part(split.train)
    with experiment.timing(len(entries)):
        return sc_ct.train_orders(
            labels.pixel_examples(entries),
            experiment.params,
            experiment.context.models.lexicon,
            orders or [experiment.params.max_order],
            training_data=experiment.options.folder.name,
            validation=labels.pixel_examples(split.validation) or None,
            progress=experiment.progress("training"),
        )


def _test(
    experiment: Experiment, taggers: Sequence[ScCtTagger], test: Sequence[Labelled]
) -> list[_Outcome]:
    def score(entry: Labelled) -> list[dict[Method, Doubles]]:
        features = taggers[0].features(labels.pixels_of(entry))
        return [tagger.category_scores(features) for tagger in taggers]

    found = experiment.each("test images", score, test)
    return [
        _Outcome(
            tagger, test, {m: np.array([image[index][m] for image in found]) for m in _METHODS}
        )
        for index, tagger in enumerate(taggers)
    ]


def _confusion(outcomes: Sequence[_Outcome]) -> Confusion:
    pairs = [
        (entry.category or "", outcome.tagger.categories[best])
        for outcome in outcomes
        for entry, best in zip(
            outcome.test, outcome.scores[outcome.tagger.params.fusion].argmax(axis=1), strict=True
        )
    ]
    places = {name: place for place, name in enumerate(sorted({n for pair in pairs for n in pair}))}
    counts = np.zeros((len(places), len(places)), int)
    for true, predicted in pairs:
        counts[places[true], places[predicted]] += 1
    return Confusion(list(places), counts.tolist())


def _compare_orders(experiment: Experiment, split: Split) -> None:
    """The paper's figure 5."""
    outcomes = _test(experiment, _taggers(experiment, split, _ORDERS), split.test)
    title = "Top-1 accuracy by the most components of a mixture, on the first split"
    curves = {name: [o.accuracy(method) for o in outcomes] for method, name in _METHODS.items()}
    rows: list[Row] = [
        {"model": name, **dict(zip(map(str, _ORDERS), curve, strict=True))}
        for name, curve in curves.items()
    ]
    experiment.report.tables["orders"] = Table(title, rows)
    series = {name: points(_ORDERS, curve) for name, curve in curves.items()}
    experiment.report.plots["orders"] = Plot(title, "mixture order", "accuracy", series)
