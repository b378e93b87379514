"""Each objective recovers the model that made its data."""

import csv

import numpy as np
import pytest

from support import ROOT
from tagbridge.evaluation.calibration.search import objectives
from tagbridge.evaluation.calibration.search.objectives import Judged
from tagbridge.evaluation.calibration.search.texts import read_queries
from tagbridge.search.query.constants import Linear, constants_of
from tagbridge_models.embedding.record import shipped_records


def test_ranking_finds_the_weights_of_a_softmax_choice():
    random, queries = np.random.default_rng(0), []
    for _ in range(400):
        a, b, noise = random.normal(size=(3, 20))
        chosen = np.argmax(2 * a - b + random.gumbel(size=20))
        queries.append(Judged({"a": a, "b": 10 * b, "c": noise}, np.arange(20) == chosen))
    fitted = objectives.for_ranking(objectives.equally_weighted([queries]), ["a", "b", "c"])
    assert list(fitted.weights.values()) == pytest.approx([2, -0.1, 0], rel=0.2, abs=0.03)


def test_the_bar_follows_a_feature_of_the_query_within_the_range_that_was_seen():
    random, queries = np.random.default_rng(0), []
    for peak in np.linspace(0, 10, 40):
        scores = random.uniform(-10, 15, 300)
        queries.append(Judged({"score": scores, "peak": peak}, scores > 0.7 * peak + 1))
    bar = objectives.for_bar(objectives.equally_weighted([queries]), ["peak"])
    assert [bar({"peak": peak}) for peak in (0, 10, 1000)] == pytest.approx([1, 8, 8], abs=0.5)


def test_refusing_keeps_out_the_same_share_at_every_size():
    random = np.random.default_rng(0)
    collections = [
        [{"x": random.normal(np.log(size)), "size": np.log(size)} for _ in range(1000)]
        for size in (10, 100, 1000)
    ]
    model = objectives.refusing(Linear({"x": 1.0}), collections, 0.9, largest=1000)
    shares = [np.mean([model(query) < 0 for query in queries]) for queries in collections]
    assert shares == pytest.approx([0.9] * 3, abs=0.02)


def test_no_test_query_is_in_the_fit():
    fitted = {row["query"] for row in read_queries("absent.csv")}
    for path in (ROOT / "benchmarks").glob("absent-*.txt"):
        assert fitted.isdisjoint(path.read_text(encoding="utf-8").splitlines())
    with (ROOT / "benchmarks" / "translations.csv").open(encoding="utf-8") as file:
        tested = {row["en"].removesuffix("s") for row in csv.DictReader(file)}
    assert tested.isdisjoint(
        row["en"].removesuffix("s") for row in read_queries("translations.csv")
    )


@pytest.mark.parametrize("record", shipped_records().values(), ids=shipped_records())
def test_each_shipped_model_has_its_own_constants(record):
    others = [other.search for other in shipped_records().values() if other is not record]
    assert record.search not in others
    assert len(constants_of(record).texts.nonsense) == record.vocabulary.vectors.shape[1]
