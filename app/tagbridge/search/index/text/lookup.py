"""What one search may learn from a collection's words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.text.passages import Field
from tagbridge.db.views import View
from tagbridge.search.index.columns import Mask
from tagbridge.search.index.snapshot import Index
from tagbridge.search.index.text import kernels
from tagbridge.search.index.text.kernels import Levels, Numbers
from tagbridge.search.index.text.segment import Pattern, Segment
from tagbridge.search.index.text.snapshot import TextIndex
from tagbridge_models.lexicon import Lexicon

MOST_WORDS = 64
"""Of one phrase. Further words are not compared."""


@dataclass(frozen=True, eq=False)
class Passages:
    """Those of one segment in which a phrase stands."""

    segment: Segment
    numbers: Numbers
    counts: Numbers
    """How often it stands in each."""

    @cached_property
    def lengths(self) -> Numbers:
        return self.segment.lengths[self.numbers]

    def by_field(self, value: Callable[[Field], float]) -> NDArray[np.float32]:
        """For each passage, the value of its field."""
        numbers, present = self._fields
        values = np.zeros(len(self.segment.fields), np.float32)
        values[present] = [value(self.segment.fields[number]) for number in present]
        return values[numbers]

    @cached_property
    def _fields(self) -> tuple[Numbers, list[int]]:
        numbers = self.segment.field_numbers[self.numbers]
        return numbers, np.flatnonzero(np.bincount(numbers)).tolist()


Rate = Callable[[Passages], NDArray[np.floating] | Mask]
"""Gives each passage a level from 0 to 255."""


@dataclass(frozen=True, eq=False)
class TextLookup:
    """All reading of the words goes through `levels`, which skips hidden items and fields."""

    texts: TextIndex
    index: Index
    kind: int
    """The flag of images or of documents."""
    view: View
    lexicon: Lexicon
    _found: dict[Pattern, list[Passages]] = field(default_factory=dict)

    @cached_property
    def visible(self) -> Mask:
        return self.index.flagged(self.kind)

    def pattern(self, words: Sequence[str], *, as_written: bool = False) -> Pattern:
        """English singulars and plurals stand for each other, unless `as_written`."""
        forms = self.lexicon.singular_and_plurals
        return tuple((word,) if as_written else forms(word) for word in words[:MOST_WORDS])

    def levels(self, pattern: Pattern, rate: Rate) -> Levels:
        """For each row, the highest level of its passages that hold the pattern, or 0."""
        out = np.zeros(len(self.visible), np.uint8)
        for found, rows in self._passages(pattern):
            shown = found.by_field(lambda field: not field.is_hidden(self.view))
            levels = (rate(found) * shown).astype(np.uint8)
            holders = found.segment.holders
            kernels.raise_holders(found.numbers, levels, holders.bounds, holders.members, rows, out)
        out *= self.visible
        return out

    def count(
        self,
        words: Sequence[str],
        fields: Callable[[Field], bool] = lambda _: True,
        *,
        whole: bool = False,
    ) -> int:
        """How many items have the words in this order in one of the fields, or as all of one."""

        def rate(found: Passages) -> Mask:
            fitting: Mask = found.by_field(fields) > 0
            return fitting & (found.lengths == len(words)) if whole else fitting

        pattern = self.pattern(words)
        if not any(self._passages(pattern)):
            return 0
        return int(np.count_nonzero(self.levels(pattern, rate)))

    def near(self, word: str, edits: int) -> dict[str, int]:
        """Words within so many edits. They may be hidden, so `count` each before using it."""
        found: dict[str, int] = {}
        for part in self.texts.parts:
            found |= part.segment.spellings.near(word, edits)
        return found

    def _passages(self, pattern: Pattern) -> Iterator[tuple[Passages, Numbers]]:
        if not pattern:
            return
        if pattern not in self._found:
            segments = (part.segment for part in self.texts.parts)
            self._found[pattern] = [Passages(one, *one.find(pattern)) for one in segments]
        for found, rows in zip(self._found[pattern], self.texts.rows_in(self.index), strict=True):
            if len(found.numbers):
                yield found, rows
