"""The different cells of a column, and the different values in them.

A *cell* is all that an item says under a key. Its *members* are the values that a filter can name:
first the whole cell, then the texts of a list, and the *entries* of a text such as `ink|chalk`.
Values that differ only in case are one.
"""

import bisect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagbridge.fields import values
from tagbridge.fields.readings import Reading
from tagbridge.search.fields.kernels import Codes
from tagbridge.search.index.columns import Mask, Rows
from tagbridge_models.lexicon.folding import fold

Reader: TypeAlias = Callable[[str], Reading | None]
Splitter: TypeAlias = Callable[[str], list[str]]

_ENTRY, _WHOLE = 1, 2
_PAIR = (np.float64, 2)
_READING = np.dtype(
    [
        ("span", *_PAIR),
        ("margin", np.float32),
        ("is_clear", np.bool_),
        ("shows", np.int8),
        # The first style of the pair that would settle it, and its span in each of the two.
        ("pair", np.int8),
        ("first", *_PAIR),
        ("second", *_PAIR),
    ]
)
_NOWHERE = (math.nan, math.nan)
_UNREAD = (_NOWHERE, 0, False, -1, -1, _NOWHERE, _NOWHERE)
_TEXT_OVERHEAD = 100
"""The bytes of a string beside its letters, and of its places in the lists and arrays."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    """It only grows. Cell 0 stands for items without the key, and value 0 is the empty text."""

    cells: list[str]
    private: Mask
    bounds: Codes
    """Where each cell's members begin and end."""
    members: Codes
    owners: Codes
    """Each member's cell."""
    is_entry: Mask
    is_whole: Mask
    """Whether the member is a text as it was stored."""
    values: list[str]
    hashes: NDArray[np.int64]
    """Of each value as it is written. They stand in for a dict, which takes ten times the room."""
    text_bytes: int = 0
    _worked_out: dict[object, NDArray[Any]] = field(default_factory=dict)
    """Arrays over the values. One that an earlier state made lacks only the newer values."""

    @classmethod
    def empty(cls) -> "Dictionary":
        none, bounds = np.zeros(1, np.bool_), np.arange(2, dtype=np.uint32)
        zero = np.zeros(1, np.uint32)
        return cls([""], none, bounds, zero, zero, none, none, [""], np.array([hash("")]))

    @property
    def nbytes(self) -> int:
        return self.text_bytes + sum(array.nbytes for array in list(self._worked_out.values()))

    def extended(self, cells: Sequence[str], private: Mask, split: Splitter) -> "Dictionary":
        texts: list[str] = []
        roles: list[int] = []
        sizes = []
        for cell in cells:
            members = _members(cell, split)
            texts += members
            roles += members.values()
            sizes.append(len(members))
        hashes = np.array([hash(values.written(text)) for text in texts], np.int64)
        numbers, firsts = self._numbers(hashes)
        owners = np.repeat(np.arange(len(cells)) + len(self.cells), sizes)
        owners, numbers, flags = _merged(owners, numbers, np.array(roles, np.uint8))
        ends = len(self.members) + np.cumsum(np.bincount(owners - len(self.cells)))
        size = sum(map(len, cells)) + _TEXT_OVERHEAD * max(len(cells), len(firsts))
        return Dictionary(
            [*self.cells, *cells],
            np.append(self.private, private),
            np.append(self.bounds, ends.astype(np.uint32)),
            np.append(self.members, numbers.astype(np.uint32)),
            np.append(self.owners, owners.astype(np.uint32)),
            np.append(self.is_entry, flags & _ENTRY > 0),
            np.append(self.is_whole, flags & _WHOLE > 0),
            [*self.values, *(texts[at] for at in firsts.tolist())],
            np.append(self.hashes, hashes[firsts]),
            self.text_bytes + size,
            dict(self._worked_out),
        )

    def written_as(self, text: str) -> Mask:
        found: Mask = self.hashes == hash(values.written(text))
        return found

    def folding_to(self, text: str) -> Mask:
        hashes = self._of_each(fold, lambda value: hash(fold(value)), np.dtype(np.int64))
        found: Mask = hashes == hash(fold(text))
        return found

    def readings(self, reader: Reader) -> NDArray[np.void]:
        """A record for each value. Its span is NaN if it cannot be read."""
        return self._of_each(reader, lambda value: _record(reader(values.plain(value))), _READING)

    def alphabetical(self) -> Rows:
        """The values in order."""
        order = self._worked_out.get("order", np.empty(0, np.intp))
        if len(order) < len(self.values):
            new = sorted(range(len(order), len(self.values)), key=self._sort_key)
            places = [0] * len(new)
            if len(order):
                places = [bisect.bisect(order, self._sort_key(n), key=self._sort_key) for n in new]
            order = self._worked_out["order"] = np.insert(order, places, new)
        return order

    def from_text(self, limit: str) -> Mask:
        """The values that do not come before a folded text."""
        order = self.alphabetical()
        found = np.zeros(len(order), np.bool_)
        found[order[bisect.bisect_left(order, (limit, ""), key=self._sort_key) :]] = True
        return found

    def _sort_key(self, number: int) -> tuple[str, str]:
        return fold(self.values[number]), values.plain(self.values[number])

    def _of_each(self, name: object, work: Callable[[str], Any], dtype: np.dtype) -> NDArray[Any]:
        known = self._worked_out.get(name, np.empty(0, dtype))
        if len(known) < len(self.values):
            new: Iterable[Any] = map(work, self.values[len(known) :])
            known = self._worked_out[name] = np.append(known, np.fromiter(new, dtype))
        return known

    def _numbers(self, hashes: NDArray[np.int64]) -> tuple[Rows, Rows]:
        """The number of each hash's value, and the first place of each value that is new."""
        distinct, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        numbers = np.full(len(distinct), -1)
        old = np.flatnonzero(np.isin(self.hashes, distinct))
        numbers[np.searchsorted(distinct, self.hashes[old])] = old
        new = np.flatnonzero(numbers < 0)
        new = new[np.argsort(firsts[new])]
        numbers[new] = len(self.values) + np.arange(len(new))
        return numbers[inverse], firsts[new]


def _members(cell: str, split: Splitter) -> dict[str, int]:
    entries = split(cell)
    if entries == [cell]:
        return {cell: _ENTRY | _WHOLE}
    members = {values.joined(cell): 0} | dict.fromkeys(values.wholes(cell), _WHOLE)
    for entry in entries:
        members[entry] = members.get(entry, 0) | _ENTRY
    return members


def _merged(
    owners: Rows, numbers: Rows, roles: NDArray[np.uint8]
) -> tuple[Rows, Rows, NDArray[np.uint8]]:
    """With one member for `ink` and `Ink` in one cell, so that no cell counts twice."""
    _, firsts, inverse = np.unique(owners << 32 | numbers, return_index=True, return_inverse=True)
    np.bitwise_or.at(roles, firsts[inverse], roles.copy())
    firsts.sort()
    return owners[firsts], numbers[firsts], roles[firsts]


def _record(reading: Reading | None) -> tuple[Any, ...]:
    if reading is None:
        return _UNREAD
    shows = -1 if reading.shows is None else reading.shows
    head = (reading.span, reading.margin, reading.is_clear, shows)
    if not reading.choices:
        return (*head, -1, _NOWHERE, _NOWHERE)
    style = min(reading.choices)[0]
    return (*head, style, reading.settled({style}), reading.settled({style.rival}))
