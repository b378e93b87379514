"""The search task: the three scenarios of Datta et al. (2006), then the measures of retrieval.py.

The test images are the database. A result is relevant if its true tags overlap the query's.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from tagbridge.evaluation import metrics
from tagbridge.evaluation.datasets import Split, listed
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.labelled_collection import LabelledCollection
from tagbridge.evaluation.report import Plot, Table, points
from tagbridge.evaluation.tasks import retrieval
from tagbridge.evaluation.tasks.baselines import RegionStrategies, random_tags
from tagbridge.formats.text import decode_text
from tagbridge.search.query.model import Example
from tagbridge_models.arrays import Doubles

_PAIRS, _IMAGES_PER_WORD = 200, 10
_DEPTH = 100
_SCENARIOS = {
    1: "Words on untagged images",
    2: "An untagged example on tagged images",
    3: "An untagged example on untagged images",
}


def measure(experiment: Experiment) -> None:
    options, tables = experiment.options, experiment.report.tables
    absent = options.absent and listed(decode_text(options.absent.read_bytes()))
    translations = options.translations and retrieval.read_translations(options.translations)
    split = experiment.splits("tags")[0]
    loaded = experiment.load_tagger(split)
    collection = LabelledCollection(experiment)
    collection.add(split.test)
    experiment.report.facts |= {"splits": 1, "test_images": len(collection.entries)}
    rankers = ["words", "visual", "hybrid"] if loaded.embedder else ["words"]
    _Scenarios(experiment, collection).compare(split, rankers)
    tables["words"] = retrieval.by_word(experiment, collection)
    if any(entry.captions for entry in split.test):
        tables["captions"] = retrieval.by_caption(experiment, collection)
    if translations:
        tables["languages"] = retrieval.by_language(experiment, collection, translations)
    if absent or options.details:
        _at_both_sizes(experiment, collection, absent or ())


def _at_both_sizes(
    experiment: Experiment, collection: LabelledCollection, absent: Sequence[str]
) -> None:
    """The measures that depend on a collection's size: among the test images, then among all."""
    tested = list(collection.entries)
    others = [entry for entry in experiment.entries if entry.id not in collection.entries]
    details, empty = [], []
    for added in ([], others) if others else ([],):
        collection.add(added)
        if experiment.options.details:
            details.append(retrieval.by_detail(experiment, collection, tested))
        if absent:
            empty.append(retrieval.empty_results(experiment, collection, absent))
    tables = experiment.report.tables
    if details:
        title = "A cut-out of a tenth of an image finds it, with default settings"
        tables["details"] = Table(title, details)
    if empty:
        tables["cutoff"] = Table("With the default ranker and cutoff=auto", empty)


class _Scenarios:
    def __init__(self, experiment: Experiment, collection: LabelledCollection) -> None:
        self._experiment, self._collection = experiment, collection
        self._tags = {id: set(entry.tags) for id, entry in collection.entries.items()}
        self._depth = min(_DEPTH, len(self._tags) - 1)
        self._pairs = _word_pairs(Counter(tag for tags in self._tags.values() for tag in tags))
        self._curves: dict[int, dict[str, tuple[Doubles, Doubles]]] = {n: {} for n in _SCENARIOS}

    def compare(self, split: Split, rankers: Sequence[str]) -> None:
        """Leaves the collection as it found it."""
        collection = self._collection
        irm = RegionStrategies(self._experiment, collection, split.train)
        drawn = random_tags(self._experiment, collection)

        def by_chance(id: str) -> Example:
            return Example({tag.tag: tag.confidence for tag in drawn[id]})

        for ranker in rankers:
            self._record(1, ranker, partial(self._by_words, ranker))
            self._record(
                3, ranker, partial(self._like, collection.examples.__getitem__, ranker=ranker)
            )
        if split.train:
            self._record(1, "IRM", irm.rank_for_words)
        self._record(3, "IRM", partial(self._like, collection.examples.__getitem__, ranker="irm"))

        collection.relabel(collection.machine_tags, human=True)
        among_tagged = partial(self._like, scope="tagged", bag="human")
        for ranker in rankers:
            self._record(
                2, ranker, partial(among_tagged, collection.examples.__getitem__, ranker=ranker)
            )
        self._record(2, "IRM", partial(among_tagged, irm.borrowed_tags, ranker="words"))
        self._record(2, "random tags", partial(among_tagged, by_chance, ranker="words"))

        collection.relabel(drawn, human=False)
        self._record(1, "random tags", partial(self._by_words, "words"))
        self._record(3, "random tags", partial(self._like, by_chance, ranker="words"))
        collection.relabel(collection.machine_tags, human=False)
        self._write()

    def _by_words(self, ranker: str, words: Sequence[str]) -> list[str]:
        return self._collection.find(
            q=", ".join(words), ranker=ranker, cutoff="off", limit=self._depth
        )

    def _like(self, example_of: Callable[[str], Example], id: str, **parameters: str) -> list[str]:
        found = self._collection.find(
            example_of(id), cutoff="off", limit=self._depth + 1, **parameters
        )
        return [other for other in found if other != id]

    def _record(self, scenario: int, name: str, rank: Callable[[Any], list[str]]) -> None:
        queries: Sequence[Any] = self._pairs if scenario == 1 else list(self._tags)
        if not queries:
            return
        hits, totals = np.zeros((len(queries), self._depth), bool), np.zeros(len(queries))
        rankings = self._experiment.each(f"scenario {scenario}, {name}", rank, queries)
        for row, (query, ranking) in enumerate(zip(queries, rankings, strict=True)):
            wanted = set(query) if scenario == 1 else self._tags[query]
            relevant = {id for id, tags in self._tags.items() if tags & wanted and id != query}
            found = [id in relevant for id in ranking[: self._depth]]
            hits[row, : len(found)], totals[row] = found, len(relevant)
        self._curves[scenario][name] = metrics.by_rank(hits, totals)

    def _write(self) -> None:
        report, rank = self._experiment.report, min(10, self._depth)
        rows: dict[str, dict[str, str | float]] = {}
        for scenario, curves in self._curves.items():
            for name, (precision, _) in curves.items():
                row = rows.setdefault(name, {"strategy": name})
                row[f"scenario_{scenario}"] = float(precision[rank - 1])
            ranks = np.arange(1, self._depth + 1)
            for axis, label in (("rank", "results"), ("recall", "recall")) if curves else ():
                series = {
                    name: points(ranks if axis == "rank" else recall, precision)
                    for name, (precision, recall) in curves.items()
                }
                title = f"Scenario {scenario}. {_SCENARIOS[scenario]}"
                report.plots[f"scenario_{scenario}_{axis}"] = Plot(
                    title, label, "precision", series
                )
        report.tables["scenarios"] = Table(f"Precision at {rank}", list(rows.values()))


def _word_pairs(images: Counter[str]) -> list[tuple[str, str]]:
    common = sorted(word for word, count in images.items() if count >= _IMAGES_PER_WORD)
    pairs = list(
        combinations(common if len(common) > 1 else sorted(dict(images.most_common(10))), 2)
    )
    return [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))[:_PAIRS]]
