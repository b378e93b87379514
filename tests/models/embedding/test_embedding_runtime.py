"""Checkpoints, graphs and their cache, on a small SigLIP with random weights."""

import json
import os
import platform
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from scipy.special import softmax

from checkpoints import DEPTH, HEADS, PATCH, SIDE, WIDTH, random_weights, tiny_checkpoint
from hub import Hub
from service import eventually
from tagbridge_models.embedding import Embedder, runtime
from tagbridge_models.embedding.layers import round_weights
from tagbridge_models.embedding.siglip2.graph import cell_windows
from tagbridge_models.embedding.siglip2.inputs import sample_picture
from tagbridge_models.errors import ModelUnavailableError

PICTURE = np.ascontiguousarray(sample_picture(0)[::8, :300:10])


class Textbook:
    """The published model, step by step, with nothing folded or skipped."""

    def __init__(self, weights):
        self.w = weights

    def linear(self, name, x):
        return x @ self.w[f"{name}.weight"].T + self.w[f"{name}.bias"]

    def norm(self, name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * self.w[f"{name}.weight"] + self.w[f"{name}.bias"]

    def mlp(self, name, x):
        x = self.linear(f"{name}.mlp.fc1", x)
        gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
        return self.linear(f"{name}.mlp.fc2", gelu)

    def attention(self, *parts):
        heads = zip(*(np.split(part, HEADS, axis=1) for part in parts), strict=True)
        return np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])

    def encoder(self, tower, x):
        x = x + self.w[f"{tower}.embeddings.position_embedding.weight"]
        for block in (f"{tower}.encoder.layers.{i}" for i in range(DEPTH)):
            normed = self.norm(f"{block}.layer_norm1", x)
            parts = (self.linear(f"{block}.self_attn.{part}_proj", normed) for part in "qkv")
            x = x + self.linear(f"{block}.self_attn.out_proj", self.attention(*parts))
            x = x + self.mlp(block, self.norm(f"{block}.layer_norm2", x))
        return x

    def text(self, ids):
        x = self.encoder("text_model", self.w["text_model.embeddings.token_embedding.weight"][ids])
        return self.linear("text_model.head", self.norm("text_model.final_layer_norm", x)[-1])

    def image(self, pixels, patches=slice(None)):
        name, head = "vision_model.embeddings.patch_embedding", "vision_model.head"
        starts = range(0, SIDE - PATCH + 1, PATCH)
        cells = [pixels[y : y + PATCH, x : x + PATCH] / 127.5 - 1 for y in starts for x in starts]
        x = np.einsum("nyxc,ocyx->no", cells, self.w[f"{name}.weight"]) + self.w[f"{name}.bias"]
        x = self.norm("vision_model.post_layernorm", self.encoder("vision_model", x))[patches]
        weights = np.split(self.w[f"{head}.attention.in_proj_weight"], 3)
        biases = np.split(self.w[f"{head}.attention.in_proj_bias"], 3)
        inputs = (self.w[f"{head}.probe"][0], x, x)
        parts = (i @ w.T + b for i, w, b in zip(inputs, weights, biases, strict=True))
        x = self.linear(f"{head}.attention.out_proj", self.attention(*parts))
        return (x + self.mlp(head, self.norm(f"{head}.layernorm", x)))[0]


@pytest.fixture
def folder(tmp_path):
    return tiny_checkpoint(tmp_path / "model")


def open_model(folder, **options):
    return Embedder.open(str(folder), folder.parent / "cache", threads=1, **options)


@pytest.mark.parametrize(("precision", "least"), [("float32", 0.999999), ("auto", 0.995)])
@pytest.mark.slow
def test_graphs_compute_the_textbook_model_at_other_sizes(folder, precision, least):
    embedder, textbook = open_model(folder, precision=precision), Textbook(random_weights())
    image, text = textbook.image(PICTURE), textbook.text([3, 1, 0, 0, 0, 0])
    assert embedder.embed_images([PICTURE])[0] @ image / np.linalg.norm(image) > least
    assert embedder.embed_texts(["CAT"])[0] @ text / np.linalg.norm(text) > least
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    used = "int8" if precision == "auto" and is_x86 else "float32"
    assert embedder.precisions() == {"image": used, "text": used}


def test_cells_pool_each_window_of_patches(folder):
    windows = [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]
    expected = np.array([Textbook(random_weights()).image(PICTURE, each) for each in windows])
    cells = open_model(folder, precision="float32").image_vectors(PICTURE)[1:]
    assert (np.sum(cells * expected, axis=1) / np.linalg.norm(expected, axis=1)).min() > 0.999999


@pytest.mark.parametrize(("grid", "cells"), [(1, 1), (14, 49), (16, 64), (24, 64), (27, 49)])
def test_cells_cover_any_grid_of_patches(grid, cells):
    windows = cell_windows(grid)
    assert len(windows) == cells
    assert set(windows.ravel()) == set(range(grid * grid))


@pytest.mark.slow
def test_integers_that_disagree_with_float32_are_not_used(folder, monkeypatch):
    monkeypatch.setattr(runtime, "MIN_COSINE", 1.0)
    assert open_model(folder).precisions() == {"image": "float32", "text": "float32"}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0, 1e-12, 1, 1e6]))
def test_rounded_weights_cannot_overflow_16_bits(seed, size):
    weight = (size * np.random.default_rng(seed).standard_t(3, (8, 32))).astype(np.float32)
    integers, scales = round_weights(weight)
    pairs = integers.astype(int).reshape(8, -1, 2)
    assert 255 * np.maximum(pairs, 0).sum(axis=2).max() < 2**15
    assert 255 * np.minimum(pairs, 0).sum(axis=2).min() >= -(2**15)
    assert (np.abs(integers * scales - weight) <= 0.5001 * scales).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
    ],
    ids=["empty", "cut", "zeroed", "one bit"],
)
def test_a_damaged_cache_is_built_again(folder, damage):
    expected = open_model(folder, precision="float32").embed_images([PICTURE])
    (cached,) = (folder.parent / "cache").iterdir()
    damaged = damage(cached.read_bytes())
    cached.unlink()
    cached.write_bytes(damaged)
    found = open_model(folder, precision="float32").embed_images([PICTURE])
    np.testing.assert_array_equal(found, expected)
    assert cached.read_bytes() != damaged


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="8 bits need x86")
def test_a_compiled_graph_is_kept_and_built_again_if_the_processor_refuses_it(folder, monkeypatch):
    monkeypatch.setattr(runtime, "MIN_COSINE", 0.0)
    with monkeypatch.context() as patch:
        patch.setattr(runtime, "save_graph", lambda *_: None)
        expected = open_model(folder).image_vectors(PICTURE)
    assert not open_model(folder).is_built("image")
    open_model(folder).warm("image")
    assert [open_model(folder).is_built(tower) for tower in ("image", "text")] == [True, False]
    (cached,) = (folder.parent / "cache").iterdir()
    model = open_model(folder)
    np.testing.assert_array_equal(model.image_vectors(PICTURE), expected)
    assert model._image_tower().precision == "int8"

    cached.unlink()
    cached.write_bytes(foreign := bytes(999) + struct.pack("<QI", 999, zlib.crc32(bytes(999))))
    np.testing.assert_array_equal(open_model(folder).image_vectors(PICTURE), expected)
    assert cached.read_bytes() != foreign


def test_a_sound_cache_is_used_as_it_is(folder):
    open_model(folder, precision="float32").embed_images([PICTURE])
    (cached,) = (folder.parent / "cache").iterdir()
    before = cached.stat().st_mtime_ns
    open_model(folder, precision="float32").embed_images([PICTURE])
    assert cached.stat().st_mtime_ns == before


def test_a_superseded_graph_goes_after_a_month_without_use(folder):
    model = open_model(folder, precision="float32")
    model.warm("image")
    (current,) = (cache := folder.parent / "cache").iterdir()
    days = {
        current: 90,
        (superseded := cache / f"{model.identity}-image-auto-old.graph"): 31,
        cache / f"{model.identity}-image-auto-shared.graph": 29,
        cache / "another-model-image-auto-old.graph": 90,
    }
    for path, age in days.items():
        path.touch()
        os.utime(path, (time.time() - age * 86_400,) * 2)
    open_model(folder, precision="float32").warm("image")
    assert set(cache.iterdir()) == days.keys() - {superseded}
    assert time.time() - current.stat().st_atime < 600


def test_a_graph_that_runs_counts_as_used_however_long_ago_it_was_loaded(folder):
    model = open_model(folder, precision="float32")
    model.warm("image")
    (graph,) = (folder.parent / "cache").iterdir()
    os.utime(graph, (time.time() - 90 * 86_400,) * 2)
    model.embed_images([PICTURE])
    eventually(lambda: time.time() - graph.stat().st_atime < 600)


def test_a_cache_that_cannot_be_written_only_costs_time(folder, caplog):
    (folder.parent / "cache").write_text("a file is in the way")
    assert open_model(folder, precision="float32").embed_images([PICTURE]).shape == (1, WIDTH)
    assert "Cannot cache" in caplog.text


def test_other_weights_have_another_identity(folder):
    before = open_model(folder).identity
    save_file(random_weights(1), folder / "model.safetensors")
    assert open_model(folder).identity != before


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", lambda data: data[:-1], "cut short"),
        ("model.safetensors", lambda data: b"version https://git-lfs", "not a safetensors file"),
        ("model.safetensors", lambda data: data.replace(b'"F32"', b'"F16"'), "in float32"),
        ("model.safetensors", lambda data: data.replace(b"head.probe", b"head.other"), "no tensor"),
        ("config.json", lambda data: data.replace(b"siglip", b"clip"), "of type clip"),
        ("config.json", lambda data: b"[]", "damaged"),
        ("tokenizer.json", lambda data: data[:50], "damaged"),
    ],
)
def test_unusable_files_are_named(folder, name, change, message):
    if change:
        (folder / name).write_bytes(change((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    with pytest.raises(ModelUnavailableError, match=message):
        open_model(folder, precision="float32").warm()


def test_a_missing_folder_is_not_taken_for_a_hub_name(tmp_path):
    with pytest.raises(ModelUnavailableError, match="neither a folder nor a hub name"):
        open_model(tmp_path / "absent")


def test_downloads_report_bytes_happen_once_and_explain_failure(folder, tmp_path):
    # The hub's client reads its settings at import, hence another process.
    script = """
import json, pathlib
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import ModelUnavailableError

def attempt(name, progress):
    try:
        return Embedder.open(name, pathlib.Path("cache"), progress=progress).identity
    except (ModelUnavailableError, ZeroDivisionError) as error:
        return repr(error)

seen = []
outcomes = [attempt("test/absent", print), attempt("test/small", lambda *_: 1 / 0)]
outcomes += [attempt("test/small", lambda *step: seen.append(step)), attempt("test/small", print)]
print(json.dumps([outcomes, seen]))
"""
    with Hub(folder) as hub:
        env = hub.environment(tmp_path / "hub")
        output = subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path)
    (absent, stopped, first, second), seen = json.loads(output)
    assert "Cannot download the embedding model test/absent" in absent
    assert stopped.startswith("ZeroDivisionError")
    assert first == second == open_model(folder).identity
    total = sum(file.stat().st_size for file in folder.iterdir())
    assert seen == sorted(seen)
    assert seen[-1] == [total, total]
    assert hub.requests[-1].path.endswith("model.safetensors")
