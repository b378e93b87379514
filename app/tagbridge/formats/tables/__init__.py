"""Reads a table from CSV, TSV or xlsx as spreadsheets really save it."""

from tagbridge.formats.tables.lists import split_lists
from tagbridge.formats.tables.reading import read_rows, read_sheets
from tagbridge.formats.tables.table import Problem, Row, Sheet, Table, heading, to_table

__all__ = [
    "Problem",
    "Row",
    "Sheet",
    "Table",
    "heading",
    "read_rows",
    "read_sheets",
    "split_lists",
    "to_table",
]
