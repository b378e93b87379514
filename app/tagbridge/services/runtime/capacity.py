"""Bounds on model work, so that a flood of uploads cannot exhaust threads or memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tagbridge.courtesy import Traffic
from tagbridge.errors import OverloadedError
from tagbridge.settings import Settings
from tagbridge_models.embedding import Embedder

_SMALLEST_STEP = 8


class Pace(NamedTuple):
    """How a job keeps the cores and the embedding model busy."""

    threads: int
    step: int
    """How many pictures to hand to the threads, and then to store, at a time."""


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = threading.Semaphore(settings.max_queue)
        self._changed = threading.Condition()
        self._waiting: deque[object] = deque()
        self._working: list[tuple[int, int]] = []
        """The thread and the bytes of each core that is taken."""
        self.traffic = Traffic()
        self.remaking = threading.Lock()
        """Lost previews are made one at a time, outside `work`, which their reader may hold."""

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Admits one request that carries an image, or raises at once if the queue is full."""
        if not self._places.acquire(blocking=False):
            raise OverloadedError(
                f"{self._settings.max_queue} images are being received or tagged already "
                "(TAGBRIDGE_MAX_QUEUE). Try again shortly, or send fewer at a time."
            )
        try:
            yield
        finally:
            self._places.release()

    @contextmanager
    def work(self, memory: int = 0) -> Iterator[None]:
        """Wait, in order of arrival, for a core and `memory` bytes of the decoding budget.

        An image that needs more than the whole budget is decoded alone.
        """
        self._take(min(memory, self._settings.max_decode_bytes))
        try:
            yield
        finally:
            self._give_back()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Leave this thread's core and decoding memory to others, while it waits for a GPU."""
        had_core = self._give_back()
        try:
            yield
        finally:
            if had_core:
                self._take(0)

    def pace(self, embedder: Embedder | None) -> Pace:
        """A GPU gets a thread for each place in its batch, beside those that decode."""
        threads = self._settings.threads
        if embedder and embedder.device != "cpu":
            threads += embedder.batch_size
        return Pace(threads, max(_SMALLEST_STEP, 2 * threads))

    def _take(self, memory: int) -> None:
        turn = object()
        with self._changed:
            self._waiting.append(turn)
            try:
                self._changed.wait_for(lambda: self._waiting[0] is turn and self._fits(memory))
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
            self._working.append((threading.get_ident(), memory))

    def _give_back(self) -> bool:
        """False if this thread has no core."""
        with self._changed:
            mine = [held for held in self._working if held[0] == threading.get_ident()]
            if mine:
                self._working.remove(mine[-1])
                self._changed.notify_all()
            return bool(mine)

    def _fits(self, memory: int) -> bool:
        return (
            len(self._working) < self._settings.threads
            and sum(held for _, held in self._working) + memory <= self._settings.max_decode_bytes
        )
