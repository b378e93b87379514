"""Finds the words that are spelt almost like a given one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SHORTEST, _LONGEST = 3, 40


def is_spelt(word: str) -> bool:
    """Whether a typing error in it could be corrected. Numbers and codes never are."""
    return _SHORTEST <= len(word) <= _LONGEST and (
        word.isalpha() or not (word.isascii() or any(map(str.isnumeric, word)))
    )


@dataclass(frozen=True, eq=False)
class Spellings:
    """Words by rising length."""

    words: Sequence[str]
    lengths: NDArray[np.intp]
    letters: NDArray[np.uint32]

    @classmethod
    def of(cls, words: Iterable[str]) -> "Spellings":
        spelt = sorted(filter(is_spelt, words), key=len)
        return cls(spelt, np.array([len(word) for word in spelt], np.intp), _letter_sets(spelt))

    def near(self, word: str, edits: int) -> dict[str, int]:
        """The words within so many edits, each with its number of them.

        An edit adds, drops or changes a letter, or swaps two that stand side by side.
        """
        from rapidfuzz import distance, process

        start, end = self.lengths.searchsorted([len(word) - edits, len(word) + edits + 1])
        # One edit brings in at most one new letter and takes away at most one.
        differing = np.bitwise_count(self.letters[start:end] ^ _letter_sets([word]))
        choices = [
            self.words[at] for at in (start + np.flatnonzero(differing <= 2 * edits)).tolist()
        ]
        found = process.extract(
            word, choices, scorer=distance.OSA.distance, score_cutoff=edits, limit=None
        )
        return {choice: int(count) for choice, count, _ in found}


def _letter_sets(words: list[str]) -> NDArray[np.uint32]:
    """For each word, a bit for each of its letters. Letters 32 apart share a bit."""
    letters = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    starts = np.cumsum([0, *map(len, words)])[:-1]
    sets: NDArray[np.uint32] = np.bitwise_or.reduceat(np.uint32(1) << (letters & 31), starts)
    return sets
