"""The compact form of cells and its kernels, against plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from tagbridge_models.embedding import Cells, CellStack
from tagbridge_models.embedding.boxes import BoxRule, box_around, is_box


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def random_cells(rng, side=7, dimension=768):
    """Like real ones: much in common, and one dimension far larger than the rest."""
    shared = rng.normal(size=dimension) + 15 * np.eye(dimension)[3]
    return unit(shared + rng.normal(size=(side * side, dimension)))


def test_cells_are_small_and_keep_their_cosines():
    exact = random_cells(np.random.default_rng(0))
    cells = Cells.compress(exact)
    assert (cells.side, cells.dimension) == (7, 768)
    assert len(cells.data) < 5400
    assert np.abs(CellStack([cells]).means[0] - exact.mean(axis=0)).max() < 0.012
    errors = cells.cosines(exact) - exact @ exact.T
    assert abs(np.diag(errors).mean()) < 0.01
    assert errors.std() < 0.02


def test_plain_cells_are_marked_and_keep_their_vectors():
    rng = np.random.default_rng(0)
    image = np.full((100, 60, 3), 200, np.uint8)
    image[50:, :30] = rng.integers(0, 256, (50, 30, 3))
    cells = Cells.compress(random_cells(rng, side=2))
    marked = cells.marking_plain(image)
    assert (
        marked.plain.tolist() == CellStack([marked]).plain[0].tolist() == [True, True, False, True]
    )
    np.testing.assert_array_equal(marked.vectors(), cells.vectors())


def test_equal_cells_and_bad_shapes():
    flat = unit(np.ones((4, 64)))
    np.testing.assert_allclose(Cells.compress(flat).vectors(), flat, atol=1e-6)
    for shape in [(5, 64), (4, 60)]:
        with pytest.raises(ValueError, match="square grid"):
            Cells.compress(np.ones(shape, np.float32))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 8), st.sampled_from([64, 768]), st.integers(1, 4))
def test_the_kernels_agree_with_decoded_vectors(seed, side, dimension, count):
    rng = np.random.default_rng(seed)
    example, *pictures = (
        Cells.compress(random_cells(rng, side, dimension)) for _ in range(count + 1)
    )
    text, centre = unit(rng.normal(size=(2, dimension))) * np.float32(0.5)
    stack, decoded = CellStack(pictures), np.array([picture.vectors() for picture in pictures])
    np.testing.assert_allclose(stack.cosines(text), decoded @ text, atol=1e-5)

    def directions(vectors):
        return (vectors - centre) / np.sqrt(1 - 2 * vectors @ centre + centre @ centre)[..., None]

    expected = np.einsum("qd,pcd->pqc", directions(example.vectors()), directions(decoded))
    np.testing.assert_allclose(stack.matches(example, centre), expected.max(axis=2), atol=1e-4)


def test_a_box_lies_around_the_highest_peak_only():
    scores = np.zeros((7, 7), np.float32)
    scores[1:3, 4:6], scores[6, 0] = 1, 0.9
    assert box_around(scores.ravel(), np.zeros(49, bool)) == pytest.approx(
        np.array([4, 1, 6, 3]) / 7, abs=0.04
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 8), st.sampled_from([0, 0.01, 10]))
def test_any_scores_give_a_box_inside_the_picture(seed, side, spread):
    scores = np.random.default_rng(seed).normal(0, spread, side * side).astype(np.float32)
    assert is_box(box_around(scores, scores > spread))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 2**32), st.integers(2, 8))
def test_a_box_is_the_one_that_scipy_finds(seed, side):
    rng, rule = np.random.default_rng(seed), BoxRule()
    scores, plain = rng.normal(0.03, 0.05, side**2).astype(np.float32), rng.random(side**2) < 0.2
    grid = (scores - rule.plain_discount * max(scores.mean(), 0) * plain).reshape(side, side)
    heat = ndimage.zoom(grid.astype(float), 4, order=1, mode="nearest", grid_mode=True)
    places = (np.indices(heat.shape)[::-1] + 0.5) / len(heat)
    heat -= rule.centre_bias * np.square(places - 0.5).sum(axis=0)
    heat -= np.median(heat)

    def region(level):
        parts = ndimage.label(heat >= level * heat.max())[0]
        return parts == parts.flat[heat.argmax()]

    core = region(rule.core)
    centre = np.average(places[:, core], axis=1, weights=heat[core] - rule.core * heat.max())
    half = 1.8 * places[:, region(rule.extent)].std(axis=1) + 0.5 / len(heat)
    half = np.min([half, centre, 1 - centre], axis=0)
    expected = [*(centre - half), *(centre + half)]
    assert box_around(scores, plain) == pytest.approx(expected, abs=0.001)
