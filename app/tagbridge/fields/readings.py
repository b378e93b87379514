"""What a number or a date stands for: a span on a line, and the other ways to read it."""

import math
from collections.abc import Container, Iterable
from enum import IntEnum
from typing import NamedTuple


class Span(NamedTuple):
    """From `start` up to, but without, `end`."""

    start: float
    end: float

    @classmethod
    def of_number(cls, number: float) -> "Span":
        return cls(number, math.nextafter(number, math.inf))

    @classmethod
    def covering(cls, spans: Iterable["Span"]) -> "Span":
        starts, ends = zip(*spans, strict=True)
        return cls(min(starts), max(ends))


class Style(IntEnum):
    """Habits of writing, in pairs. A column usually keeps to one of each pair."""

    DAY_FIRST, MONTH_FIRST = 0, 1
    YEAR_AND_MONTH, TWO_YEARS = 2, 3
    """`1901-05` is May 1901, or 1901 to 1905."""
    DECIMAL_POINT, DECIMAL_COMMA = 4, 5

    @property
    def rival(self) -> "Style":
        return Style(self ^ 1)


class Reading(NamedTuple):
    span: Span
    """What it stands for while its column settles nothing."""
    shows: Style | None = None
    """The only style in which it makes sense, as `DAY_FIRST` for 24/12/1999."""
    choices: tuple[tuple[Style, Span], ...] = ()
    """What an ambiguous value means in each style."""
    margin: float = 0
    """How much of the span's beginning comes from a word such as "circa". Sorting skips it."""
    is_clear: bool = True
    """False if it is a date only in a column of dates, as are `1890` and `Rogers Fund, 1907`."""

    def settled(self, styles: Container[Style]) -> Span:
        return next((span for style, span in self.choices if style in styles), self.span)
