"""The most that this processor does in 8-bit matrix products, in OpenVINO or ONNX Runtime.

Each thread multiplies matrices of its own, again and again, so the weights stay in the cache and no
thread waits for another. Each library is credited with its best shape and its best round.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from siglip_peers import timed

from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.openvino_ops import constant

SHAPES = ((196, 768, 3072), (196, 3072, 768), (384, 1536, 512), (1024, 2048, 1024))
"""Rows, inputs and outputs."""
_OPERATIONS_A_ROUND = 1e10
_ROUNDS = 4


def integer_peaks(threads):
    """Operations a second, by library. A multiplication and an addition count as two."""
    libraries = {
        "OpenVINO's product": partial(_openvino, convolve=False),
        "OpenVINO's convolution": partial(_openvino, convolve=True),
        "ONNX Runtime": _onnxruntime,
    }
    return {
        name: max(_rate(prepare, shape, threads) for shape in SHAPES)
        for name, prepare in libraries.items()
    }


def _rate(prepare, shape, threads):
    rng, (rows, inputs, outputs) = np.random.default_rng(0), shape
    values = rng.integers(0, 256, (rows, inputs), np.uint8)
    weights = rng.integers(-64, 64, (outputs, inputs), np.int8)
    products = [prepare(values, weights) for _ in range(threads)]
    exact = values[:4].astype(int) @ weights.T
    for product in products:
        np.testing.assert_allclose(product().reshape(rows, outputs)[:4], exact, atol=1)
    operations = 2 * rows * inputs * outputs
    times = round(_OPERATIONS_A_ROUND / operations)

    def repeat(product):
        for _ in range(times):
            product()

    with ThreadPoolExecutor(threads) as pool:
        rounds = [timed(lambda: list(pool.map(repeat, products)))[1] for _ in range(_ROUNDS)]
    return threads * times * operations / min(rounds)


def _openvino(values, weights, convolve):
    x = ops.parameter([1, 1, *values.shape], np.uint8)
    levels = ops.fake_quantize(ops.convert(x, np.float32), *map(constant, (0, 255, 0, 255)), 256)
    kernel = ops.constant(weights[:, :, None, None] if convolve else weights)
    kernel = ops.multiply(ops.convert(kernel, np.float32), constant(0.5))
    if convolve:
        y = ops.convolution(
            ops.transpose(levels, [0, 3, 1, 2]), kernel, [1, 1], [0, 0], [0, 0], [1, 1]
        )
        y = ops.transpose(y, [0, 2, 3, 1])
    else:
        y = ops.matmul(levels, kernel, False, True)
    options = {
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": "f32",
    }
    model = ov.Model([ops.multiply(y, constant(2))], [x])
    request = ov.Core().compile_model(model, "CPU", options).create_infer_request()
    return lambda: request.infer([values[None, None]], share_inputs=True, share_outputs=True)[0]


def _onnxruntime(values, weights):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, values.shape)],
        [helper.make_tensor_value_info("y", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ascontiguousarray(weights.T), "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"x": values})[0]
