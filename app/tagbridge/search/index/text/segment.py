"""The words of some items, as arrays that never change.

Equal passages are held once, since a catalogue repeats most of its values. The distinct passages
lie end to end, and each word has the list of its positions among them. So a phrase is a run of
positions, a position leads to its passage, and a passage to its field and its items.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.bulk.keys import Keys
from tagbridge.db.text.passages import Field
from tagbridge.db.text.stored import decode_field
from tagbridge.search.index.text import kernels
from tagbridge.search.index.text.kernels import Numbers
from tagbridge.search.index.text.spellings import Spellings

Pattern: TypeAlias = tuple[tuple[str, ...], ...]
"""Words that must stand in this order, each with all the forms that it may have."""

_NONE: Numbers = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Lists:
    """List `n` is `members[bounds[n] : bounds[n + 1]]`, ascending."""

    bounds: Numbers
    members: Numbers

    @classmethod
    def of(cls, lists: Numbers, members: Numbers, size: int) -> "Lists":
        """`size` lists, from the list of each member."""
        pairs = np.sort(lists.astype(np.int64) << 32 | members)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        bounds = pairs.searchsorted(np.arange(size + 1, dtype=np.int64) << 32)
        return cls(bounds.astype(np.int32), pairs.astype(np.int32))


@dataclass(frozen=True, eq=False)
class Segment:
    pks: Keys
    hashes: NDArray[np.int64]
    """Of the words, ascending. Most words are ids and numbers, too many to keep as strings."""
    positions: Lists
    """For each word."""
    starts: Numbers
    """The first position of each passage, and one more entry for the end."""
    lengths: Numbers
    """Each passage's number of words. Their variants follow them."""
    field_numbers: Numbers
    fields: Sequence[Field]
    holders: Lists
    """For each passage, the places in `pks` of the items that have it."""
    spellings: Spellings

    def find(self, pattern: Pattern) -> tuple[Numbers, Numbers]:
        """The passages in which the pattern stands, and how often it does in each."""
        lists = []
        for forms in pattern:
            lists.append(
                [found for form in dict.fromkeys(forms) if len(found := self._positions(form))]
            )
            if not lists[-1]:
                return _NONE, _NONE
        rarest, *others = sorted(range(len(lists)), key=lambda at: sum(map(len, lists[at])))
        firsts = np.sort(np.concatenate(lists[rarest]), kind="stable") - np.int32(rarest)
        for at in others:
            kept = np.zeros(len(firsts), np.bool_)
            for positions in lists[at]:
                kernels.mark_followed(firsts, at, positions, kept)
            firsts = firsts[kept]
        return kernels.passages_at(firsts, len(pattern), self.starts, self.lengths)

    def _positions(self, word: str) -> Numbers:
        (wanted,) = _hashes([word])
        at = self.hashes.searchsorted(wanted)
        if at == len(self.hashes) or self.hashes[at] != wanted:
            return _NONE
        return self.positions.members[self.positions.bounds[at] : self.positions.bounds[at + 1]]


class SegmentBuilder:
    def __init__(self) -> None:
        self.pks: list[int] = []
        self.size = 0
        """The number of positions so far."""
        self._passages: dict[str, int] = defaultdict(count().__next__)
        self._words: dict[str, int] = defaultdict(count().__next__)
        self._fields: dict[str, int] = defaultdict(count().__next__)
        self._parts: dict[str, list[Numbers]] = defaultdict(lambda: [_NONE])

    def add(self, texts: Sequence[tuple[int, str]]) -> None:
        """Items as `stored.read` gives them, with ascending keys."""
        if not texts:
            return
        known, parts = len(self._passages), self._parts
        lines = "\n".join(text for _, text in texts).split("\n")
        passages = _numbered(self._passages, lines)
        places = np.arange(len(self.pks), len(self.pks) + len(texts), dtype=np.int32)
        parts["passages"].append(passages)
        parts["holders"].append(np.repeat(places, [text.count("\n") + 1 for _, text in texts]))
        self.pks += (pk for pk, _ in texts)

        numbers, firsts = np.unique(passages, return_index=True)
        new = [lines[at].split("\t") for at in firsts[numbers >= known].tolist()]
        bodies = [f"{words} {variants}" if variants else words for _, words, variants in new]
        parts["fields"].append(_numbered(self._fields, [field for field, _, _ in new]))
        parts["lengths"].append(_word_counts(words for _, words, _ in new))
        parts["sizes"].append(_word_counts(bodies))
        parts["words"].append(_numbered(self._words, " ".join(bodies).split()))
        self.size += len(parts["words"][-1])

    def build(self) -> Segment:
        whole = {name: np.concatenate(parts) for name, parts in self._parts.items()}
        hashes, ranks = np.unique(_hashes(self._words), return_inverse=True)
        words = ranks.astype(np.int32)[whole["words"]]
        return Segment(
            np.array(self.pks, np.int64),
            hashes,
            Lists.of(words, np.arange(self.size, dtype=np.int32), len(hashes)),
            np.concatenate([[0], np.cumsum(whole["sizes"])]).astype(np.int32),
            whole["lengths"],
            whole["fields"],
            [decode_field(name) for name in self._fields],
            Lists.of(whole["passages"], whole["holders"], len(self._passages)),
            Spellings.of(self._words),
        )


def _hashes(words: Iterable[str]) -> NDArray[np.int64]:
    """Python's own `hash` differs between processes, and a segment may be saved."""
    encoded = (word.encode(errors="surrogatepass") for word in words)
    return np.frombuffer(b"".join(blake2b(one, digest_size=8).digest() for one in encoded), "<i8")


def _numbered(numbers: dict[str, int], texts: Sequence[str]) -> Numbers:
    return np.fromiter(map(numbers.__getitem__, texts), np.int32, len(texts))


def _word_counts(texts: Iterable[str]) -> Numbers:
    return np.array([text.count(" ") + 1 for text in texts], np.int32)
