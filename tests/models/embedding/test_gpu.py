"""The GPU's path, with ONNX Runtime's CPU provider in the place of its CUDA provider."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from checkpoints import random_weights, tiny_checkpoint
from service import eventually
from support import ROOT
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder, devices
from tagbridge_models.embedding.gpu.batching import Batcher
from tagbridge_models.embedding.ops import Plain
from tagbridge_models.embedding.siglip2 import graph
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint, locate
from tagbridge_models.embedding.siglip2.inputs import TextReader, image_input, sample_picture
from tagbridge_models.errors import DeviceUnavailableError, ModelUnavailableError

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="no extra `gpu` on macOS")

CACHE = ROOT / ".pytest_cache" / "runtime"
PICTURES = [
    sample_picture(10),
    np.full((9, 9, 3), 255, np.uint8),
    np.random.default_rng(0).choice(np.uint8([0, 255]), (224, 224, 3)),
]
TEXTS = ["A Tiger in the grass", "", "富士山と桜 🌸 " * 30]


def cosines(first, second):
    return np.sum(np.asarray(first) * np.asarray(second), axis=-1)


def test_the_real_towers_agree_with_transformers_and_with_the_cpu(gpu):
    half, cpu = (Embedder.open(DEFAULT_MODEL, CACHE, device=name) for name in ("cuda", "cpu"))
    assert (half.device, cpu.device, half.identity) == ("cuda", "cpu", cpu.identity)
    assert half.precisions() == {"image": "float16", "text": "float16"}
    pictures = [sample_picture(seed) for seed in (10, 11, 12)]
    with ThreadPoolExecutor(3) as pool:
        found = np.array(list(pool.map(half.image_vectors, pictures)))
    texts = half.embed_texts(TEXTS)
    assert gpu[-1] == len(TEXTS)

    # From benchmarks/parity.py.
    image = [0.0001, 0.0298, -0.005, -0.0183, 0.0093, 0.0209, -0.0032, 0.0107]
    text = [0.0259, 0.0343, -0.0038, -0.0173, 0.2926, -0.0258, -0.0473, -0.023]
    np.testing.assert_allclose([found[0, 0, :8], texts[0, :8]], [image, text], atol=0.0005)
    agreement = cosines(found, [cpu.image_vectors(picture) for picture in pictures])
    assert agreement[:, 0].min() > 0.995
    # Storing a cell in one bit a dimension costs it far more than this.
    assert agreement[:, 1:].mean() > 0.993
    assert cosines(texts, cpu.embed_texts(TEXTS)).min() > 0.995


@pytest.mark.parametrize("name", ["image", "text"])
@pytest.mark.slow
def test_the_real_towers_stay_far_from_overflow_in_half_precision(gpu, name):
    """The CPU provider computes in float32 and would hide that, so every value is read out."""
    from tagbridge_models.embedding.gpu import onnx_ops, tower

    checkpoint, ops = Checkpoint.read(locate(DEFAULT_MODEL, print)), onnx_ops.OnnxOps("float16")
    if name == "image":
        inputs = [image_input(checkpoint, picture) for picture in PICTURES]
    else:
        reader = TextReader(checkpoint)
        inputs = [reader.text_input(reader.token_ids(text)) for text in TEXTS]
    model = ops.model(getattr(graph, f"{name}_graph")(checkpoint, ops, Plain(ops)))
    names = [node.output[0] for node in model.graph.node]
    for one in names[:-1]:
        model.graph.output.add(name=one)
    session = tower.open_session(model.SerializeToString(), ops)
    values = dict(zip(names, session.run(names, {"input": np.concatenate(inputs)}), strict=True))

    def heads(name):
        return values[name].astype(np.float32).reshape(len(inputs), -1, 12, 64).swapaxes(1, 2)

    attentions = [node.input for node in model.graph.node if "Attention" in node.op_type]
    scores = [heads(query) @ heads(key).swapaxes(2, 3) for query, key, _ in attentions]
    assert len(scores) >= 11 and values[names[-2]].dtype == np.float16
    # The bits of a half's magnitude order as it does, and NumPy compares integers far faster.
    halves = [*(values[one] for one in names[:-1]), *ops.weights.values()]
    largest = max((array.view(np.uint16) & 0x7FFF).max() for array in halves).view(np.float16)
    assert np.max([largest, *(np.abs(one).max() for one in scores)]) < np.finfo(np.float16).max / 8


@pytest.fixture
def folder(tmp_path):
    return tiny_checkpoint(tmp_path / "model")


def open_model(folder, device, precision="auto"):
    return Embedder.open(str(folder), folder.parent / "cache", device=device, precision=precision)


@pytest.mark.parametrize(("precision", "least"), [("float32", 0.999999), ("auto", 0.9999)])
def test_each_input_of_a_batch_gets_what_the_cpu_gives_it_alone(gpu, folder, precision, least):
    batched, alone = open_model(folder, "cuda", precision), open_model(folder, "cpu", "float32")
    pictures = list(np.random.default_rng(0).integers(0, 256, (40, 30, 30, 3), np.uint8))
    inputs = [image_input(batched._checkpoint, picture) for picture in pictures]
    found = batched._image_tower().each(inputs)
    assert cosines(found, [alone.image_vectors(picture) for picture in pictures]).min() > least
    texts = [first + second for first in "abcdefg" for second in "abcde"] * 2
    assert cosines(batched.embed_texts(texts), alone.embed_texts(texts)).min() > least
    batched.embed_texts(["aa", "zz"])
    assert gpu[1:] == [32, 8, 32, 3, 1]


@pytest.mark.filterwarnings("ignore:overflow")
def test_an_overflow_is_an_error_with_a_remedy(gpu, folder):
    weights = random_weights()
    weights["text_model.head.weight"] *= 1e6
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(ModelUnavailableError, match=r"overflowed in float16.*=float32"):
        open_model(folder, "cuda").embed_texts(["cat"])
    assert np.isfinite(open_model(folder, "cuda", "float32").embed_texts(["cat"])).all()


def test_what_arrives_during_a_batch_forms_the_next_and_shares_its_error():
    batches, go_on = [], threading.Event()

    def run(batch):
        batches.append(batch)
        go_on.wait()
        return [12 // number for number in batch]

    batcher = Batcher(run, 2)
    with ThreadPoolExecutor(5) as pool:
        calls = [pool.submit(batcher, [1])]
        eventually(lambda: batches)
        for number in (2, 3, 0, 4):
            calls.append(pool.submit(batcher, [number]))
            eventually(lambda: len(batcher._waiting) == len(calls) - 1)
        go_on.set()
    assert batches == [[1], [2, 3], [0, 4]]
    assert [call.result() for call in calls[:3]] == [[12], [6], [4]]
    assert [type(call.exception()) for call in calls[3:]] == [ZeroDivisionError] * 2
    assert batcher([6]) == [2]


def test_cuda_without_the_provider_or_the_extra_is_refused(folder, monkeypatch):
    with pytest.raises(DeviceUnavailableError, match=r"TAGBRIDGE_DEVICE is cuda.*no CUDA provider"):
        open_model(folder, "cuda")
    monkeypatch.delattr("tagbridge_models.embedding.gpu.tower")
    monkeypatch.delitem(sys.modules, "tagbridge_models.embedding.gpu.tower")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DeviceUnavailableError, match=r"Install tagbridge\[gpu\]"):
        open_model(folder, "cuda")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_is_never_replaced_by_the_cpu(folder, monkeypatch, caplog):
    from tagbridge_models.embedding.gpu import tower

    listed = [tower.PROVIDER, "CPUExecutionProvider"]
    monkeypatch.setattr(tower.onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(DeviceUnavailableError, match="cannot load CUDA"):
        open_model(folder, "cuda")
    monkeypatch.setattr(devices, "_has_extra", lambda: True)
    assert open_model(folder, "auto").device == "cpu"
    assert "runs on the CPU. The GPU failed" in caplog.text


def test_auto_takes_a_gpu_that_works_if_the_extra_is_installed(gpu, folder, monkeypatch):
    assert open_model(folder, "auto").device == "cpu"
    monkeypatch.setattr(devices, "_has_extra", lambda: True)
    assert (open_model(folder, "auto").device, open_model(folder, "cpu").device) == ("cuda", "cpu")


def test_onnx_runtime_is_imported_only_for_a_gpu_and_with_its_telemetry_off(folder):
    script = f"""
import os, sys, pathlib
def check(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(check)
from tagbridge_models.embedding import Embedder
Embedder.open({str(folder)!r}, pathlib.Path({str(folder.parent)!r}))
print("opened")
import tagbridge_models.embedding.gpu.tower
"""
    env = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"opened\n1\n"
