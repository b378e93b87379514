"""Joins the inputs of many threads into batches."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Batcher(Generic[_In, _Out]):
    """A batch holds what arrived while the one before it ran, so a lone input never waits."""

    def __init__(self, run: Callable[[list[_In]], Sequence[_Out]], size: int) -> None:
        self._run, self._size = run, size
        self._waiting: deque[tuple[_In, Future[_Out]]] = deque()
        # Always the same thread, because CUDA's libraries keep handles and memory for each.
        self._thread = ThreadPoolExecutor(1, "batches")

    def __call__(self, inputs: Sequence[_In]) -> list[_Out]:
        """An error of `run` is raised to every caller who had an input in that batch."""
        mine = [(one, Future[_Out]()) for one in inputs]
        self._waiting.extend(mine)
        self._thread.submit(self._drain)
        return [future.result() for _, future in mine]

    def _drain(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
            try:
                results = list(zip(batch, self._run([one for one, _ in batch]), strict=True))
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in results:
                    future.set_result(result)
