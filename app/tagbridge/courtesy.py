"""Long computations in Python pause while requests are being answered.

Threads share one interpreter lock. A request gives it up at every query, so beside a thread that
never does, it takes many times as long.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_PAUSE_FOR_EACH_SECOND_OF_WORK = 3
"""So a computation keeps a quarter of the time, even if some request never ends."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.3


class Traffic:
    """The requests that this process is answering."""

    def __init__(self) -> None:
        self.requests = 0
        self._ended = threading.Condition()

    @contextmanager
    def request(self) -> Iterator[None]:
        token = _own_requests.set(1)
        try:
            with self.counting(1):
                yield
        finally:
            _own_requests.reset(token)

    @contextmanager
    def counting(self, more: int) -> Iterator[None]:
        self._add(more)
        try:
            yield
        finally:
            self._add(-more)

    def wait_for_lull(self, seconds: float) -> None:
        with self._ended:
            self._ended.wait_for(lambda: not self.requests, seconds)

    def _add(self, requests: int) -> None:
        with self._ended:
            self.requests += requests
            self._ended.notify_all()


class _Computation:
    def __init__(self, traffic: Traffic) -> None:
        self.traffic = traffic
        self._spare, self._resumed = 0.0, time.monotonic()

    def pause(self) -> None:
        start = time.monotonic()
        earned = (start - self._resumed) * _PAUSE_FOR_EACH_SECOND_OF_WORK
        if (spare := min(self._spare + earned, _LONGEST_PAUSE)) >= _SHORTEST_PAUSE:
            self.traffic.wait_for_lull(spare)
            self._resumed = time.monotonic()
            self._spare = max(spare - (self._resumed - start), 0)


_computation: ContextVar[_Computation | None] = ContextVar("computation", default=None)
_own_requests: ContextVar[int] = ContextVar("own_requests", default=0)
"""1 in code that answers a request, which must not wait for itself."""


@contextmanager
def giving_way(traffic: Traffic) -> Iterator[None]:
    """Within the block, `courteously` pauses. Hold no lock there that a request may need."""
    token = _computation.set(_Computation(traffic))
    try:
        with traffic.counting(-_own_requests.get()):
            yield
    finally:
        _computation.reset(token)


def courteously(values: Iterable[T]) -> Iterator[T]:
    """The values of a loop that may be long. It pauses only inside `giving_way`."""
    computation = _computation.get()
    for value in values:
        if computation and computation.traffic.requests:
            computation.pause()
        yield value
