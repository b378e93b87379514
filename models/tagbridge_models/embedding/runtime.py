"""A tower compiled for this CPU: choosing its precision, caching its graph, and running it."""

import hashlib
import logging
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ops, ov
from tagbridge_models.embedding.graph_file import GraphFile, precision_of, save_graph
from tagbridge_models.embedding.layers import Int8
from tagbridge_models.embedding.openvino_ops import OpenVinoOps
from tagbridge_models.embedding.ops import Layers, Plain, Recipe

MIN_COSINE = 0.995
_RELEASE_SECONDS = 0.5
_GRAPH_VERSION = 4
"""Raise it whenever layers.py or a family's graph.py changes what it builds."""

logger = logging.getLogger(__name__)


class Tower:
    """Takes one input at a time, so that a vector never depends on its neighbours in a batch."""

    def __init__(
        self, compiled: ov.CompiledModel, precision: str, file: GraphFile | None = None
    ) -> None:
        self.precision = precision
        self._request = compiled.create_infer_request()
        self._lock = threading.Lock()
        self._file = file
        self._releasing: threading.Timer | None = None
        if file:
            file.release()

    def each(self, inputs: Sequence[Floats]) -> list[Floats]:
        return [self._run(values) for values in inputs]

    def _run(self, values: Floats) -> Floats:
        with self._lock:
            rows: Floats = self._request.infer([values])[0]
            # A run reads small constants in the file, and Linux maps up to 2 MB around each.
            if self._file and not (self._releasing and self._releasing.is_alive()):
                self._releasing = threading.Timer(_RELEASE_SECONDS, self._file.release)
                self._releasing.daemon = True
                self._releasing.start()
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def load_tower(recipe: Recipe, cache_dir: Path, *, exact: bool, threads: int | None) -> Tower:
    """The cached tower, or a new one if there is none or it is damaged."""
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
    if tower := _cached(core, path):
        return tower
    graph = _graph(recipe) if exact else _fastest_accurate(core, recipe)
    try:
        save_graph(core, graph, path)
    except OSError as error:
        logger.warning("Cannot cache the embedding model, so every start is slow: %s", error)
    return _cached(core, path) or _compiled(core, graph)


def _path(core: ov.Core, name: str, cache_dir: Path, *, exact: bool) -> Path:
    return cache_dir / f"{name}-{'float32' if exact else 'auto'}-{_platform(core)}.graph"


def is_cached(name: str, cache_dir: Path, *, exact: bool) -> bool:
    return _path(ov.Core(), name, cache_dir, exact=exact).exists()


def _cached(core: ov.Core, path: Path) -> Tower | None:
    file = GraphFile.open(path)
    try:
        return Tower(*file.load(core), file) if file else None
    except RuntimeError as error:
        logger.warning("%s does not suit this processor: %s", path, error)
        return None


def _compiled(core: ov.Core, graph: ov.Model) -> Tower:
    return Tower(core.compile_model(graph, "CPU"), precision_of(graph))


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
