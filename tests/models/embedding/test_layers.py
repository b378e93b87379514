"""The 8-bit dense layers, in both of their forms."""

import numpy as np
import pytest

from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.layers import Int8


@pytest.mark.parametrize("convolve", [False, True])
def test_a_layer_in_8_bits_is_close_to_the_exact_product(convolve):
    rng = np.random.default_rng(0)
    weight, bias = rng.normal(size=(48, 64)).astype("f4"), rng.normal(size=48).astype("f4")
    rows = rng.normal(size=(1, 10, 64)).astype("f4")
    layers, x = Int8(convolve=convolve), ops.parameter(rows.shape, np.float32)
    outputs = [*layers.after_norm(x, (weight, bias)), layers.after_attention(x, (weight, bias))]
    model = ov.Core().compile_model(
        ov.Model(outputs, [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    exact = rows @ weight.T + bias
    for found in model([rows]).values():
        assert np.linalg.norm(found - exact) < 0.03 * np.linalg.norm(exact)
