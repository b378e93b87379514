"""The fit to single answers, and the choice of questions."""

from itertools import islice

import numpy as np
from scipy.special import expit

from tagbridge_models.logistic import fit_logistic
from tagbridge_models.taggers.learned import questions
from tagbridge_models.taggers.learned.answers import laplace


def test_the_laplace_fit_and_its_leaving_out_agree_with_plain_logistic_regression():
    rng = np.random.default_rng(0)
    design, offsets = rng.normal(size=(60, 5)), rng.normal(size=60)
    yes = rng.random(60) < expit(offsets + design[:, 0])
    prior = design @ design.T
    duals, left_out = laplace(prior, offsets, yes, np.ones(60))

    def plain(rows):
        return design @ fit_logistic(
            design[rows], yes[rows], offset=offsets[rows], prior_precision=1
        )

    np.testing.assert_allclose(prior @ duals, plain(np.arange(60)), atol=0.02)
    refitted = [plain(np.arange(60) != row)[row] for row in range(60)]
    np.testing.assert_allclose(left_out, refitted, atol=0.1)


def test_questions_go_to_common_doubtful_words_and_come_once():
    embeddings = np.random.default_rng(0).normal(size=(12, 64)).astype(np.float32)
    confidences = [{"boat": 0.5, "sky": 0.5, "sun": 0.99, "cat": 0.001} for _ in range(12)]
    confidences[0]["rare"] = 0.5
    answered = [{"sky"} if row < 8 else set() for row in range(12)]
    order = list(questions.best_first(embeddings, confidences, answered))
    assert [word for _, word in islice(order, 2)] == ["boat", "boat"]
    assert len(set(order)) == len(order) == 12 + 4 + 12 + 1
    assert {word for _, word in order[-12:]} == {"sun"}
