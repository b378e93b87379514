"""Dates in digits alone: ISO 8601, EXIF, 24.12.1999 and 03/04/1999."""

import re

from tagbridge.fields.dates import calendar
from tagbridge.fields.readings import Reading, Span, Style

TIME = (
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\b\.?)?"
    r" ?(?:z\b|utc|gmt)?(?:[-+](?:0\d|1[0-4])(?::?[0-5]\d)?(?![-\d]))?"
)
_AT_TIME = rf"(?:(?:t|,? )(?P<time>{TIME})|t(?P<hour>\d\d)\b)?"
_YEAR_FIRST = r"(?P<y>-?\d{4})(?P<s>[-/:]|\.(?=\d\d\.\d\d)|\. )(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)"
_YEAR_LAST = r"(?P<a>\d\d?)(?P<t>[-/]|\. ?)(?P<b>\d\d?)(?P=t)(?P<z>\d{4}|\d\d)"
FULL = rf"(?:{_YEAR_FIRST}|{_YEAR_LAST})(?!\d|\.\d(?!\d))" + _AT_TIME
"""A day, perhaps with its time."""

_FULL = re.compile(FULL, re.IGNORECASE | re.ASCII)
_YEAR = re.compile(r"(-\d{1,9}|\d{1,4})(?:\.0+)?", re.ASCII)
_PACKED = re.compile(r"([12]\d{3})(\d\d)(\d\d)(?:[T_ ]?(\d\d)(\d\d)(\d\d)Z?)?", re.A | re.I)
_YEAR_AND_TWO = re.compile(r"(-?\d{4})([-/:])(\d\d)", re.ASCII)
_MONTH_AND_YEAR = re.compile(r"(\d\d|\d(?=/))([-/.])([12]\d{3})", re.ASCII)
_SEASONS = range(21, 42)
"""EDTF writes seasons and quarters in the place of the month."""


def read(text: str) -> Reading | None:
    """None unless the whole text is one such date."""
    if found := _YEAR.fullmatch(text):
        return _reading(calendar.span_of(int(found[1])), is_clear=False)
    if found := _FULL.fullmatch(text):
        return _full(found)
    if found := _YEAR_AND_TWO.fullmatch(text):
        return _year_and_two_digits(int(found[1]), found[2], found[3])
    if found := _MONTH_AND_YEAR.fullmatch(text):
        span = calendar.span_of(int(found[3]), int(found[1]))
        return _reading(span, is_clear=found[2] != ".")
    if found := _PACKED.fullmatch(text):
        span = calendar.span_of(int(found[1]), int(found[2]), int(found[3]))
        return _reading(_at(span, ":".join(filter(None, found.groups()[3:]))), is_clear=False)
    return None


def _reading(span: Span | None, *, is_clear: bool) -> Reading | None:
    return Reading(span, is_clear=is_clear) if span else None


def _full(found: re.Match[str]) -> Reading | None:
    time = found["time"] or found["hour"] or ""
    if found["y"]:
        span = _at(calendar.span_of(int(found["y"]), int(found["m"]), int(found["d"])), time)
        return Reading(span, Style.YEAR_AND_MONTH) if span else None
    a, b, year = int(found["a"]), int(found["b"]), int(found["z"])
    is_short, has_dots = len(found["z"]) == 2, "." in found["t"]
    # Accession numbers look like 29.10.12.
    is_clear = not is_short or found["t"] == "/"
    year = calendar.full_year(year) if is_short else year
    day_first = _at(calendar.span_of(year, b, a), time)
    month_first = _at(calendar.span_of(year, a, b), time)
    if day_first and month_first:
        # With dots, the day comes first unless the column shows otherwise.
        span = day_first if has_dots else Span.covering((day_first, month_first))
        choices = (Style.DAY_FIRST, day_first), (Style.MONTH_FIRST, month_first)
        return Reading(span, choices=choices, is_clear=is_clear)
    if day_first:
        return Reading(day_first, Style.DAY_FIRST, is_clear=is_clear)
    return Reading(month_first, Style.MONTH_FIRST, is_clear=is_clear) if month_first else None


def _year_and_two_digits(year: int, sign: str, digits: str) -> Reading | None:
    month = calendar.span_of(year, int(digits))
    last = calendar.second_year(year, digits) if year > 0 and sign != ":" else None
    run = calendar.years(year, last) if last and last > year else None
    if month and run:
        choices = (Style.YEAR_AND_MONTH, month), (Style.TWO_YEARS, run)
        return Reading(run if sign == "/" and last == year + 1 else month, choices=choices)
    if month:
        return Reading(month, Style.YEAR_AND_MONTH)
    if run:
        return Reading(run, Style.TWO_YEARS)
    return _reading(calendar.span_of(year), is_clear=False) if int(digits) in _SEASONS else None


def _at(day: Span | None, time: str) -> Span | None:
    """The hour, minute or second. A time zone is ignored: the date is the one on the clock."""
    if not time or day is None or day.end - day.start > calendar.DAY:
        return day
    time = time.lower()
    parts = [int(part) for part in re.split(r"[^\d:]", time)[0].split(":")]
    if half := re.search(r"[ap](?=\.?m)", time):
        parts[0] = parts[0] % 12 + 12 * (half[0] == "p")
    lengths = (3_600, 60, 1)[: len(parts)]
    seconds = sum(part * length for part, length in zip(parts, lengths, strict=True))
    if seconds >= calendar.DAY:
        return day
    return Span(day.start + seconds, day.start + seconds + lengths[-1])
