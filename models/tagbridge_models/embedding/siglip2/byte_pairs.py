"""Gemma's tokenizer, which SigLIP 2 uses, on a few arrays that are kept in the cache.

The library `tokenizers` gives the same tokens, but takes seconds and hundreds of megabytes to load.
"""

import heapq
import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models import array_file

_VERSION = 1
_SPACE = "▁"
_PIPELINE = {
    "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE},
    # It finds nothing to split, since the spaces are replaced first.
    "pre_tokenizer": {
        "type": "Split",
        "pattern": {"String": " "},
        "behavior": "MergedWithPrevious",
        "invert": False,
    },
}
_MODEL = {"type": "BPE", "byte_fallback": True, "ignore_merges": False, "dropout": None}
_MODEL |= {"continuing_subword_prefix": None, "end_of_word_suffix": None}
_MATCHING = ("single_word", "lstrip", "rstrip", "normalized")


class BytePairs:
    """Special tokens such as "<eos>" stay text."""

    def __init__(self, header: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> None:
        self.end: int = header["end"]
        self._bytes: list[int] = header["bytes"]
        self._added: dict[str, int | None] = header["added"]
        longest_first = sorted(self._added, key=len, reverse=True)
        self._finder = re.compile("|".join(map(re.escape, longest_first)))
        # Single items come several times faster from a memoryview than from an array.
        self._letters, self._letter_ids, self._pairs, self._ranks, self._merged = (
            array.data for array in arrays
        )

    @classmethod
    def open(cls, source: Path, cached: Path) -> "BytePairs | None":
        """None if `source`, a tokenizer.json, is of another kind or cannot be read."""
        try:
            status = source.stat()
            stamp = [_VERSION, str(source.resolve()), status.st_size, status.st_mtime_ns]
            if kept := array_file.load(cached, lambda header: header["stamp"] == stamp):
                return cls(*kept)
            header, arrays = _tables(json.loads(source.read_bytes()))
        except (OSError, ValueError, LookupError, TypeError):
            return None
        with suppress(OSError):  # The cache may be read-only.
            array_file.save(cached, {**header, "stamp": stamp}, arrays)
        return cls(header, arrays)

    def encode(self, text: str) -> list[int]:
        tokens, start = [], 0
        for match in self._finder.finditer(text):
            if (token := self._added[match[0]]) is not None:
                tokens += [*self._joined(text[start : match.start()]), token]
                start = match.end()
        return tokens + self._joined(text[start:])

    def _joined(self, text: str) -> list[int]:
        """Start from letters, and keep merging the leftmost pair of the lowest rank."""
        tokens = [token for letter in text.replace(" ", _SPACE) for token in self._spelt(letter)]
        following, preceding = list(range(1, len(tokens) + 1)), list(range(-1, len(tokens) - 1))
        queue: list[tuple[int, int, int, int, int]] = []

        def offer(left: int, right: int) -> None:
            pair = tokens[left] << 32 | tokens[right]
            if (at := _place(self._pairs, pair)) is not None:
                entry = self._ranks[at], left, tokens[left], tokens[right], self._merged[at]
                heapq.heappush(queue, entry)

        for left, right in pairwise(range(len(tokens))):
            offer(left, right)
        while queue:
            _, left, first, second, merged = heapq.heappop(queue)
            right = following[left]
            if right == len(tokens) or (tokens[left], tokens[right]) != (first, second):
                continue
            tokens[left], tokens[right] = merged, -1
            following[left] = after = following[right]
            if after < len(tokens):
                preceding[after] = left
                offer(left, after)
            if preceding[left] >= 0:
                offer(preceding[left], left)
        return [token for token in tokens if token >= 0]

    def _spelt(self, letter: str) -> list[int]:
        if (at := _place(self._letters, ord(letter))) is None:
            return [self._bytes[byte] for byte in letter.encode()]
        return [self._letter_ids[at]]


def _place(ascending: Any, value: int) -> int | None:
    at = bisect_left(ascending, value)
    return at if at < len(ascending) and ascending[at] == value else None


def _tables(tokenizer: dict[str, Any]) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """Raises ValueError or KeyError unless it works exactly as Gemma's does."""
    model, added = tokenizer["model"], tokenizer["added_tokens"]
    if (
        any(tokenizer[name] != value for name, value in _PIPELINE.items())
        or any(model[name] != value for name, value in _MODEL.items())
        or any(token[option] for token in added for option in _MATCHING)
        or not added
    ):
        raise ValueError("another kind of tokenizer")
    ids: dict[str, int] = model["vocab"]
    letters = np.array(sorted((ord(one), n) for one, n in ids.items() if len(one) == 1), np.int32)
    merges = np.array([(ids[a], ids[b], ids[a + b]) for a, b in model["merges"]], np.int64)
    pairs, ranks = np.unique(merges[:, 0] << 32 | merges[:, 1], return_index=True)
    if len(pairs) < len(merges):
        raise ValueError("a pair has two ranks")
    # An ASCII letter with a token of its own needs none for its byte.
    names = (chr(n) if n < 128 and chr(n) in ids else f"<0x{n:02X}>" for n in range(256))
    header = {
        "end": ids["<eos>"],
        "bytes": [ids[name] for name in names],
        "added": {token["content"]: None if token["special"] else token["id"] for token in added},
    }
    columns = ranks.astype(np.int32), merges[ranks, 2].astype(np.int32)
    return header, [letters[:, 0].copy(), letters[:, 1].copy(), pairs, *columns]
