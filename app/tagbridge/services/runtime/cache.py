"""Keeps things that are slow to build, and builds each only once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

from tagbridge.errors import TaggerUnavailableError

T = TypeVar("T")


class Cache(Generic[T]):
    """The first caller for a key builds its value, and others wait. Failures are not kept."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, Future[T]] = OrderedDict()

    def get(self, key: Hashable, build: Callable[[], T], timeout: float | None = None) -> T:
        """Raises TimeoutError if another caller's build takes longer than `timeout`."""
        mine: Future[T] = Future()
        with self._lock:
            entry = self._entries.setdefault(key, mine)
            self._entries.move_to_end(key)
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        if entry is not mine:
            return entry.result(timeout)
        try:
            mine.set_result(build())
        except BaseException as error:
            with self._lock:
                self._entries.pop(key, None)
            # If the builder's job was cancelled, the waiting callers get an ordinary error.
            stopped = TaggerUnavailableError("Loading the model was interrupted. Try again.")
            mine.set_exception(error if isinstance(error, Exception) else stopped)
            raise
        return mine.result()

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def peek(self, key: Hashable) -> T | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry.result() if entry and entry.done() and not entry.exception() else None
