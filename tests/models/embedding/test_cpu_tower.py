"""A lone input gets all cores, and a crowd of inputs a core each."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from service import eventually
from tagbridge_models.embedding import cpu_tower
from tagbridge_models.embedding._openvino import ops, ov

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.normal(size=(512, 512)).astype(np.float32)
INPUTS = list(RANDOM.normal(size=(60, 1, 256, 512)).astype(np.float32))


@pytest.fixture
def compiled():
    return []


def tower_of(compiled, cores):
    def compile_for(streams):
        compiled.append(streams)
        x = ops.parameter(INPUTS[0].shape, np.float32)
        model = ov.Model([ops.squeeze(ops.matmul(x, WEIGHT, False, False), [0])], [x])
        options = {"NUM_STREAMS": streams, "INFERENCE_PRECISION_HINT": "f32"}
        return ov.Core().compile_model(model, "CPU", options)

    return cpu_tower.CpuTower(compile_for, "float32", cores)


def together(tower, callers):
    """The callers set out at the same moment, round after round."""
    start = threading.Barrier(callers)

    def call(values):
        start.wait()
        return tower.each([values])[0]

    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(call, INPUTS))


def test_a_crowd_gets_the_vectors_that_one_caller_gets_and_its_copy_goes(compiled, monkeypatch):
    tower = tower_of(compiled, cores=2)
    alone = tower.each(INPUTS)
    exact = INPUTS[0][0] @ WEIGHT
    assert alone[0] == pytest.approx(exact / np.linalg.norm(exact, axis=1)[:, None], abs=1e-5)
    assert compiled == [1]
    np.testing.assert_allclose(together(tower, 4), alone, atol=1e-6)
    assert compiled == [1, 2]

    with monkeypatch.context() as patch:
        patch.setattr(cpu_tower, "_SPREAD_SECONDS", 0)
        eventually(lambda: tower._spread is None, "the second copy to go")
    np.testing.assert_allclose(together(tower, 4), alone, atol=1e-6)
    assert compiled == [1, 2, 2]


@pytest.mark.parametrize(("cores", "callers"), [(1, 4), (8, 4)])
def test_callers_that_would_leave_half_of_the_cores_idle_share_all(compiled, cores, callers):
    together(tower_of(compiled, cores), callers)
    assert compiled == [1]


def test_without_memory_for_a_second_copy_the_crowd_takes_turns(compiled, caplog):
    def refuse(streams):
        raise MemoryError

    tower = tower_of(compiled, cores=2)
    tower._compile_for = refuse
    np.testing.assert_array_equal(together(tower, 4), tower.each(INPUTS))
    assert "one at a time" in caplog.text
