"""A tower on ONNX Runtime's CUDA provider."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np
import onnxruntime

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.devices import BATCH_SIZES
from tagbridge_models.embedding.gpu.batching import Batcher
from tagbridge_models.embedding.gpu.onnx_ops import INPUT, OUTPUT, OnnxOps
from tagbridge_models.embedding.ops import Layers, Node, Ops, Plain, Recipe
from tagbridge_models.errors import ModelUnavailableError

PROVIDER = "CUDAExecutionProvider"
# Without this, float32 products keep only 10 bits of each number.
_PROVIDER_OPTIONS = {"use_tf32": "0"}
_ONLY_ERRORS = 3

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(_ONLY_ERRORS)


class GpuTower:
    """Inputs from all threads are joined into batches. The graph is built anew at each start."""

    def __init__(self, recipe: Recipe, *, exact: bool) -> None:
        self.precision = "float32" if exact else "float16"
        ops = OnnxOps(self.precision)
        model = ops.model(recipe.graph(ops, Plain(ops)))
        self._session = open_session(model.SerializeToString(), ops)
        self._batcher = Batcher(self._run, BATCH_SIZES["cuda"])

    def each(self, inputs: Sequence[Floats]) -> list[Floats]:
        results = self._batcher(inputs)
        # An overflow anywhere in the graph spreads to its own input's result, and to no other.
        if not all(np.isfinite(rows).all() for rows in results):
            raise ModelUnavailableError(
                f"The embedding model's numbers overflowed in {self.precision} on the GPU. "
                "Set TAGBRIDGE_EMBEDDING_PRECISION=float32, or TAGBRIDGE_DEVICE=cpu."
            )
        return [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in results]

    def _run(self, inputs: list[Floats]) -> list[Floats]:
        batch = np.concatenate(inputs)
        try:
            return list(self._session.run([OUTPUT], {INPUT: batch})[0])
        except Exception as error:  # The library's errors share no other base.
            raise _failed(error) from error


def open_session(model: bytes, ops: OnnxOps) -> onnxruntime.InferenceSession:
    """Left to itself, ONNX Runtime would go on with the CPU whenever the GPU fails."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The cores are for decoding.
    weights = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, ops.weights.values()))
    options.add_external_initializers(list(ops.weights), weights)
    try:
        session = onnxruntime.InferenceSession(
            model, options, [(PROVIDER, _PROVIDER_OPTIONS)], enable_fallback=False
        )
    except Exception as error:
        raise _failed(error) from error
    if PROVIDER not in session.get_providers():
        raise _failed("ONNX Runtime cannot load CUDA 13 and cuDNN 9, or finds no driver for them")
    return session


def fault() -> str | None:
    """Why no GPU can be used, or None if one has just computed a product in half precision."""
    if PROVIDER not in onnxruntime.get_available_providers():
        return (
            "The installed ONNX Runtime has no CUDA provider. "
            "Uninstall the package onnxruntime, and install tagbridge[gpu] again."
        )
    # It finds the libraries that pip installed, and prints what it misses.
    with redirect_stdout(io.StringIO()) as missed:
        onnxruntime.preload_dlls()
    ones = np.ones((8, 8), np.float32)

    def product(ops: Ops, layers: Layers) -> Node:
        return ops.linear(ops.input(*ones.shape), (ones, ones[0]))

    try:
        GpuTower(Recipe("probe", product, list), exact=False).each([ones[None]])
    except ModelUnavailableError as error:
        return " ".join([str(error), *(f"{line}." for line in missed.getvalue().splitlines()[:1])])
    return None


def _failed(cause: object) -> ModelUnavailableError:
    return ModelUnavailableError(f"The GPU failed ({' '.join(str(cause).split())}).")
