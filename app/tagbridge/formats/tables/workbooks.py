"""Reads the sheets of an xlsx workbook."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from tagbridge.courtesy import courteously
from tagbridge.errors import DamagedFileError, TooLargeError
from tagbridge.formats.tables.cell_formats import cell_text
from tagbridge.formats.tables.table import SPARE_CELLS, Sheet, nearly_empty, numbered_rows, padded

_MAX_UNPACKED_BYTES = 10**9


def read_workbook(data: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > _MAX_UNPACKED_BYTES:
            raise TooLargeError("The workbook unpacks to more than 1 GB. Split it.")
        with closing(_open(data, results=False)) as book:
            return [_read_sheet(data, sheet, SPARE_CELLS + size) for sheet in book.worksheets]
    except (TooLargeError, MemoryError):
        raise
    except Exception as error:
        # openpyxl passes on whatever its zip and XML readers raise.
        raise DamagedFileError(
            f"The file is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _open(data: bytes, *, results: bool) -> Any:
    """openpyxl gives either a cell's formula or its saved result, never both."""
    import openpyxl  # Slow to import, and seldom needed.

    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results)


def _read_sheet(data: bytes, sheet: Any, most_cells: int) -> Sheet:
    """openpyxl also gives every empty row and cell that lies before a saved one."""
    table = []
    formulas: set[tuple[int, int]] = set()
    for cells in courteously(_cells(sheet)):
        if (most_cells := most_cells - len(cells) - 1) < 0:
            raise nearly_empty()
        table.append([cell_text(cell.value, cell.number_format) for cell in cells])
        formulas.update((cell.row, cell.column) for cell in cells if cell.data_type == "f")
    problems, unread = [], set()
    for cell in _results(data, sheet.title, formulas):
        table[cell.row - 1][cell.column - 1] = cell_text(cell.value, cell.number_format)
        if cell.value is None and cell.data_type == "n":  # An empty text has another type.
            cause = "Its formula has no saved result. Open the workbook and save it again."
            problems.append((f"cell {cell.coordinate}", cause))
            unread.add((cell.row, cell.column - 1))
    rows = numbered_rows(table)
    # A sheet has no ragged rows, only empty cells that were not saved.
    rows = padded(rows, max((len(row.cells) for row in rows), default=0))
    return Sheet(sheet.title, rows, sheet.sheet_state != "visible", problems, frozenset(unread))


def _results(data: bytes, title: str, formulas: set[tuple[int, int]]) -> Iterator[Any]:
    """The cells at these (row, column) positions, with results in place of formulas."""
    if formulas:
        with closing(_open(data, results=True)) as book:
            for row, cells in enumerate(_cells(book[title]), 1):
                yield from (cell for at, cell in enumerate(cells, 1) if (row, at) in formulas)


def _cells(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Often stated wrongly.
    return sheet.iter_rows()
