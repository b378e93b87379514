"""Confidences and held-out quality, which all trainable taggers share."""

import numpy as np
import pytest
from scipy.special import expit

from tagbridge_models.taggers.calibration import fit_calibration
from tagbridge_models.taggers.quality import held_out_quality


def test_calibration_recovers_the_true_curve():
    rng = np.random.default_rng(0)
    scores = rng.normal(100, 10, 20_000)
    chances = expit(0.2 * scores - 21)
    calibration = fit_calibration(scores, rng.random(len(scores)) < chances)
    np.testing.assert_allclose(calibration.confidence(scores), chances, atol=0.02)


@pytest.mark.parametrize(
    ("scores", "correct"),
    [([], []), ([1], [1]), ([2, 2], [0, 1]), ([0, 1], [0, 1]), ([0, 1], [1, 0]), ([0, 1], [0, 0])],
)
def test_confidence_rises_and_is_never_certain_on_thin_data(scores, correct):
    low, high = fit_calibration(scores, correct).confidence([0, 2])
    assert 0 < low < high < 1


def test_quality_counts_pairs_of_image_and_tag():
    quality = held_out_quality([["sky", "sea"], ["sky"]], [["sky", "cat", "dog"], ["sea"]])
    assert quality == {
        "held_out": 2,
        "precision": 0.25,
        "recall": 0.3333,
        "f1": 0.2857,
        "words": [
            {"tag": "sky", "examples": 2, "precision": 1.0, "recall": 0.5},
            {"tag": "sea", "examples": 1, "precision": 0.0, "recall": 0.0},
        ],
    }


def test_quality_without_held_out_images():
    assert held_out_quality([], [])["f1"] == 0
