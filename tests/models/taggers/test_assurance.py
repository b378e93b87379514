"""The confidence bar keeps its assurance."""

import numpy as np
import pytest
from scipy.stats import binomtest

from tagbridge_models.taggers.assurance import Precision, answers_needed, lowest_bar

CONFIDENCES = np.linspace(0.5, 1, 2001)
CHANCES = {
    "calibrated": CONFIDENCES,
    "just short everywhere": np.full_like(CONFIDENCES, 0.899),
    "worst at the top": np.where(CONFIDENCES > 0.9, 0.8, 0.93),
    "a cliff": np.where(CONFIDENCES > 0.8, 0.99, 0.5),
}


def audits(chances, size, count=1000):
    """The true precision from the bar of each simulated audit, or nan where there is no bar."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        drawn = rng.integers(len(chances), size=size)
        bar = lowest_bar(CONFIDENCES[drawn], rng.random(size) < chances[drawn], 0.9)
        yield np.nan if bar is None else chances[bar <= CONFIDENCES].mean()


@pytest.mark.parametrize("size", [60, 400])
@pytest.mark.parametrize("tagger", CHANCES)
def test_the_precision_falls_short_in_at_most_one_audit_in_twenty(tagger, size):
    assert np.mean(np.array(list(audits(CHANCES[tagger], size))) < 0.9) <= 0.05


def test_a_bar_is_found_where_there_is_one():
    assert np.isfinite(list(audits(CHANCES["a cliff"], 300, 200))).mean() > 0.85


def test_the_bound_is_the_exact_binomial_one():
    expected = binomtest(47, 50, alternative="greater").proportion_ci().low
    assert Precision.of(np.arange(50) < 47).low == pytest.approx(expected)


def test_29_right_answers_are_the_fewest_that_show_nine_in_ten():
    confidences, right = np.linspace(0.6, 0.9, 29), np.ones(29, bool)
    assert lowest_bar(confidences, right, 0.9) == 0.6
    assert lowest_bar(confidences[1:], right[1:], 0.9) is None
    assert answers_needed(confidences[9:], right[9:], 0.9) == 9
