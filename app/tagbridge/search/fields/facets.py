"""How many results have each value of a field. Each count is what choosing the value gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagbridge.fields import bounds, values
from tagbridge.fields.conditions import Condition
from tagbridge.fields.dates import calendar, periods
from tagbridge.fields.readings import Span
from tagbridge.search.fields import kernels, matching
from tagbridge.search.fields.field import Field
from tagbridge.search.fields.grouping import Groups
from tagbridge.search.fields.kernels import Codes, Counts
from tagbridge.search.index.columns import Rows

_MOST_TIED = 100
"""How many values beyond the limit are looked at, to put ties in alphabetical order."""


class Counted(NamedTuple):
    value: str
    results: int
    label: str | None = None


@dataclass(frozen=True, eq=False)
class Tally:
    """A field's cells and values among some rows."""

    field: Field
    rows: Rows
    cells: Codes
    weights: Counts
    """How many of the rows have each of `cells`."""
    entries: Codes
    """The values that occur as entries, in the order in which they first do."""
    counts: Counts
    examples: Codes

    @classmethod
    def of(cls, field: Field, rows: Rows) -> "Tally":
        known = field.dictionary
        by_cell, cells = np.zeros(len(known.cells), np.int64), np.empty(len(known.cells), np.uint32)
        cells = cells[: kernels.count_cells(field.codes, rows, by_cell, cells)]
        weights, counts = by_cell[cells], np.zeros(len(known.values), np.int64)
        examples, found = np.zeros((2, len(known.values)), np.uint32)
        size = kernels.count_values(
            known.bounds, known.members, known.is_entry, cells, weights, counts, examples, found
        )
        return cls(field, rows, cells, weights, found[:size], counts, examples)

    def spelling(self, value: int) -> str:
        """As the commonest cell with this value writes it."""
        known = self.field.dictionary
        cell: str = known.cells[self.cells[self.examples[value] - 1]]
        if cell == known.values[value]:
            return cell
        wanted = values.written(known.values[value])
        return next(e for e in values.entries(self.field.key, cell) if values.written(e) == wanted)


def count(
    tally: Tally, groups: Groups | None, chosen: Sequence[Condition], limit: int
) -> list[Counted]:
    """`chosen` are the search's filters on this field."""
    if tally.field.kind == "date":
        return _periods(tally, groups, chosen)
    return _values(tally, groups, chosen, limit)


def _values(
    tally: Tally, groups: Groups | None, chosen: Sequence[Condition], limit: int
) -> list[Counted]:
    field, known, entries = tally.field, tally.field.dictionary, tally.entries
    # Equalities on one key are alternatives, so choosing another value would widen the search.
    equalities = [c for c in chosen if c.operator == "=" and not matching.is_range(field, c)]
    if equalities:
        asked = np.any([matching.equal(field, one.value) for one in equalities], axis=0)
        entries = entries[asked[entries]]
    counts = tally.counts
    if groups is not None:
        counts, last = np.zeros_like(counts), np.zeros(len(counts), np.uint32)
        cells = field.codes[tally.rows[groups.order]]
        kernels.count_groups(known.bounds, known.members, cells, groups.starts, last, counts)
    if len(entries) > (most := limit + _MOST_TIED):
        order = np.arange(len(entries)) - (counts[entries] << 32)
        entries = entries[np.argpartition(order, most)[:most]]
    ranked = sorted(
        (-count, known.values[value].casefold(), value)
        for value, count in zip(entries.tolist(), counts[entries].tolist(), strict=True)
    )
    return [Counted(values.shortened(tally.spelling(v)), -count) for count, _, v in ranked[:limit]]


def _periods(tally: Tally, groups: Groups | None, chosen: Sequence[Condition]) -> list[Counted]:
    """A result counts in every period that it overlaps."""
    field, known, scale = tally.field, tally.field.dictionary, tally.field.dates
    dated = tally.entries[scale.is_read[tally.entries]]
    if not len(dated):
        return []
    starts, ends = scale.starts[dated], scale.ends[dated]
    whole = _within_bounds(field, Span(starts.min(), ends.max()), chosen)
    offered = periods.covering(whole, by_month=bool((ends - starts).min() < calendar.YEAR))
    spans = np.array([period.span for period in offered], np.float64).reshape(-1, 2)
    first = np.searchsorted(spans[:, 1], starts, "right").astype(np.uint64)
    after = np.searchsorted(spans[:, 0], ends, "left").astype(np.uint64)
    of_values, one = np.zeros(len(known.values), np.uint64), np.uint64(1)
    of_values[dated] = ((one << after) - one) & ~((one << first) - one)
    bits = np.zeros(len(known.cells), np.uint64)
    kernels.join_bits(known.bounds, known.members, known.is_entry, tally.cells, of_values, bits)
    if groups is None:
        counts = kernels.count_bits(bits[tally.cells], len(offered), tally.weights)
    else:
        counts = kernels.count_bits(groups.joined(bits[field.codes[tally.rows]]), len(offered))
    return [
        Counted(period.value, count, period.label)
        for period, count in zip(offered, counts.tolist(), strict=True)
        if count
    ]


def _within_bounds(field: Field, whole: Span, chosen: Sequence[Condition]) -> Span:
    """Once a century is chosen its decades are offered, though some results reach beyond it."""
    start, end = whole
    for condition in chosen:
        is_range = condition.operator == "=" and matching.is_range(field, condition)
        for limit in condition.ends() if is_range else (condition,):
            if "<" in limit.operator or ">" in limit.operator:
                date = matching.bound_of(field, limit.value).date
                low, high = bounds.allowed(limit.operator, date) if date else whole
                start, end = max(start, low), min(end, high)
    return Span(start, end) if start < end else whole
