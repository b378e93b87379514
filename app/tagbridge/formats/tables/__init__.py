"""Reads a table from CSV, TSV or xlsx as spreadsheets really save it."""

import csv
import io
import re
import statistics
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice

from tagbridge.errors import (
    DamagedFileError,
    InvalidInputError,
    TooLargeError,
    UnsupportedFormatError,
)
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
from tagbridge.formats.text import decode_text, distinct, fold, printable

_DELIMITERS = "\t,;"
_SAMPLE_ROWS = 200
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_MAX_WORKBOOK_BYTES = 10**9


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    """Each has as many cells as the header."""

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    def find(self, names: Collection[str]) -> list[int]:
        """The columns whose heading is one of `names`, which are in the form of `heading`."""
        return [index for index, name in enumerate(self.header) if heading(name) in names]


def heading(name: str) -> str:
    """`Object_ID`, `ObjectID` and `object id` are one heading."""
    return fold(re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", name))


def read_rows(data: bytes) -> list[Row]:
    """The rows that are not empty."""
    if data.startswith(_OLD_EXCEL):
        raise UnsupportedFormatError(
            "This is an old .xls or a password-protected workbook. Save it as plain xlsx or CSV."
        )
    if recognise(data[:HEADER_BYTES]):
        raise UnsupportedFormatError("This is an image, not a table. Use CSV, TSV or xlsx.")
    return _workbook_rows(data) if data.startswith(_ZIP) else _text_rows(decode_text(data))


def to_table(rows: Sequence[Row], expected: Collection[str]) -> Table:
    """Find the header below any title rows. `expected` holds headings that give it away."""
    if not rows:
        raise InvalidInputError("The table is empty. It needs a header row and a row of data.")
    start = _header_position(rows[:_SAMPLE_ROWS], expected)
    names = rows[start].cells
    body = [row for row in rows[start + 1 :] if row.cells != names]
    for row in body:
        if any(row.cells[len(names) :]):
            raise InvalidInputError(
                f"Row {row.number} has more cells than the header in row {rows[start].number}. "
                "Put quotes around a cell that holds the delimiter, or add a heading."
            )
    padding = ("",) * len(names)
    padded = tuple(Row(row.number, (row.cells + padding)[: len(names)]) for row in body)
    return Table(_unique_names(names), padded)


def split_lists(cells: Sequence[str]) -> list[tuple[str, ...]]:
    """Split a column of lists. Where others use `|` or `;`, a comma is part of a name."""
    weakest = ";" if any("|" in cell or ";" in cell for cell in cells) else ","
    return [distinct(re.split(f"[{'|' if '|' in c else weakest}\r\n]", c)) for c in cells]


def _header_position(rows: Sequence[Row], expected: Collection[str]) -> int:
    """A header is at least as full as a typical row; a title above it is not."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    least = min(2, max(filled))
    for position, row in enumerate(rows):
        named = any(heading(cell) in expected for cell in row.cells)
        if named and filled[position] >= max(least, statistics.median_low(filled) / 2):
            return position
    typical = max(least, statistics.median_high(filled))
    return next(position for position, count in enumerate(filled) if count >= typical)


def _unique_names(names: Iterable[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    unique = []
    for position, typed in enumerate(names, 1):
        name = " ".join(typed.split()) or f"column {position}"
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(unique)


def _rows(table: Iterable[Iterable[str]]) -> list[Row]:
    rows = (Row(number, tuple(map(printable, cells))) for number, cells in enumerate(table, 1))
    return [row for row in rows if any(row.cells)]


def _text_rows(text: str) -> list[Row]:
    stream = io.StringIO(text, newline=None)
    delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(stream, candidate))
    stream.seek(0)
    # Strict, because otherwise one unclosed quote silently swallows every row after it.
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    table: list[list[str]] = []
    try:
        table.extend(reader)
    except csv.Error as error:
        raise DamagedFileError(
            f"Row {len(table) + 1} cannot be read ({error}). Check its quotation marks."
        ) from error
    return _rows(table)


def _regularity(stream: io.StringIO, delimiter: str) -> tuple[int, int]:
    """How many of the first rows a delimiter splits equally, and into how many cells.

    The right one splits the header and every row. `csv.Sniffer` is misled by title rows.
    """
    stream.seek(0)
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(rows, _SAMPLE_ROWS) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _workbook_rows(data: bytes) -> list[Row]:
    """The visible sheet that holds the most; the others are covers, notes and pick lists."""
    import openpyxl  # Slow to import, and seldom needed.

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_WORKBOOK_BYTES:
                raise TooLargeError("The workbook unpacks to more than 1 GB. Split it.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            sheets = []
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Often stated wrongly.
                    cells = sheet.iter_rows(values_only=True)
                    sheets.append(_rows(map(_cell_text, row) for row in cells))
    except (TooLargeError, MemoryError):
        raise
    except Exception as error:
        # openpyxl passes on whatever its zip and XML readers raise.
        raise DamagedFileError(
            f"The file is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error
    rows = max(sheets, key=lambda rows: sum(sum(map(bool, r.cells)) for r in rows), default=[])
    # A sheet has no ragged rows, only empty cells that were not saved.
    width = max((len(row.cells) for row in rows), default=0)
    return [Row(row.number, row.cells + ("",) * (width - len(row.cells))) for row in rows]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's own precision, and no ".0" after a whole number.
    return "" if value is None else str(value)
