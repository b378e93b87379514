"""Moments as seconds on a calendar whose months all have 31 days.

That keeps their order and reaches back before the year 1. The year 300 B.C. is -300.
"""

from datetime import date

from tagbridge.fields.readings import Span

DAY = 86_400
MONTH = 31 * DAY
YEAR = 12 * MONTH

DAYS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def years(first: int, last: int) -> Span:
    return Span(first * YEAR, (last + 1) * YEAR)


def span_of(year: int, month: int = 0, day: int = 0) -> Span | None:
    """A month or day of 0 is unknown. None if there is no such date."""
    if not year or month > 12 or day > (DAYS[month - 1] if month else 0):
        return None
    start = year * YEAR + max(month - 1, 0) * MONTH + max(day - 1, 0) * DAY
    return Span(start, start + (DAY if day else MONTH if month else YEAR))


def year_of(moment: float) -> int:
    return int(moment // YEAR)


def this_year() -> int:
    return date.today().year


def full_year(two_digits: int) -> int:
    """The latest such year that has begun."""
    return this_year() - (this_year() - two_digits) % 100


def second_year(first: int, digits: str) -> int | None:
    """The year that the 55 of 1852-55 stands for, or the 02 of 1898-02."""
    unit: int = 10 ** len(digits)
    year = first - first % unit + int(digits)
    if year >= first:
        return year
    return year + unit if year + unit - first <= 0.3 * unit else None
