"""Filters that decide what is published.

A search reads a value with the help of its column. Here each item is judged by itself, so that no
edit of one picture can publish another, and every doubt counts against the item.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from tagbridge.fields import bounds, conditions, values
from tagbridge.fields.conditions import Condition
from tagbridge.fields.dates import read_date
from tagbridge.fields.numbers import read_number
from tagbridge.fields.readings import Reading, Span
from tagbridge_models.lexicon.folding import fold


def passes(metadata: Mapping[str, Any], filters: tuple[str, ...]) -> bool:
    cells = values.cells(metadata) if filters else {}
    return all(
        holds(clause, cells.get(values.field_key(clause[0].key))) for clause in clauses(filters)
    )


@lru_cache(maxsize=100)
def clauses(filters: tuple[str, ...]) -> list[list[Condition]]:
    """All must hold. The conditions of one clause are alternatives, and have one key."""
    return conditions.clauses(map(conditions.parse, filters), _is_range)


def holds(clause: Sequence[Condition], cell: str | None) -> bool:
    """`cell` is None for an item without the key."""
    return any(_holds(condition, cell) for condition in clause)


def _holds(condition: Condition, cell: str | None) -> bool:
    if cell is None:
        return condition.operator == "!="
    entries = values.entries(condition.key, cell)
    texts = [*entries, *values.wholes(cell), values.joined(cell)]
    if condition.operator not in ("=", "!="):
        return any(_within(condition, text, surely=True) for text in entries)
    wanted = condition.operator == "="
    if _is_range(condition):
        ends = condition.ends()
        return wanted == any(all(_within(e, text, surely=wanted) for e in ends) for text in entries)
    if values.written(condition.value) in map(values.written, texts):
        return wanted
    return not wanted and not any(_resembles(condition.value, text) for text in texts)


def _is_range(condition: Condition) -> bool:
    ends = condition.ends()
    return bool(ends) and all(read_number(end.value) or _clear_date(end.value) for end in ends)


def _resembles(first: str, second: str) -> bool:
    for read in (read_number, _clear_date):
        if (one := read(first)) and (other := read(second)):
            return not set(_spans(one)).isdisjoint(_spans(other))
    return fold(first) == fold(second)


def _within(condition: Condition, text: str, *, surely: bool) -> bool:
    """Whether the value meets the bound in every reading, or else whether it might."""
    bound, value = read_number(condition.value), read_number(text)
    if bound is None and _clear_date(condition.value) is None:
        limit = bounds.text_limit(condition.operator, fold(condition.value))
        return (fold(text) >= limit) == (">" in condition.operator)
    if bound is None or value is None:
        is_year = len(condition.value.strip()) == 4
        bound = read_date(condition.value) if bound is None or is_year else None
        value = read_date(text) if value and len(text) in (4, 8) else _clear_date(text)
    if bound is None or value is None:
        return not surely
    limits = [bounds.allowed(condition.operator, span) for span in _spans(bound)]
    overlaps = (a.end > b.start and a.start < b.end for a in _spans(value) for b in limits)
    return all(overlaps) if surely else any(overlaps)


def _spans(reading: Reading) -> list[Span]:
    """Its usual reading, or both where it has none."""
    choices = [span for _, span in reading.choices]
    return [reading.span] if reading.span in choices or not choices else choices


def _clear_date(text: str) -> Reading | None:
    return reading if (reading := read_date(text)) and reading.is_clear else None
