"""Divides a span of time into the years, decades, centuries or millennia that a facet offers."""

from dataclasses import dataclass

from tagbridge.fields.conditions import RANGE
from tagbridge.fields.dates import calendar
from tagbridge.fields.readings import Span

MOST = 60
_MOST_SHORT = {1: 15, 10: 25}
"""Years and decades soon give way to the next unit. Centuries are useful in any number."""
_MONTHS = "January February March April May June July August September October November December"


@dataclass(frozen=True)
class Period:
    span: Span
    value: str
    """As a filter takes it."""
    label: str


def covering(span: Span, *, by_month: bool) -> list[Period]:
    """At most `MOST`, in order. `by_month` allows months for a span within one year."""
    first, last = calendar.year_of(span.start), calendar.year_of(span.end - 1)
    if by_month and first == last > 999:
        return [_month(first, month) for month in range(1, 13)]
    unit = 1
    while _number(last, unit) - _number(first, unit) >= _MOST_SHORT.get(unit, MOST):
        unit *= 10
    numbers = range(_number(first, unit), _number(last, unit) + 1)
    return [period for number in numbers if (period := _years(number, unit))]


def _number(year: int, unit: int) -> int:
    """Periods B.C. mirror the others: the 5th century B.C. is -499 to -400."""
    return year // unit if year >= 0 else -(-year // unit) - 1


def _years(number: int, unit: int) -> Period | None:
    count = number if number >= 0 else -number - 1
    low, high = max(count * unit, 1), (count + 1) * unit - 1
    if low > high:
        return None
    if unit in (100, 1_000):
        label = f"{_ordinal(count + 1)} {'century' if unit == 100 else 'millennium'}"
    elif unit == 10 and count % 10:
        label = f"{low}s"
    else:
        label = "–".join(map(str, sorted({low, high}, reverse=number < 0)))
    if number < 0:
        low, high, label = -high, -low, f"{label} BCE"
    return Period(calendar.years(low, high), f"{low}{RANGE}{high}", label)


def _month(year: int, month: int) -> Period:
    start = year * calendar.YEAR + (month - 1) * calendar.MONTH
    # With their days, the ends have one reading in every column.
    value = f"{year}-{month:02}-01{RANGE}{year}-{month:02}-{calendar.DAYS[month - 1]}"
    end = start + calendar.DAYS[month - 1] * calendar.DAY
    return Period(Span(start, end), value, f"{_MONTHS.split()[month - 1]} {year}")


def _ordinal(number: int) -> str:
    ending = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number}{ending or 'th'}"
