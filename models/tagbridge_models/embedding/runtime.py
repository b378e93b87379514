"""A tower compiled for this CPU: choosing its precision, and caching its graph."""

import hashlib
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.cpu_tower import CpuTower
from tagbridge_models.embedding.graph_file import GraphFile, precision_of, save_graph
from tagbridge_models.embedding.layers import Int8
from tagbridge_models.embedding.openvino_ops import OpenVinoOps
from tagbridge_models.embedding.ops import Layers, Plain, Recipe

MIN_COSINE = 0.995
_UNUSED_SECONDS = 30 * 24 * 3_600
_GRAPH_VERSION = 6
"""Raise it whenever layers.py or a family's graph.py changes what it builds."""

logger = logging.getLogger(__name__)


def load_tower(
    recipe: Recipe, cache_dir: Path, *, exact: bool, threads: int | None, spreads: bool
) -> CpuTower:
    """The cached tower, or a new one if there is none or it is damaged.

    Only one that `spreads` gives the inputs of many callers a core each.
    """
    core = ov.Core()
    core.set_property(
        "CPU",
        {
            "INFERENCE_NUM_THREADS": threads or 0,
            # Pinned threads would share the same cores in every process on the machine.
            "ENABLE_CPU_PINNING": False,
            # Otherwise some CPUs get bf16 or f16 unasked.
            "INFERENCE_PRECISION_HINT": "f32",
        },
    )
    path = _path(core, recipe.name, cache_dir, exact=exact)
    _remove_superseded(path, recipe.name)
    cores = (threads or core.get_property("CPU", "RANGE_FOR_STREAMS")[1]) if spreads else 1
    if tower := _cached(core, path, cores):
        return tower
    graph = _graph(recipe) if exact else _fastest_accurate(core, recipe)
    try:
        save_graph(core, graph, path)
    except OSError as error:
        logger.warning("Cannot cache the embedding model, so every start is slow: %s", error)
    return _cached(core, path, cores) or _compiled(core, graph, cores)


def _path(core: ov.Core, name: str, cache_dir: Path, *, exact: bool) -> Path:
    return cache_dir / f"{name}-{'float32' if exact else 'auto'}-{_platform(core)}.graph"


def _remove_superseded(path: Path, name: str) -> None:
    """Remove the tower's other graphs once they are long unused. Machines may share a cache."""
    for other in path.parent.glob(f"{name}-*.graph"):
        with suppress(OSError):
            if other != path and time.time() - other.stat().st_atime > _UNUSED_SECONDS:
                other.unlink()


def is_cached(name: str, cache_dir: Path, *, exact: bool) -> bool:
    return _path(ov.Core(), name, cache_dir, exact=exact).exists()


def _cached(core: ov.Core, path: Path, cores: int) -> CpuTower | None:
    if (file := GraphFile.open(path)) is None:
        return None

    def after_use() -> None:
        file.release()
        with suppress(OSError):  # Tells `_remove_superseded` in other processes to keep it.
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))

    try:
        return CpuTower(partial(file.load, core), file.precision, cores, after_use)
    except RuntimeError as error:
        logger.warning("%s does not suit this processor: %s", path, error)
        return None


def _compiled(core: ov.Core, graph: ov.Model, cores: int = 1) -> CpuTower:
    def compile_for(streams: int) -> ov.CompiledModel:
        return core.compile_model(graph, "CPU", {"NUM_STREAMS": streams})

    return CpuTower(compile_for, precision_of(graph), cores)


def _graph(recipe: Recipe, layers: Layers | None = None) -> ov.Model:
    builder = OpenVinoOps()
    return builder.model(recipe.graph(builder, layers or Plain(builder)))


def _fastest_accurate(core: ov.Core, recipe: Recipe) -> ov.Model:
    """8-bit integers on x86, if they agree with float32 for this checkpoint on this CPU."""
    if core.get_property("CPU", "DEVICE_ARCHITECTURE") == "intel64":
        samples = recipe.samples()
        expected = _outputs(core, _graph(recipe), samples)
        graph = _graph(recipe, Int8(convolve=_repacks_weights(core)))
        cosine = np.mean(np.sum(_outputs(core, graph, samples) * expected, axis=1))
        if cosine >= MIN_COSINE:
            return graph
        logger.warning("%s stays in float32: in 8 bits its cosine is %.4f.", recipe.name, cosine)
    return _graph(recipe)


def _repacks_weights(core: ov.Core) -> bool:
    """Without VNNI, OpenVINO's 8-bit matrix product packs its weights anew at every call.

    Its 1 x 1 convolution packs them once, and is then twice as fast.
    """
    x, ones = ops.parameter([1, 64, 768], np.float32), np.ones((768, 768), np.float32)
    probe = ov.Model(Int8().after_norm(x, (ones, ones[0])), [x])
    steps = core.compile_model(probe, "CPU").get_runtime_model().get_ops()
    return any(step.get_rt_info()["primitiveType"].astype(str) == "jit_gemm_I8" for step in steps)


def _outputs(core: ov.Core, graph: ov.Model, samples: Sequence[Floats]) -> Floats:
    return np.stack([rows[0] for rows in _compiled(core, graph).each(samples)])


def _platform(core: ov.Core) -> str:
    """What a graph and its check depend on, besides the weights."""
    keys = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    facts = [_GRAPH_VERSION, ov.get_version(), *(core.get_property("CPU", key) for key in keys)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]
