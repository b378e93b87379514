from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn import calibration
from sklearn import metrics as reference

from tagbridge.evaluation import datasets, metrics


@pytest.fixture(params=range(5))
def case(request):
    """Truth, scores with many ties, and the tags given."""
    rng = np.random.default_rng(request.param)
    truth = rng.random((60, 8)) < 0.2
    truth[0] = True
    scores = np.round(rng.random(truth.shape) + 0.4 * truth, 1)
    given = scores > 0.9
    given[:, 0] = False
    return truth, scores, given


def test_word_figures_match_scikit_learn(case):
    truth, scores, given = case
    ours = metrics.PerWord.of(truth, given)
    theirs = reference.precision_recall_fscore_support(truth, given, zero_division=0)
    np.testing.assert_allclose([ours.precision, ours.recall, ours.f1], theirs[:3])
    precision, recall = theirs[0].mean(), theirs[1].mean()
    assert ours.summary()["f1_of_means"] == pytest.approx(2 / (1 / precision + 1 / recall))
    np.testing.assert_allclose(
        list(map(metrics.average_precision, truth.T, scores.T)),
        reference.average_precision_score(truth, scores, average=None),
    )


def test_image_figures_match_scikit_learn(case):
    truth, _, given = case
    ours = metrics.per_image(*([np.flatnonzero(row) for row in m] for m in (truth, given)))
    theirs = reference.precision_recall_fscore_support(
        truth, given, average="samples", zero_division=0
    )
    assert (ours["precision"], ours["recall"]) == pytest.approx(theirs[:2])


def test_reliability_matches_scikit_learn():
    rng = np.random.default_rng(0)
    confidences = rng.random(5000)
    right = rng.random(5000) < confidences / 2
    said, found, error = metrics.reliability(confidences, right)
    np.testing.assert_allclose(
        [found, said], calibration.calibration_curve(right, confidences, n_bins=10)
    )
    assert error == pytest.approx(0.25, abs=0.02)


def test_figures_by_rank_and_places():
    hits = np.array([[True, False, True], [False, False, False]])
    precision, recall = metrics.by_rank(hits, np.array([4, 1]))
    np.testing.assert_allclose([precision, recall], [[1 / 2, 1 / 4, 1 / 3], [1 / 8, 1 / 8, 1 / 4]])
    places = metrics.places(np.array([[1, 3, 2]] * 3), np.array([1, 0, -1]))
    assert places[:2].tolist() == [1, 3] and places[2] > 5


ENTRIES = [
    datasets.Labelled(str(n), Path(), None, f"c{n % 2}", ("all", f"w{n % 50}")) for n in range(200)
]


def test_seeded_splits_divide_each_category_without_overlap():
    first, second = datasets.splits(ENTRIES, 2)
    assert first != second and first == datasets.splits(ENTRIES, 1)[0]
    parts = (first.train, first.validation, first.test)
    assert [sum(entry.category == "c0" for entry in part) for part in parts] == [40, 10, 50]
    assert len({entry.id for part in parts for entry in part}) == 200


def test_few_examples_means_at_most_that_many_of_each_word():
    counts = Counter(tag for entry in datasets.with_few_examples(ENTRIES, 5) for tag in entry.tags)
    assert counts == {"all": 5, **{f"w{n}": 4 for n in range(50)}}
