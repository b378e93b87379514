"""Each fast image kernel against a library or a slow, obvious version."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import pywt
from scipy.spatial.distance import cdist
from skimage.color import rgb2luv
from skimage.measure import label

from tagbridge_models.vision import regions
from tagbridge_models.vision.blocks import block_features
from tagbridge_models.vision.colour import to_luv, to_rgb
from tagbridge_models.vision.kmeans import kmeans, nearest
from tagbridge_models.vision.resize import to_working_size
from tagbridge_models.vision.segments import border_ratios


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def patches(seed, count=4):
    return noise(count, count, seed).repeat(32, axis=0).repeat(32, axis=1)


def test_luv_matches_scikit_image_and_converts_back():
    pixels = noise(60, 50)
    pixels[0, :3] = [[0, 0, 0], [255, 255, 255], [1, 2, 1]]
    np.testing.assert_allclose(to_luv(pixels), rgb2luv(pixels), atol=0.01)
    np.testing.assert_array_equal(to_rgb(to_luv(pixels)), pixels)


def test_luv_accepts_views_and_leaves_its_input_writable():
    pixels = noise(8, 8)
    np.testing.assert_allclose(to_luv(pixels[::2, ::-1]), to_luv(pixels)[::2, ::-1], atol=1e-3)
    assert pixels.flags.writeable


@pytest.mark.parametrize(
    ("given", "expected"),
    [((256, 384), (128, 192)), ((96, 64), (192, 128)), ((1, 1), (192, 192)), ((3, 2000), (1, 192))],
)
def test_working_size_keeps_the_aspect_ratio(given, expected):
    assert to_working_size(noise(*given), 192).shape == (*expected, 3)


@pytest.mark.parametrize("size", [(4, 4), (16, 24), (35, 18)])
def test_block_features_match_pywavelets(size):
    luv = to_luv(noise(*size))
    rows, columns = size[0] // 4, size[1] // 4
    whole = luv[: 4 * rows, : 4 * columns].astype(float)
    means = whole.reshape(rows, 4, columns, 4, 3).mean(axis=(1, 3))
    bands = np.dstack(pywt.dwt2(whole[..., 0], "db2", mode="periodization")[1])
    texture = np.sqrt((bands**2).reshape(rows, 2, columns, 2, 3).mean(axis=(1, 3)))
    np.testing.assert_allclose(block_features(luv), np.dstack([means, texture]), atol=1e-3)


def test_an_image_thinner_than_a_block_has_blocks():
    assert block_features(to_luv(noise(1, 9))).shape == (1, 2, 6)


@pytest.mark.parametrize(("count", "dimension"), [(1, 3), (1300, 3), (700, 6), (600, 11)])
def test_nearest_matches_scipy(count, dimension):
    rng = np.random.default_rng(count)
    points, centres = (rng.normal(size=(n, dimension)).astype(np.float32) for n in (count, 17))
    np.testing.assert_array_equal(nearest(points, centres), cdist(points, centres).argmin(axis=1))


def test_kmeans_finds_separate_clusters():
    rng = np.random.default_rng(0)
    truth = np.array([[0, 0], [50, 0], [0, 50]])
    centres = kmeans(truth.repeat(200, axis=0) + rng.normal(size=(600, 2)), 3, rng)
    assert cdist(truth, centres).min(axis=1).max() < 0.3


def test_kmeans_gives_no_more_centres_than_distinct_points():
    points = np.float32([[1, 1], [2, 2]]).repeat(10, axis=0)
    assert sorted(kmeans(points, 5, np.random.default_rng(0)).tolist()) == [[1, 1], [2, 2]]


def ratios_by_definition(colours, palette_size, min_perimeter):
    segments = np.pad(label(colours, background=-1, connectivity=2), 1)
    perimeters, shared, colour_of = Counter(), Counter(), {}
    for (y, x), colour in np.ndenumerate(colours):
        own = segments[y + 1, x + 1]
        others = set(segments[y : y + 3, x : x + 3].ravel()) - {own}
        colour_of[own] = colour
        perimeters[own] += bool(others)
        shared.update((own, other) for other in others - {0})
    return sorted(
        (colour_of[own] * palette_size + colour_of[other], length / perimeters[own])
        for (own, other), length in shared.items()
        if perimeters[own] >= min_perimeter
    )


@pytest.mark.parametrize("seed", range(24))
def test_border_ratios_follow_equations_4_and_5(seed):
    rng = np.random.default_rng(seed)
    palette_size, scale, least = rng.integers(2, 9), rng.integers(1, 4), rng.choice([1, 4, 9])
    colours = rng.integers(0, palette_size, rng.integers(1, 14, 2), np.int32)
    colours = colours.repeat(scale, axis=0).repeat(scale, axis=1)
    borders = border_ratios(colours, int(palette_size), int(least))
    found = sorted(zip(borders.pairs, borders.ratios, strict=True))
    np.testing.assert_allclose(found, ratios_by_definition(colours, palette_size, least), 1e-6)


def test_a_sun_in_the_sky_has_a_ratio_of_one():
    colours = np.zeros((9, 9), np.int32)
    colours[3:6, 3:6] = 1
    borders = border_ratios(colours, 2, 4)
    # The sky's perimeter is the 32 pixels of the frame and the 16 around the sun.
    assert dict(zip(borders.pairs, borders.ratios, strict=True)) == pytest.approx({2: 1, 1: 1 / 3})


def test_regions_are_an_image_s_areas_of_colour():
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[:96], pixels[96:] = (200, 30, 30), (30, 30, 200)
    described = regions.describe(pixels)
    np.testing.assert_allclose(described[:2, 0], [0.75, 0.25])
    np.testing.assert_allclose(described[:2, 1:4], to_luv(pixels)[[0, -1], 0], atol=0.01)
    assert not described[2:].any()


@pytest.mark.parametrize("pixels", [noise(1, 1), noise(3, 2000), noise(90, 90) * 0, patches(1, 8)])
def test_any_image_has_regions_that_cover_it(pixels):
    described = regions.describe(pixels)
    assert described.shape == (16, 7)
    assert described[:, 0].sum() == pytest.approx(1)
    assert regions.distances(described, described[None]) == pytest.approx(0, abs=1e-3)


def match_slowly(first, second):
    costs = cdist(first[:, 1:], second[:, 1:])
    left, right, total = first[:, 0].copy(), second[:, 0].copy(), 0
    for i, j in sorted(np.ndindex(costs.shape), key=costs.__getitem__):
        share = min(left[i], right[j])
        left[i] -= share
        right[j] -= share
        total += share * costs[i, j]
    return total


def test_region_distances_match_the_most_similar_pairs_first():
    many = np.stack([regions.describe(patches(seed, 1 + seed % 5)) for seed in range(10)])
    for query in many:
        expected = [match_slowly(query, other) for other in many]
        np.testing.assert_allclose(regions.distances(query, many), expected, 1e-3, 1e-3)
    assert regions.distances(many[0], many[:0]).shape == (0,)


def test_kernels_work_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "double.py").write_text(
        "from tagbridge_models.vision.compiled import kernel\nprint(kernel(lambda x: 2 * x)(21))\n"
    )
    # Permissions do not bind root, but no one can make a folder where a file stands.
    (tmp_path / "__pycache__").touch()
    blocked = {name: str(tmp_path / "file") for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    command = [sys.executable, tmp_path / "double.py"]
    assert subprocess.check_output(command, env=os.environ | blocked).strip() == b"42"
