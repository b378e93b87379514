"""Read-only tables that work directly on the stored arrays, so that loading is quick."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PAGE = 16


def pack_words(words: Sequence[str]) -> NDArray[np.uint8]:
    """Sorted words as one array of UTF-8 lines."""
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


class WordTable:
    """Sorted words, in pages that are found by bisection. Underscores read as spaces."""

    def __init__(self, packed: NDArray[np.uint8]) -> None:
        self._text = b"\n" + packed.tobytes()
        ends = np.flatnonzero(np.frombuffer(self._text, np.uint8) == ord("\n"))
        self._starts = (ends + 1).astype(np.int32).data
        self._page_heads = [self._line(number) for number in range(0, len(self), _PAGE)]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> str:
        return self._line(number).decode().replace("_", " ")

    def find(self, word: str) -> int | None:
        return None if "\n" in word else self.first_with_prefix(f"{word}\n")

    def first_with_prefix(self, prefix: str) -> int | None:
        wanted = prefix.replace(" ", "_").encode(errors="replace")
        first = max(0, bisect_right(self._page_heads, wanted) - 1) * _PAGE
        start, end = self._starts[first], self._starts[min(first + _PAGE + 1, len(self))]
        place = self._text.find(b"\n" + wanted, start - 1, end)
        if not 0 <= place < end - 1:
            return None
        return first + self._text.count(b"\n", start, place + 1)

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
        """Where a row lies in `values`, and in any parallel array."""
        return slice(self._starts[row], self._starts[row + 1])

    def __getitem__(self, row: int) -> list[int]:
        return self._values[self.span(row)].tolist()
