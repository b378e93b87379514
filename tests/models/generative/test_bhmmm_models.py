"""The parts of the hierarchical mixtures, each against a library or a slow, obvious version."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma, logsumexp

from tagbridge_models.errors import TrainingError
from tagbridge_models.generative.dirichlet import fit_dirichlet, inverse_digamma
from tagbridge_models.generative.hierarchical import WordMixtures
from tagbridge_models.generative.multinomials import e_step, fit_mixture, m_step
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import bhmmm
from tagbridge_models.vision.blobs import count_blobs, patch_features

LEXICON = Lexicon.load()
BLOBS = 12
ADDED = np.full(BLOBS, 0.1, np.float32)


def images(rng, blobs, count, draws=30):
    """Counts of images that show only the given blobs."""
    theta = np.isin(np.arange(BLOBS), blobs) / len(blobs)
    return rng.multinomial(draws, theta, count).astype(np.float32)


def test_inverse_digamma_inverts():
    x = np.logspace(-5, 6, 200)
    np.testing.assert_allclose(inverse_digamma(digamma(x)), x, rtol=1e-8)


@pytest.mark.parametrize("phi", [[0.2, 0.5, 0.1, 0.9], [30.0, 5.0, 12.0, 80.0]])
def test_the_dirichlet_fit_is_equation_7s_fixed_point_and_finds_the_truth(phi):
    mean_log = np.log(np.random.default_rng(0).dirichlet(phi, 5000)).mean(axis=0)
    fitted = fit_dirichlet(mean_log)
    np.testing.assert_allclose(digamma(fitted), digamma(fitted.sum()) + mean_log, atol=1e-5)
    np.testing.assert_allclose(fitted, phi, rtol=0.06)


@pytest.mark.parametrize("theta", [[0.25, 0.75], [1.0]])
def test_equal_samples_give_a_finite_prior(theta):
    fitted = fit_dirichlet(np.log(theta))
    np.testing.assert_allclose(fitted / fitted.sum(), theta, atol=1e-4)


def test_em_never_lowers_the_posterior():
    rng = np.random.default_rng(0)
    counts = np.vstack([images(rng, range(8), 30, 5), images(rng, range(4, 12), 30, 5)])
    responsibilities = rng.dirichlet(np.ones(3), len(counts))
    posteriors = []
    for _ in range(25):
        mixture = m_step(counts, responsibilities, ADDED)
        likelihood = logsumexp(mixture.log_joint(counts), axis=1).sum()
        posteriors.append(likelihood + (mixture.log_theta @ ADDED).sum())
        responsibilities = e_step(counts, mixture)
    assert np.diff(posteriors).min() > -1e-8
    assert posteriors[-1] > posteriors[0] + 10


def test_em_finds_the_components_and_their_weights():
    rng = np.random.default_rng(1)
    counts = np.vstack([images(rng, [0, 1], 75), images(rng, [5, 6, 7, 8], 25)])
    mixture = fit_mixture(counts, 2, ADDED, rng)
    rare, common = np.argsort(mixture.log_weights)
    np.testing.assert_allclose(np.exp(mixture.log_weights[[rare, common]]), [0.25, 0.75], 1e-4)
    np.testing.assert_allclose(np.exp(mixture.log_theta[rare, 5:9]), 0.25, atol=0.04)


def test_few_equal_or_empty_images_get_fewer_components():
    rng = np.random.default_rng(2)
    three = images(rng, range(BLOBS), 3)
    for counts, components in (three, 3), (three[[0] * 9], 1), (0 * three, 1):
        mixture = fit_mixture(counts, 25, ADDED, rng)
        assert len(mixture.log_weights) == components
        assert np.isfinite(mixture.log_theta).all()


def test_word_likelihoods_are_equation_1():
    rng = np.random.default_rng(3)
    mixtures = [fit_mixture(images(rng, range(BLOBS), 9), j, ADDED, rng) for j in (1, 4, 2)]
    image = images(rng, range(BLOBS), 1, draws=4)

    def likelihood(mixture):
        thetas = np.exp(mixture.log_theta.astype(float))
        chances = [stats.multinomial(4, theta / theta.sum()).pmf(image[0]) for theta in thetas]
        return np.log(np.exp(mixture.log_weights) @ chances)

    # Equation 2 leaves out the multinomial coefficient, which is the same for every word.
    coefficient = stats.multinomial(4, np.full(BLOBS, 1 / BLOBS)).logpmf(image[0]) + 4 * np.log(12)
    found = WordMixtures.of(mixtures).log_likelihoods(image)[0] + coefficient
    np.testing.assert_allclose(found, list(map(likelihood, mixtures)), atol=4 / 32)


@pytest.fixture
def zoo():
    """Big cats show blobs 0-3 and vehicles 6-11. The one lion shows only blob 0."""
    rng = np.random.default_rng(4)
    shown = {"tiger": (range(4), 20), "lion": ([0], 1), "car": (range(6, 12), 40)}
    shown["truck"] = (range(8, 12), 40)
    counts = np.vstack([images(rng, blobs, count, 8) for blobs, count in shown.values()])
    return counts, [[tag] for tag, (_, count) in shown.items() for _ in range(count)]


def lion_theta(zoo, **params):
    model = bhmmm.fit_words(*zoo, replace(bhmmm.PAPER, components=5, **params), LEXICON)
    word = [term.tag for term in model.terms].index("lion")
    return np.exp(model.mixtures.components.log_theta[model.mixtures.starts[word]])


def test_a_rare_word_borrows_from_its_relatives(zoo):
    alone, shared, inherited = (
        lion_theta(zoo, prior=prior) for prior in ("none", "two-level", "multi-level")
    )
    tigers_blob, cars_blob = 2, 9
    assert alone[tigers_blob] == alone[cars_blob]
    assert shared[cars_blob] > shared[tigers_blob] > alone[tigers_blob]
    assert inherited[tigers_blob] > 2 * inherited[cars_blob]


def test_the_mode_is_floored_where_prior_counts_are_below_one(zoo):
    theta = lion_theta(zoo, prior="two-level", estimate="mode")
    assert theta[1:].min() == theta[1:].max() == pytest.approx(0.01 / 7.2, rel=0.1)


def test_draws_limit_the_evidence_of_large_images_only(zoo):
    model = bhmmm.fit_words(*zoo, bhmmm.Params(counts="raw", draws=8), LEXICON)
    unlimited = replace(model, params=bhmmm.PAPER)
    image = zoo[0][:1]
    np.testing.assert_allclose(model.scores(100 * image), unlimited.scores(image), atol=1e-4)
    np.testing.assert_allclose(model.scores(image / 2), unlimited.scores(image / 2), atol=1e-4)


def test_the_commonest_words_are_kept(zoo):
    model = bhmmm.fit_words(*zoo, bhmmm.Params(max_words=3), LEXICON)
    assert [term.tag for term in model.terms] == ["car", "tiger", "truck"]


def test_counts_need_their_tags(zoo):
    with pytest.raises(TrainingError, match="needs a list of tags"):
        bhmmm.fit_words(zoo[0], zoo[1][1:], bhmmm.Params(), LEXICON)


def test_blobs_tell_the_direction_of_texture_and_the_height_in_the_frame():
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[::2] = 200
    across, down = patch_features(stripes, 64), patch_features(stripes.transpose(1, 0, 2), 64)
    assert across.shape == (15 * 15, 9)
    centres = np.stack([across[0], across[-1], down[0], down[-1]])
    top, bottom, *others = count_blobs(across, centres)
    assert others == [0, 0]
    assert sorted([top, bottom]) == [7 * 15, 8 * 15]
