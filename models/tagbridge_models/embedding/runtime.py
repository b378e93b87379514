"""A tower compiled for this CPU: choosing its precision, caching it, and running it."""

import hashlib
import logging
import mmap
import threading
import uuid
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ov
from tagbridge_models.embedding.layers import Float32, Int8, Layers

MIN_COSINE = 0.995
_GRAPH_VERSION = 1
"""Raise it whenever graph.py or layers.py changes what they build."""
_CHECKSUM_BYTES = 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """How to build a tower. Nothing is called if its compiled form is in the cache."""

    name: str
    graph: Callable[[Layers], ov.Model]
    samples: Callable[[], Sequence[Floats]]


class Tower:
    """Takes one input at a time, so that a vector never depends on its neighbours in a batch."""

    def __init__(self, compiled: ov.CompiledModel) -> None:
        self._request = compiled.create_infer_request()
        self._lock = threading.Lock()
        self.precision: str = compiled.output().any_name

    def __call__(self, values: Floats) -> Floats:
        with self._lock:
            vector: Floats = self._request.infer([values])[0][0]
        return vector / np.linalg.norm(vector)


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
    path = cache_dir / f"{recipe.name}-{'float32' if exact else 'auto'}-{_platform(core)}.blob"
    if not _is_intact(path):
        compiled = _compile(core, recipe, Float32()) if exact else _fastest_faithful(core, recipe)
        try:
            _save(compiled, path)
        except OSError as error:
            logger.warning("Cannot cache the embedding model, so every start is slow: %s", error)
            return Tower(compiled)
        del compiled
    return _restore(core, path)


def _fastest_faithful(core: ov.Core, recipe: Recipe) -> ov.CompiledModel:
    """8-bit integers on x86, if they agree with float32 for this checkpoint on this CPU."""
    if core.get_property("CPU", "DEVICE_ARCHITECTURE") == "intel64":
        samples = recipe.samples()
        expected = _outputs(_compile(core, recipe, Float32()), samples)
        compiled = _compile(core, recipe, Int8())
        cosine = np.mean(np.sum(_outputs(compiled, samples) * expected, axis=1))
        if cosine >= MIN_COSINE:
            return compiled
        logger.warning("%s stays in float32: in 8 bits its cosine is %.4f.", recipe.name, cosine)
    return _compile(core, recipe, Float32())


def _outputs(compiled: ov.CompiledModel, samples: Sequence[Floats]) -> Floats:
    return np.stack(list(map(Tower(compiled), samples)))


def _compile(core: ov.Core, recipe: Recipe, layers: Layers) -> ov.CompiledModel:
    graph = recipe.graph(layers)
    # The output's name survives caching, and tells which precision was chosen.
    graph.output().set_names({layers.name})
    return core.compile_model(graph, "CPU")


def _platform(core: ov.Core) -> str:
    """What a compiled graph and its check depend on, besides the weights."""
    cpu = [
        core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    return hashlib.sha256(repr((_GRAPH_VERSION, ov.get_version(), cpu)).encode()).hexdigest()[:8]


def _save(compiled: ov.CompiledModel, path: Path) -> None:
    """Processes may race here: each writes a file of its own, and renames it when whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            blob = compiled.export_model().getbuffer()
            stream.write(blob)
            stream.write(_checksum(blob))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _checksum(blob: memoryview) -> bytes:
    return zlib.crc32(blob).to_bytes(_CHECKSUM_BYTES, "little")


def _map(path: Path) -> mmap.mmap:
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _is_intact(path: Path) -> bool:
    try:
        data = memoryview(_map(path))
    except (OSError, ValueError):
        return False
    blob, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
    return len(blob) > 0 and _checksum(blob) == checksum


def _restore(core: ov.Core, path: Path) -> Tower:
    return Tower(core.import_model(ov.tensor_from_file(path), "CPU"))
