"""Reads CSV and TSV text."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from tagbridge.errors import DamagedFileError
from tagbridge.formats.tables.table import SAMPLE_ROWS, Row, numbered_rows

_DELIMITERS = "\t,;"
# A table that was copied from a chat or a wiki. The first line break keeps the rows' numbers.
_CODE_FENCE = re.compile(r"```\w*(\r?\n.*\n)```\s*", re.DOTALL)
# Excel takes the delimiter from such a first line, and does not show it as a row.
_DELIMITER_LINE = re.compile(r'"?sep=([^\w\s"]|\t)"?[,;\t]*\r?\n', re.IGNORECASE)


def read_delimited(text: str) -> list[Row]:
    # The csv module refuses a cell of over 131,072 characters. Its limit can only be set for the
    # whole process, so it is raised to the largest value that every platform takes.
    csv.field_size_limit(2**31 - 1)
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
    stated = _DELIMITER_LINE.match(text)
    stream = io.StringIO(text[stated.end() :] if stated else text, newline=None)
    candidates = stated[1] + _DELIMITERS if stated else _DELIMITERS
    delimiter = max(candidates, key=lambda candidate: _regularity(stream, candidate))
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
    return numbered_rows(table)


def _regularity(stream: io.StringIO, delimiter: str) -> tuple[int, int]:
    """How many of the first rows a delimiter splits equally, and into how many cells.

    The right one splits the header and every row. `csv.Sniffer` is misled by title rows.
    """
    stream.seek(0)
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(rows, SAMPLE_ROWS) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
