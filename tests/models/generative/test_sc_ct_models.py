"""The S-C and C-T models and their fusion, against scipy.stats and the paper's formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from tagbridge_models.generative import gaussians, mixture_order
from tagbridge_models.generative.fusion import METHODS, Fusion, fit_fusion
from tagbridge_models.generative.gaussians import Mixture, Points
from tagbridge_models.generative.structure import Betas, DensityModel, IntervalModel, ratio_sums
from tagbridge_models.vision.segments import Borders


def borders(pairs, ratios):
    return Borders(np.array(pairs, np.int32), np.array(ratios, np.float32))


@pytest.fixture
def betas():
    """Of four pairs of colours, pair 0 is common, 1 is rare, 2 was seen once and 3 never."""
    ratios = [*np.random.default_rng(0).beta(2, 5, 20_000), 0.7, 0.8, 0.95, 0.5]
    return Betas.fit(ratio_sums(borders([0] * 20_000 + [1, 1, 1, 2], ratios), 4))


def test_moment_matching_recovers_a_beta(betas):
    np.testing.assert_allclose(betas.shapes[0], [2, 5], rtol=0.03)


def test_scores_blend_a_pair_with_the_prior_by_its_count(betas):
    rare, prior = stats.beta(*betas.shapes[1]), stats.beta(*betas.shapes[-1])
    image = borders([1, 2, 3], [0.82, 0.32, 0.12])

    def expected(measure):
        first = 3 / 4 * measure(rare, 0.82) + 1 / 4 * measure(prior, 0.82)
        return np.log([first, measure(prior, 0.32), measure(prior, 0.12)]).mean()

    density = DensityModel.of([betas]).scores(image)[0, 0]
    assert density == pytest.approx(expected(lambda beta, x: beta.pdf(x)), abs=1e-4)
    interval, pairs = IntervalModel.of([betas]).scores(image)[:, 0]
    # The tables hold bytes, in steps of 1/32 and 1/16.
    mass = expected(lambda beta, x: beta.cdf(x + 0.03) - beta.cdf(x - 0.02))
    assert interval == pytest.approx(mass, abs=1 / 63)
    assert pairs == pytest.approx(np.log(np.array([4, 2, 1]) / 20_008).mean(), abs=1 / 31)


@pytest.mark.parametrize("ratios", [[], [1, 1, 1], [0.5, 0.5], [1e-6, 1], [1e-6] * 9])
@pytest.mark.parametrize("form", [IntervalModel, DensityModel])
def test_degenerate_ratios_give_finite_scores(form, ratios):
    model = form.of([Betas.fit(ratio_sums(borders([1] * len(ratios), ratios), 4))])
    for image in (borders([], []), borders([1, 1, 2], [1, 0.01, 0.5])):
        assert np.isfinite(model.scores(image)).all()


def clusters(order, count, seed=0):
    rng = np.random.default_rng(seed)
    means, shapes = rng.uniform(-40, 40, (order, 6)), rng.normal(size=(order, 6, 6))
    truth = Mixture(np.full(order, 1 / order), means, shapes @ shapes.mT + np.eye(6))
    parts = zip(truth.means, truth.covariances, strict=True)
    points = np.concatenate([rng.multivariate_normal(*part, count) for part in parts])
    return truth, points.astype(np.float32)


def log_joint(mixture, points):
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    return np.array(
        [np.log(w) + stats.multivariate_normal(m, c).logpdf(points) for w, m, c in parts]
    )


def test_log_densities_match_scipy_near_and_far():
    (first, points), (second, _) = clusters(3, 100), clusters(5, 1, seed=1)
    coefficients = np.concatenate([first.coefficients(), second.coefficients()])
    found = gaussians.log_densities(Points.of(points), coefficients, np.array([[3, 8], [0, 3]]))
    expected = [logsumexp(log_joint(mixture, points), axis=0) for mixture in (second, first)]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-3)


def test_an_em_step_matches_the_textbook():
    truth, points = clusters(3, 90)
    start = replace(truth, covariances=truth.covariances * 200)
    joint = log_joint(start, points)
    shares = np.exp(joint - logsumexp(joint, axis=0))
    fit = gaussians.run_em(Points.of(points), start, floor=0.5, steps=1)
    assert fit.log_likelihood == pytest.approx(logsumexp(joint, axis=0).mean(), abs=1e-3)
    np.testing.assert_allclose(fit.mixture.weights, shares.mean(axis=1), atol=1e-4)
    covariances = [np.cov(points.T, aweights=each, bias=True) + np.eye(6) / 2 for each in shares]
    np.testing.assert_allclose(fit.mixture.covariances, covariances, rtol=1e-3, atol=0.05)


def test_likelihood_never_falls():
    _, points = clusters(6, 200)
    mixture = gaussians.initial_mixture(points, 9, 1e-3, np.random.default_rng(0))
    history = []
    for _ in range(15):
        fit = gaussians.run_em(Points.of(points), mixture, 1e-3, steps=1)
        mixture = fit.mixture
        history.append(fit.log_likelihood)
    assert np.diff(history).min() > -1e-3
    assert history[-1] > history[0] + 0.05


@pytest.mark.parametrize("order", [1, 4])
def test_description_length_finds_the_true_order(order):
    _, points = clusters(order, 500)
    assert mixture_order.fit_mixture(points, 10, 0.05, np.random.default_rng(0)).order == order


def test_merging_joins_the_closest_pair_and_keeps_its_moments():
    mixture = Mixture(np.array([0.3, 0.6, 0.1]), np.array([[0.0], [50], [4]]), np.ones((3, 1, 1)))
    merged = mixture_order.merge_closest(mixture)
    np.testing.assert_allclose(merged.weights, [0.6, 0.4])
    np.testing.assert_allclose(merged.means.ravel(), [50, 1])
    np.testing.assert_allclose(merged.covariances.ravel(), [1, 1 + 0.75 * 0.25 * 16])


@pytest.mark.parametrize("count", [1, 5000])
def test_flat_saturated_colour_keeps_covariances_positive(count):
    points = np.tile(np.float32([3.2, 175.01, -130.3, 0, 0, 0]), (count, 1))
    mixture = mixture_order.fit_mixture(points, 8, 0.05, np.random.default_rng(0))
    assert mixture.order == 1
    assert np.linalg.eigvalsh(mixture.covariances).min() > 0.04


def test_rank_fusion_is_the_weighted_mean_of_ranks():
    evidence = np.float32([[-1, -2, -3], [-9, -1, -5], [0, 0, 0]])
    np.testing.assert_allclose(Fusion.untuned(3, sigma=0.2).fused_ranks(evidence), [1.4, 1.8, 2.8])


def noisy_evidence(strengths, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(8, size=600)
    evidence = rng.normal(size=(600, 3, 8))
    evidence[np.arange(600), :, truth] += strengths
    return evidence.astype(np.float32), truth


def test_fusing_independent_models_beats_either():
    fusion = fit_fusion(*noisy_evidence([1.5, 1.5, 0], 0), sigma=None)
    evidence, truth = noisy_evidence([1.5, 1.5, 0], 1)
    right = {m: (fusion.logits(evidence, m).argmax(axis=1) == truth).mean() for m in METHODS}
    assert min(right["score"], right["rank"]) > max(right["sc"], right["ct"]) + 0.05


def test_a_useless_model_gets_little_weight():
    fusion = fit_fusion(*noisy_evidence([2, 0, 0], 0), sigma=None)
    assert fusion.score_weights[0] > 5 * fusion.score_weights[1:].max()
    assert fusion.sigma <= 0.2
