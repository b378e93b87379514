"""What one search may learn from a collection's words."""

from collections.abc import Callable, Sequence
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

    @property
    def fields(self) -> list[Field]:
        return [self.segment.fields[number] for number in self._fields[1]]

    @cached_property
    def _fields(self) -> tuple[Numbers, list[int]]:
        numbers = self.segment.field_numbers[self.numbers]
        return numbers, np.bincount(numbers).nonzero()[0].tolist()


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
    _found: dict[Pattern, list[tuple[Passages, Numbers]]] = field(default_factory=dict)

    @property
    def visible(self) -> Mask:
        return self.index.flagged(self.kind)

    def pattern(self, words: Sequence[str], *, as_written: bool = False) -> Pattern:
        """English singulars and plurals stand for each other, unless `as_written`."""
        forms = self.lexicon.singular_and_plurals
        return tuple((word,) if as_written else forms(word) for word in words[:MOST_WORDS])

    def occurs(self, pattern: Pattern) -> bool:
        """In any item, even a hidden one."""
        return bool(self._passages(pattern))

    def levels(self, pattern: Pattern, rate: Rate) -> Levels:
        """For each row, the highest level of its passages that hold the pattern, or 0."""
        out = np.zeros(len(self.visible), np.uint8)
        for found, rows in self._passages(pattern):
            levels = rate(found).astype(np.uint8)
            if self.view.names_fields:
                levels[found.by_field(lambda field: field.is_hidden(self.view)) > 0] = 0
            lists = found.segment.holders.bounds, found.segment.holders.members
            kernels.raise_holders(found.numbers, levels, *lists, rows, self.visible, out)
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
        if not self.occurs(pattern):
            return 0
        return int(np.count_nonzero(self.levels(pattern, rate)))

    def fields(self, pattern: Pattern) -> set[Field]:
        """The shown fields in which any item has the pattern, even a hidden item."""
        every = {field for found, _ in self._passages(pattern) for field in found.fields}
        return {field for field in every if not field.is_hidden(self.view)}

    def near(self, word: str, edits: int) -> dict[str, int]:
        """Words within so many edits. They may be hidden, so `count` each before using it."""
        found: dict[str, int] = {}
        for part in self.texts.parts:
            found |= part.segment.spellings.near(word, edits)
        return found

    def _passages(self, pattern: Pattern) -> list[tuple[Passages, Numbers]]:
        """For each segment that has any, with its items' rows."""
        if not pattern:
            return []
        if pattern not in self._found:
            every = (Passages(one.segment, *one.segment.find(pattern)) for one in self.texts.parts)
            pairs = zip(every, self.texts.rows_in(self.index), strict=True)
            self._found[pattern] = [(found, rows) for found, rows in pairs if len(found.numbers)]
        return self._found[pattern]
