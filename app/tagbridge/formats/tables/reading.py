"""Tells the kinds of table file apart."""

from tagbridge.errors import UnsupportedFormatError
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
from tagbridge.formats.tables.delimited import read_delimited
from tagbridge.formats.tables.table import Row, Sheet
from tagbridge.formats.tables.workbooks import read_workbook
from tagbridge.formats.text import decode_text

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_sheets(data: bytes) -> list[Sheet]:
    """At least one sheet: the visible ones first, and of those the fullest first."""
    if data.startswith(_OLD_EXCEL):
        raise UnsupportedFormatError(
            "This is an old .xls or a password-protected workbook. Save it as plain xlsx or CSV."
        )
    if recognise(data[:HEADER_BYTES]):
        raise UnsupportedFormatError("This is an image, not a table. Use CSV, TSV or xlsx.")
    if not data.startswith(_ZIP):
        return [Sheet("", read_delimited(decode_text(data)))]
    sheets = sorted(read_workbook(data), key=lambda sheet: (sheet.hidden, -sheet.filled_cells()))
    return sheets or [Sheet("", [])]


def read_rows(data: bytes) -> list[Row]:
    """The rows that are not empty. Of a workbook, those of the fullest visible sheet."""
    return read_sheets(data)[0].rows
