"""Keeps things that are slow to build, and builds each only once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """The first caller for a key builds its value, and others wait. Failures are not kept."""

    def __init__(self, capacity: int, of_one_owner: int | None = None) -> None:
        """With `of_one_owner`, an owner's new values push out its own obsolete ones."""
        self._of_one_owner = of_one_owner or capacity
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, Future[T]] = OrderedDict()
        self._owners: dict[Hashable, int] = {}

    def get(
        self,
        key: Hashable,
        build: Callable[[], T],
        timeout: float | None = None,
        owner: int | None = None,
    ) -> T:
        """Raises TimeoutError if another caller's build takes longer than `timeout`."""
        mine: Future[T] = Future()
        with self._lock:
            entry = self._entries.setdefault(key, mine)
            self._entries.move_to_end(key)
            if entry is mine:
                self._make_room(key, owner)
        if entry is not mine:
            try:
                return entry.result(timeout)
            except CancelledError:
                return self.get(key, build, timeout, owner)
        try:
            mine.set_result(build())
        except BaseException as error:
            self.discard(key)
            # If the builder's job was stopped, one of the waiting callers takes over.
            mine.set_exception(error if isinstance(error, Exception) else CancelledError())
            raise
        return mine.result()

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._drop(key)

    def peek(self, key: Hashable) -> T | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry.result() if entry and entry.done() and not entry.exception() else None

    def _make_room(self, key: Hashable, owner: int | None) -> None:
        if owner is not None:
            self._owners[key] = owner
            owned = [one for one in self._entries if self._owners.get(one) == owner]
            if len(owned) > self._of_one_owner:
                self._drop(owned[0])
        if len(self._entries) > self._capacity:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        self._entries.pop(key, None)
        self._owners.pop(key, None)
