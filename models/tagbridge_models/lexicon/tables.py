"""Read-only tables that are used as they lie in the file, so that loading builds nothing."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack_words(words: Sequence[str]) -> NDArray[np.uint8]:
    """Sorted words as one array of UTF-8 lines."""
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


class WordTable:
    """Sorted words, found by bisection. WordNet's underscores read as spaces."""

    def __init__(self, packed: NDArray[np.uint8]) -> None:
        self._text = packed.tobytes()
        ends = np.flatnonzero(packed == ord("\n"))
        self._starts = np.concatenate([[0], ends + 1]).astype(np.int32).data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> str:
        return self._line(number).decode().replace("_", " ")

    def find(self, word: str) -> int | None:
        wanted = word.replace(" ", "_").encode(errors="replace")
        number = bisect_left(range(len(self)), wanted, key=self._line)
        return number if number < len(self) and self._line(number) == wanted else None

    def _line(self, number: int) -> bytes:
        return self._text[self._starts[number] : self._starts[number + 1] - 1]


def pack_rows(name: str, rows: Sequence[Sequence[int]]) -> dict[str, NDArray[Any]]:
    """Short lists of numbers as their concatenation and their lengths."""
    return {
        name: np.array([value for row in rows for value in row], np.int32),
        f"{name}_lengths": np.array([len(row) for row in rows], np.uint8),
    }


class RowTable:
    """The lists that `pack_rows` stored."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], name: str) -> None:
        self.values: NDArray[np.int32] = arrays[name]
        self.lengths: NDArray[np.uint8] = arrays[f"{name}_lengths"]
        self.starts = np.concatenate([[0], np.cumsum(self.lengths)]).astype(np.int32)
        # Single items come several times faster from a memoryview than from an array.
        self._values, self._starts = self.values.data, self.starts.data

    def span(self, row: int) -> slice:
        """Where a row lies in `values`, and in any array that runs beside it."""
        return slice(self._starts[row], self._starts[row + 1])

    def __getitem__(self, row: int) -> list[int]:
        return self._values[self.span(row)].tolist()
