"""The real SigLIP 2 towers. The reference vectors come from benchmarks/parity.py."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import ROOT
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.embedding.siglip2.checkpoint import locate
from tagbridge_models.embedding.siglip2.inputs import sample_picture

CACHE = ROOT / ".pytest_cache" / "runtime"


@pytest.fixture(scope="module")
def embedder():
    return Embedder.open(DEFAULT_MODEL, CACHE)


def test_image_tower_agrees_with_transformers(embedder):
    vectors = embedder.embed_images([sample_picture(10)])
    expected = [0.0001, 0.0298, -0.005, -0.0183, 0.0093, 0.0209, -0.0032, 0.0107]
    assert vectors.shape == (1, embedder.dimension) == (1, 768)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(vectors[0, :8], expected, atol=0.004)


def test_text_tower_agrees_with_transformers(embedder):
    vectors = embedder.embed_texts(["A Tiger in the grass"])
    expected = [0.0259, 0.0343, -0.0038, -0.0173, 0.2926, -0.0258, -0.0473, -0.023]
    np.testing.assert_allclose(vectors[0, :8], expected, atol=0.004)


def test_colours_find_their_names_in_two_languages(embedder):
    red, blue = (
        np.full((1, 1, 3), (220, 0, 0), np.uint8),
        np.full((2, 900, 3), (0, 0, 220), np.uint8),
    )
    names = embedder.embed_texts(["red", "blue", "rouge", "bleu"])
    assert (names @ embedder.embed_images([red, blue]).T).argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_a_vector_depends_on_neither_batch_nor_thread(embedder):
    pictures = [sample_picture(1), sample_picture(2)]
    with ThreadPoolExecutor(2) as pool:
        apart = list(pool.map(lambda picture: embedder.embed_images([picture])[0], pictures))
    np.testing.assert_array_equal(embedder.embed_images(pictures), apart)


def test_no_input_gives_no_rows(embedder):
    assert embedder.embed_images([]).shape == embedder.embed_texts([]).shape == (0, 768)


def test_text_is_cut_after_63_tokens(embedder):
    fits = " ".join(["cat"] * 63)
    assert not embedder.truncates(fits)
    assert embedder.truncates(fits + " dog")
    whole, cut, shorter = embedder.embed_texts([fits, fits + " dog" * 1_000_000, fits[:-4]])
    np.testing.assert_array_equal(whole, cut)
    assert not np.array_equal(whole, shorter)


def test_odd_text_stays_text(embedder):
    empty, pad, broken = embedder.embed_texts(["", "<eos>", "\ud83d \x00"])
    assert np.isfinite([empty, pad, broken]).all()
    assert embedder.truncates("<eos>" * 40)


def test_a_local_copy_has_the_same_identity(embedder, tmp_path):
    for file in locate(DEFAULT_MODEL, print).iterdir():
        (tmp_path / file.name).symlink_to(file)
    assert Embedder.open(str(tmp_path), CACHE, precision="float32").identity == embedder.identity


def test_a_second_start_is_silent_and_opens_no_connection(embedder):
    embedder.warm()
    script = f"""
import os, sys, pathlib
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
from tagbridge_models.embedding import Embedder
Embedder.open({DEFAULT_MODEL!r}, pathlib.Path({str(CACHE)!r})).precisions()
assert "torch" not in sys.modules
"""
    # OpenVINO is quiet by itself when CI is set.
    env = {k: v for k, v in os.environ.items() if k not in ("CI", "OPENVINO_TELEMETRY_OPTOUT")}
    result = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
