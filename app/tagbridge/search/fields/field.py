"""A column as one caller sees it. Whatever is concluded here comes from the visible rows alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagbridge.fields import kinds, values
from tagbridge.fields.dates import numeric, read_date
from tagbridge.fields.numbers import read_number
from tagbridge.fields.readings import Style
from tagbridge.search.fields import kernels
from tagbridge.search.fields.dictionary import Dictionary, Reader
from tagbridge.search.fields.kernels import Codes, Counts
from tagbridge.search.index.columns import Mask
from tagbridge_models.arrays import Doubles

_SAMPLE = 1_000
_CLEAR_MAJORITY = 10
"""A style settles a column if it is this many times as common there as its rival."""


@dataclass(frozen=True, eq=False)
class Scale:
    """Each value as a span of numbers or of time. It is NaN for one that cannot be read."""

    starts: Doubles
    ends: Doubles
    margins: NDArray[np.float32]
    is_read: Mask
    is_clear: Mask
    styles: frozenset[Style]
    """Those that the column has settled."""


@dataclass(frozen=True, eq=False)
class Field:
    key: str
    codes: Codes
    dictionary: Dictionary
    cell_counts: Counts
    """How many visible rows have each cell. It is 0 for a hidden cell, and for cell 0."""
    sample: Codes
    """The cells of evenly spaced rows."""

    @classmethod
    def of(
        cls, key: str, codes: Codes, dictionary: Dictionary, visible: Mask, *, hides_private: bool
    ) -> "Field":
        if hides_private and dictionary.private.any():
            codes = np.where(dictionary.private[codes], np.uint32(0), codes)
        cells = codes[visible & (codes > 0)]
        counts = np.bincount(cells, minlength=len(dictionary.cells))
        size = min(len(cells), _SAMPLE)
        sample = cells[np.linspace(0, len(cells) - 1, size).astype(np.intp)]
        return cls(key, codes, dictionary, counts, sample)

    @property
    def exists(self) -> bool:
        return len(self.sample) > 0

    @property
    def kind(self) -> kinds.Kind:
        return self.verdict.kind

    @cached_property
    def verdict(self) -> kinds.Verdict:
        cells, sample = self.dictionary.cells, Counter[str]()
        for cell, count in Counter(self.sample.tolist()).items():
            sample.update(dict.fromkeys(values.entries(self.key, cells[cell])[:3], count))
        return kinds.judge(self.key, sample)

    @cached_property
    def value_counts(self) -> Doubles:
        """How many visible rows have each value."""
        known = self.dictionary
        counts = np.bincount(known.members, self.cell_counts[known.owners], len(known.values))
        return np.asarray(counts, np.float64)

    @cached_property
    def present(self) -> Mask:
        return self.value_counts > 0

    @cached_property
    def filled(self) -> Mask:
        """The cells that are not blank."""
        return self.cells_with(np.ones(len(self.dictionary.values), np.bool_))

    @cached_property
    def numbers(self) -> Scale:
        return self._scale(read_number)

    @cached_property
    def dates(self) -> Scale:
        """Reading prose takes long, so in a column without dates only digits are read."""
        return self._scale(read_date if self.verdict.has_dates else numeric.read)

    @property
    def scale(self) -> Scale:
        return self.dates if self.kind == "date" else self.numbers

    @cached_property
    def unreadable(self) -> tuple[int, str]:
        """`left_out` for the scale of the field's own kind."""
        return (0, "") if self.kind == "text" else self.left_out(self.scale.is_read)

    def left_out(self, is_read: Mask) -> tuple[int, str]:
        """How many rows have values of which none is read, and one such value."""
        lost = self.filled & ~self.cells_with(is_read) & (self.cell_counts > 0)
        cells = np.flatnonzero(lost)
        if not len(cells):
            return 0, ""
        example = min(self.dictionary.cells[cell] for cell in cells.tolist())
        return int(self.cell_counts[cells].sum()), values.joined(example)

    def cells_with(self, chosen: Mask, *, entries_only: bool = True) -> Mask:
        known = self.dictionary
        usable = known.is_entry if entries_only else known.owners > 0
        marks = np.zeros(len(known.cells), np.bool_)
        kernels.mark_cells(known.owners, known.members, usable, chosen, marks)
        return marks

    def _scale(self, reader: Reader) -> Scale:
        readings = self.dictionary.readings(reader)
        shown = np.bincount(readings["shows"] + 1, self.value_counts, len(Style) + 1)[1:]
        styles = frozenset(s for s in Style if shown[s] > _CLEAR_MAJORITY * shown[s.rival])
        spans = readings["span"].copy()
        for style in styles:
            settled = readings["pair"] == min(style, style.rival)
            spans[settled] = readings["first" if style < style.rival else "second"][settled]
        starts, ends = np.ascontiguousarray(spans.T)
        is_read = ~np.isnan(starts)
        return Scale(starts, ends, readings["margin"], is_read, readings["is_clear"], styles)
