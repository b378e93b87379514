"""Our own CSV and JSON Lines formats, written and read back."""

from tagbridge.formats.exports.json_lines import is_jsonl, read_jsonl, write_jsonl
from tagbridge.formats.exports.picture_rows import is_table, read_table, write_table
from tagbridge.formats.exports.tag_rows import CSV_COLUMNS, is_csv, read_csv, write_csv

__all__ = [
    "CSV_COLUMNS",
    "is_csv",
    "is_jsonl",
    "is_table",
    "read_csv",
    "read_jsonl",
    "read_table",
    "write_csv",
    "write_jsonl",
    "write_table",
]
