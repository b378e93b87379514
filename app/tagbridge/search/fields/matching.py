"""Which cells of a field meet a condition."""

import re
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tagbridge.fields import bounds
from tagbridge.fields.conditions import RANGE, Condition
from tagbridge.fields.dates import calendar, read_date
from tagbridge.fields.numbers import read_number
from tagbridge.fields.readings import Span, Style
from tagbridge.search.fields.field import Field, Scale
from tagbridge.search.index.columns import Mask
from tagbridge_models.lexicon.folding import fold

_YEAR = re.compile(r"-?[0-9]{1,10}")
_EXACT_BELOW = 2**53
"""Longer numbers are identifiers, which differ in digits that a float does not have."""


@dataclass(frozen=True)
class Bound:
    """A bound as a number and as a date. With neither, it is compared as text."""

    number: Span | None
    date: Span | None

    def __bool__(self) -> bool:
        return bool(self.number or self.date)


def cells(field: Field, condition: Condition, warnings: list[str]) -> Mask:
    """Cell 0, which items without the key have, passes only `!=`."""
    if condition.operator not in ("=", "!="):
        found = _within(field, (condition,), warnings)
    elif is_range(field, condition):
        found = _within(field, condition.ends(), warnings)
    else:
        same, value = equal(field, condition.value), condition.value.strip()
        if field.kind == "date" and not same.any() and read_date(value):
            warnings.append(
                f"No item has exactly the date {value[:80]!r}. For all dates that overlap it, "
                f"filter by {condition.key[:80]}{condition.operator}{value}{RANGE}{value}."
            )
        found = field.cells_with(same, entries_only=False)
    return ~found if condition.operator == "!=" else found


def is_range(field: Field, condition: Condition) -> bool:
    """Whether a value such as `1850..1859` is a range, and not a text that some item has."""
    ends = condition.ends()
    if not ends or not all(bound_of(field, end.value) for end in ends):
        return False
    is_written = (field.dictionary.written_as(condition.value) & field.present).any()
    return field.kind == "date" or not is_written


def equal(field: Field, text: str) -> Mask:
    """The values written as asked. If none is: those but for accents, or of the same meaning."""
    if (found := field.dictionary.written_as(text) & field.present).any():
        return found
    if (found := field.dictionary.folding_to(text) & field.present).any():
        return found
    bound = bound_of(field, text)
    if bound.number and abs(bound.number.start) < _EXACT_BELOW:
        found |= _same(field.numbers, bound.number)
    if bound.date and field.kind == "date":
        found |= _same(field.dates, bound.date)
    return found & field.present


def bound_of(field: Field, text: str) -> Bound:
    """It is read in the styles of the column, except that a decimal point is always one."""
    text = text.strip()
    number, date = read_number(text), read_date(text)
    as_number = as_date = None
    if number:
        styles = {Style.DECIMAL_POINT} if "," not in text else field.numbers.styles
        as_number = number.settled(styles)
    if field.kind == "date":
        is_date = True
    elif number:
        is_date = len(text) == 4 and text.isdigit()
    else:
        is_date = bool(date and date.is_clear and field.verdict.has_dates)
    if is_date and date:
        as_date = date.settled(field.dates.styles)
    elif is_date and _YEAR.fullmatch(text):
        as_date = calendar.years(int(text), int(text))
    return Bound(as_number, as_date)


def unread_warning(key: str, left_out: tuple[int, str], kind: str, outcome: str) -> list[str]:
    count, example = left_out
    who = "1 item has" if count == 1 else f"{count:,} items have"
    return [
        f"{who} a value of {key[:80]!r} that cannot be read as a {kind}, such as "
        f"{example[:80]!r}. {outcome}"
    ] * bool(count)


def _same(scale: Scale, span: Span) -> Mask:
    found: Mask = (scale.starts == span.start) & (scale.ends == span.end)
    return found


def _within(field: Field, conditions: tuple[Condition, ...], warnings: list[str]) -> Mask:
    """One value must meet all of these."""
    limits = [(one, bound_of(field, one.value)) for one in conditions]
    (first, bound), dictionary = limits[0], field.dictionary
    if not bound:
        if field.kind != "text":
            warnings.append(
                f"{first.value[:80]!r} is not a {field.kind}, so the values of "
                f"{first.key[:80]!r} were compared with it as text."
            )
        found = dictionary.from_text(bounds.text_limit(first.operator, fold(first.value)))
        found = found if ">" in first.operator else ~found
        found[0] = False
        return field.cells_with(found, entries_only=False)
    passing, is_read = (
        reduce(np.logical_and, masks)
        for masks in zip(*(_compared(field, *limit) for limit in limits), strict=True)
    )
    is_usual = field.kind != "text" and np.array_equal(is_read, field.scale.is_read)
    left_out = field.unreadable if is_usual else field.left_out(is_read)
    kind = "date" if bound.date and (field.kind == "date" or not bound.number) else "number"
    warnings += unread_warning(first.key, left_out, kind, "No bound can match it.")
    return field.cells_with(passing)


def _compared(field: Field, condition: Condition, bound: Bound) -> tuple[Mask, Mask]:
    """The values that meet the bound, and those that could be compared with it."""

    def overlapping(scale: Scale, span: Span) -> Mask:
        start, end = bounds.allowed(condition.operator, span)
        return scale.ends > start if ">" in condition.operator else scale.starts < end

    passing, is_read = np.zeros((2, len(field.dictionary.values)), np.bool_)
    if bound.date:
        are_years = field.kind == "date" or (field.kind == "number" and not bound.number)
        is_read |= field.dates.is_read if are_years else field.dates.is_clear
        passing |= is_read & overlapping(field.dates, bound.date)
    # Among dates, a number that is no year is as unreadable as any other text.
    if bound.number and not (bound.date and field.kind == "date"):
        passing |= ~is_read & overlapping(field.numbers, bound.number)
        is_read |= field.numbers.is_read
    return passing, is_read
