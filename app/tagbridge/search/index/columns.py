"""Growable arrays. A search can go on reading an earlier state while rows are appended."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Rows: TypeAlias = NDArray[np.intp]
"""Positions in an index."""
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Column:
    """States share one buffer, whose unused end takes no memory. Change only the newest."""

    buffer: NDArray[Any]
    size: int

    @classmethod
    def empty(cls, dtype: DTypeLike, *shape: int, room: int = 0) -> "Column":
        return cls(np.zeros((room, *shape), dtype), 0)

    @property
    def values(self) -> NDArray[Any]:
        return self.buffer[: self.size]

    def extended(self, values: NDArray[Any]) -> "Column":
        size, buffer = self.size + len(values), self.buffer
        if size > len(buffer):
            buffer = self._copy(size)
        buffer[self.size : size] = values
        return Column(buffer, size)

    def put(self, rows: Rows, values: ArrayLike, *, in_place: bool = False) -> "Column":
        """`rows` ascend, and those past the end follow it without a gap.

        Changing an existing row copies the column, unless `in_place` lets readers see it.
        """
        new = np.broadcast_to(
            np.asarray(values, self.buffer.dtype), (len(rows), *self.buffer.shape[1:])
        )
        old = int(np.searchsorted(rows, self.size))
        buffer = self.buffer
        if not np.array_equal(buffer[rows[:old]], new[:old]):
            buffer = buffer if in_place else self._copy(self.size)
            buffer[rows[:old]] = new[:old]
        return Column(buffer, self.size).extended(new[old:])

    def taken(self, rows: Rows) -> "Column":
        buffer = np.zeros((2 * len(rows), *self.buffer.shape[1:]), self.buffer.dtype)
        np.take(self.buffer, rows, axis=0, out=buffer[: len(rows)], mode="clip")
        return Column(buffer, len(rows))

    def _copy(self, size: int) -> NDArray[Any]:
        buffer = np.zeros((2 * size, *self.buffer.shape[1:]), self.buffer.dtype)
        buffer[: self.size] = self.values
        return buffer
