"""Bounds on model work, so that a flood of uploads cannot exhaust threads or memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from tagbridge.errors import OverloadedError
from tagbridge.settings import Settings


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = threading.Semaphore(settings.max_queue)
        self._changed = threading.Condition()
        self._waiting: deque[object] = deque()
        self._working = 0
        self._bytes = 0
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
        memory = min(memory, self._settings.max_decode_bytes)
        turn = object()
        with self._changed:
            self._waiting.append(turn)
            try:
                self._changed.wait_for(lambda: self._waiting[0] is turn and self._fits(memory))
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
            self._working += 1
            self._bytes += memory
        try:
            yield
        finally:
            with self._changed:
                self._working -= 1
                self._bytes -= memory
                self._changed.notify_all()

    def _fits(self, memory: int) -> bool:
        return (
            self._working < self._settings.threads
            and self._bytes + memory <= self._settings.max_decode_bytes
        )
