"""Running a tower on the CPU: a lone input on all cores, and a crowd of inputs on a core each."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding._openvino import ov
from tagbridge_models.memory import return_freed_memory

_RELEASE_SECONDS = 0.5
_CROWDS_BEFORE_SPREADING = 3
_CROWD_SECONDS, _SPREAD_SECONDS = 2.0, 15.0
"""How long after a crowd inputs still get a core each, and how long that form stays in memory."""

logger = logging.getLogger(__name__)


class _Streams:
    """A compiled graph that shares its threads among `count` inputs at a time."""

    def __init__(self, compiled: ov.CompiledModel, count: int) -> None:
        self._count = count
        self._free: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(count):
            self._free.put(compiled.create_infer_request())

    def run(self, values: Floats) -> Floats:
        request = self._free.get()
        try:
            if self._count == 1:
                return np.asarray(request.infer([values])[0])
            # `infer` binds each calling thread to a stream, and two may get the same one.
            request.start_async([values])
            request.wait()
            return np.array(request.get_output_tensor().data)
        finally:
            self._free.put(request)


class CpuTower:
    """An input is computed by itself, so its vector never depends on what else is running.

    Threads that share one input wait for each other after every layer, and for any of them that
    loses its core to other work. So when callers could fill more than half of `cores`, each input
    gets a core of its own. That takes a second copy of the weights, which goes when they have left.
    """

    def __init__(
        self,
        compile_for: Callable[[int], ov.CompiledModel],
        precision: str,
        cores: int = 1,
        release: Callable[[], None] = lambda: None,
    ) -> None:
        """`compile_for` takes a number of streams. `release` is called soon after each use."""
        self.precision = precision
        self._compile_for, self._cores, self._release = compile_for, cores, release
        self._lone = _Streams(compile_for(1), 1)
        self._spread: _Streams | None = None
        self._lock = threading.Lock()
        self._callers = self._crowds = 0
        self._crowded_at = -_SPREAD_SECONDS
        self._tidying = False
        release()

    def each(self, inputs: Sequence[Floats]) -> list[Floats]:
        return [self._run(values) for values in inputs]

    def _run(self, values: Floats) -> Floats:
        with self._streams() as streams:
            rows = streams.run(values)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    @contextmanager
    def _streams(self) -> Iterator[_Streams]:
        with self._lock:
            self._callers += 1
            must_spread, now = False, time.monotonic()
            if self._callers > max(self._cores // 2, 1) and self._cores > 1:
                self._crowds, self._crowded_at = self._crowds + 1, now
                must_spread = self._crowds == _CROWDS_BEFORE_SPREADING
            is_crowded = now - self._crowded_at < _CROWD_SECONDS
        try:
            if must_spread:
                self._spread_out()
            yield (is_crowded and self._spread) or self._lone
        finally:
            with self._lock:
                self._callers -= 1
                if not self._tidying:
                    self._tidy_later()

    def _spread_out(self) -> None:
        try:
            self._spread = _Streams(self._compile_for(self._cores), self._cores)
        except (RuntimeError, MemoryError) as error:
            logger.warning("Pictures are embedded one at a time, which is slower: %s", error)

    def _tidy_later(self) -> None:
        self._tidying = True
        timer = threading.Timer(_RELEASE_SECONDS, self._tidy)
        timer.daemon = True
        timer.start()

    def _tidy(self) -> None:
        # A run reads small constants in the file, and Linux maps up to 2 MB around each.
        self._release()
        with self._lock:
            self._tidying = False
            if not self._crowds:
                return
            if self._callers or time.monotonic() - self._crowded_at < _SPREAD_SECONDS:
                self._tidy_later()
                return
            self._crowds, self._spread = 0, None
        return_freed_memory()
