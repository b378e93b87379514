"""Keeps things that are slow to build, and builds each only once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Generic, TypeVar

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
            try:
                return entry.result(timeout)
            except CancelledError:
                return self.get(key, build, timeout)
        try:
            mine.set_result(build())
        except BaseException as error:
            with self._lock:
                self._entries.pop(key, None)
            # If the builder's job was stopped, one of the waiting callers takes over.
            mine.set_exception(error if isinstance(error, Exception) else CancelledError())
            raise
        return mine.result()

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def peek(self, key: Hashable) -> T | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry.result() if entry and entry.done() and not entry.exception() else None
