"""The shared logistic regression, against scikit-learn's."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from tagbridge_models.logistic import fit_logistic


def sample(count=3000):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(count, 3))
    return design, rng.random(count) < expit(design @ [1.5, -0.5, 0.2]), rng.uniform(0.1, 3, count)


def test_weights_and_a_prior_give_what_scikit_learn_gives():
    design, truth, weights = sample()
    peer = LogisticRegression(C=0.02, fit_intercept=False, tol=1e-10).fit(design, truth, weights)
    found = fit_logistic(design, truth, sample_weights=weights, prior_precision=50)
    np.testing.assert_allclose(found, peer.coef_[0], atol=1e-5)


def test_an_offset_is_a_coefficient_held_fixed():
    design, truth, _ = sample()
    free = fit_logistic(design, truth)
    rest = fit_logistic(design[:, 1:], truth, offset=free[0] * design[:, 0])
    np.testing.assert_allclose(rest, free[1:], atol=1e-5)


def test_without_samples_the_prior_mean_is_the_answer():
    found = fit_logistic(np.empty((0, 2)), [], prior_mean=[2, -1], prior_precision=1)
    assert found.tolist() == [2, -1]
