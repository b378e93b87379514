"""Whether a collection shows a text, by a model whose threshold is the logarithm of its size."""

import math

import numpy as np
import pytest

from tagbridge.search.index.baselines import RANKS
from tagbridge.search.query.constants import Linear
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.search.scoring import cutoff

PRESENCE = Linear({"peak": 1, "size": -1})
TEXT = TextVector(np.zeros(2), np.zeros(2), 0, 0, 0, 0, 0)


def is_shown(scores, population):
    scores = np.random.default_rng(0).permutation(np.float32(scores))
    baselines = np.zeros((len(scores), len(RANKS)))
    return cutoff.is_shown(PRESENCE, scores, scores, baselines, TEXT, population)


def test_many_fair_pictures_show_a_text_where_three_such_would_be_chance():
    fair = math.log(5000) - 2
    assert is_shown([fair] * 200 + [0] * 300, 5000)
    assert not is_shown([fair] * 3 + [0] * 497, 5000)
    assert is_shown([fair + 2.1] * 3 + [0] * 497, 5000)


@pytest.mark.parametrize(("shortlist", "population"), [(1, 1), (9, 9), (1, 5000), (40, 10**6)])
def test_low_scores_show_nothing_however_few_were_compared(shortlist, population):
    assert not is_shown([-1] * shortlist, population)
