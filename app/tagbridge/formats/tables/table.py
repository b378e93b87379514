"""Rows of cells, and how the header is found among them."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from tagbridge.courtesy import courteously
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.text import fold, printable

Problem: TypeAlias = tuple[str, str]
"""A part of a file that is not used, such as "row 17", and a sentence that says why."""

SAMPLE_ROWS = 200
"""How many rows are looked at to find the delimiter and the header."""
SPARE_CELLS = 2_000_000
"""How many empty cells any table may have, however little its file holds."""
_MOST_COLUMNS = 16_384  # As in a spreadsheet.

# A vertical tab and a group separator are how FileMaker and Word export a line break.
_LINE_BREAK = re.compile("\r\n?|[\x0b\x1d]")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TOTAL_LABELS = frozenset({"total", "totals", "grand total", "sum", "summe", "gesamt", "totale"})
_COLUMN_NUMBER = re.compile(r"(?<=[^\W\d])[ .#(\[]*\d{1,3}[)\]]?$")


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Sheet:
    name: str
    """Empty for a text file."""
    rows: list[Row]
    hidden: bool = False
    problems: list[Problem] = field(default_factory=list)
    unread: frozenset[tuple[int, int]] = frozenset()
    """The row number and column index of each cell that is empty because it cannot be read."""

    def filled_cells(self) -> int:
        return sum(sum(map(bool, row.cells)) for row in self.rows)


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    """A different name for each column: a second `Creator` is `Creator (2)`."""
    rows: tuple[Row, ...]
    """Each has as many cells as the header."""
    typed_header: tuple[str, ...] = ()
    """The headings as in the file, where they may repeat."""
    problems: tuple[Problem, ...] = ()
    """The rows that are neither header nor data."""

    @cached_property
    def headings(self) -> list[str]:
        """`typed_header` in the form of `heading`."""
        return list(map(heading, self.typed_header))

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    def find(self, names: Collection[str]) -> list[int]:
        """The columns whose heading is one of `names`, which are in the form of `heading`."""
        return [index for index, name in enumerate(self.headings) if name in names]


def heading(name: str) -> str:
    """`Object_ID`, `ObjectID` and `object id` are one heading."""
    return fold(re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", name))


def unnumbered_heading(name: str) -> str:
    """`Subject 1`, `subject_2` and `Subject[3]` are all `subject`."""
    return _COLUMN_NUMBER.sub("", heading(name))


def tidy_cell(text: str) -> str:
    if not text.isprintable():
        text = _TERMINAL_COLOUR.sub("", _LINE_BREAK.sub("\n", text))
    return printable(text)


def numbered_rows(table: Iterable[Iterable[str]]) -> list[Row]:
    """The rows that are not empty."""
    rows = (
        Row(number, tuple(map(tidy_cell, cells)))
        for number, cells in courteously(enumerate(table, 1))
    )
    return [row for row in rows if any(row.cells)]


def padded(rows: Sequence[Row], width: int) -> list[Row]:
    """The rows with `width` cells each."""
    if width > _MOST_COLUMNS:
        raise TooLargeError(f"The table has {width:,} columns. The limit is {_MOST_COLUMNS:,}.")
    if width * len(rows) > SPARE_CELLS + 20 * sum(len(row.cells) for row in rows):
        raise nearly_empty()
    return [
        Row(row.number, (row.cells + ("",) * (width - len(row.cells)))[:width])
        for row in courteously(rows)
    ]


def nearly_empty() -> TooLargeError:
    return TooLargeError(
        "The table spans millions of cells, nearly all of them empty. Delete the stray cells far "
        "to the right of the data or far below it."
    )


def to_table(rows: Sequence[Row], expected: Collection[str]) -> Table:
    """Find the header below any title rows. `expected` holds headings that give it away."""
    if not rows:
        raise InvalidInputError("The table is empty. It needs a header row and a row of data.")
    start = _header_position(rows[:SAMPLE_ROWS], expected)
    names = rows[start].cells
    problems = [
        (f"row {row.number}", f"It lies above the header, which is row {rows[start].number}.")
        for row in rows[:start]
    ]
    body = []
    for row in courteously(rows[start + 1 :]):
        if any(row.cells[len(names) :]):
            raise InvalidInputError(
                f"Row {row.number} has more cells than the header in row {rows[start].number}. "
                "Put quotes around a cell that holds the delimiter, or add a heading."
            )
        if row.cells == names:
            problems.append((f"row {row.number}", "It repeats the header."))
        else:
            body.append(row)
    body = padded(body, len(names))
    if body and _is_total(body[-1], body[:-1]):
        problems.append((f"row {body.pop().number}", "It is the total of the rows above."))
    typed = tuple(" ".join(name.split()) or f"column {at}" for at, name in enumerate(names, 1))
    return Table(_unique_names(typed), tuple(body), typed, tuple(problems))


def _header_position(rows: Sequence[Row], expected: Collection[str]) -> int:
    """A header is at least as full as a typical row; a title above it is not."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    least = min(2, max(filled))
    enough = max(least, statistics.median_low(filled) / 2)
    for position, row in enumerate(rows):
        if filled[position] >= enough and any(
            heading(cell) in expected or unnumbered_heading(cell) in expected for cell in row.cells
        ):
            return position
    typical = max(least, statistics.median_high(filled))
    return next(position for position, count in enumerate(filled) if count >= typical)


def _is_total(last: Row, above: Sequence[Row]) -> bool:
    """Whether a row is labelled as a total, and has the sum of a column."""
    if len(above) < 2 or _TOTAL_LABELS.isdisjoint(fold(cell).rstrip(":") for cell in last.cells):
        return False
    for index, cell in enumerate(last.cells):
        with suppress(ValueError):
            numbers = (float(row.cells[index].replace(",", ".") or 0) for row in above)
            if math.isclose(float(cell.replace(",", ".")), sum(numbers)):
                return True
    return False


def _unique_names(names: Iterable[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(unique)
