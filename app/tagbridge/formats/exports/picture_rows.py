"""The `table` export: a row for each picture, and a column for each field.

The cells are plain text that a person can edit. What plain text cannot say, such as a machine tag's
confidence or that 1890 is a number, is in the last column as JSON. A value from there is used only
while its cell is unchanged, so an edit always wins.
"""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import quote, unquote

from pydantic import BaseModel, TypeAdapter

from tagbridge.courtesy import courteously
from tagbridge.formats.exports.common import (
    NO_ID,
    Contents,
    csv_lines,
    guard,
    parse_json,
    to_json,
    unguard,
    validate,
)
from tagbridge.formats.records import Record, TagRecord
from tagbridge.formats.tables import Table, heading
from tagbridge.formats.tables.lists import join_cell, split_cell
from tagbridge.formats.tables.table import tidy_cell
from tagbridge.formats.text import fold

_FIRST_COLUMNS = ("id", "tags", "machine_tags", "rejected_tags", "category")
_DETAILS = "tagbridge_details"
_OWN_COLUMNS = {heading(name): name for name in (*_FIRST_COLUMNS, _DETAILS)}
# Starts the heading of a field whose key cannot be a heading as it is, such as `id`.
_FIELD_PREFIX = "metadata."


class _Details(BaseModel):
    tags: list[TagRecord] = []
    """All that were exported, which shows those that a person has deleted from their cell."""
    exact: dict[str, Any] = {}
    """By heading, the values that differ from their cell's text."""
    without_column: dict[str, Any] = {}


_DETAILS_ADAPTER = TypeAdapter(_Details)
_RECORD_ADAPTER = TypeAdapter(Record)


def write_table(records: Iterable[Record], keys: Iterable[str]) -> Iterator[bytes]:
    """`keys` are the top-level metadata keys that get a column. Others go into the last column."""
    headings = {key: _heading_of(key) for key in keys}
    columns = [*_FIRST_COLUMNS, *headings.values(), _DETAILS]
    yield codecs.BOM_UTF8 + csv_lines([list(map(guard, columns))])
    for record in records:
        cells = _cells(record, headings)
        yield csv_lines([[guard(cells.get(name)) for name in columns]])


def is_table(table: Table) -> bool:
    """Also after a person has removed the last column."""
    names = {_OWN_COLUMNS.get(heading(name)) for name in table.header}
    return "id" in names and (_DETAILS in names or names >= {"machine_tags", "rejected_tags"})


def read_table(table: Table) -> Contents:
    """A column that a person added is a new field. Of two rows with one id, the first counts."""
    names = [_OWN_COLUMNS.get(heading(unguard(name)), unguard(name)) for name in table.header]
    records: dict[str, Record] = {}
    problems = []
    for row in courteously(table.rows):
        cells = dict(zip(names, map(unguard, row.cells), strict=True))
        if not cells["id"]:
            problems.append((f"row {row.number}", NO_ID))
            continue
        record, deleted = _record(cells, f"Row {row.number}")
        if deleted:
            cause = (
                f"Deleting {', '.join(map(repr, deleted))} from a cell removes nothing. Move a "
                "wrong tag to rejected_tags, or remove it with `tagbridge edit`."
            )
            problems.append((f"row {row.number}", cause))
        if records.setdefault(record.id, record) != record:
            problems.append((f"row {row.number}", "An earlier row has the same id."))
    return Contents(tuple(records.values()), problems=problems)


def _cells(record: Record, headings: Mapping[str, str]) -> dict[str, str]:
    values = {headings[key]: value for key, value in record.metadata.items() if key in headings}
    values["id"] = record.id
    if record.category is not None:
        values["category"] = record.category
    cells = {name: _text(value) for name, value in values.items()}
    details = {
        "tags": [
            {name: value for name, value in asdict(tag).items() if value is not None}
            for tag in record.tags
        ],
        "exact": {name: v for name, v in values.items() if not cells[name] or v != cells[name]},
        "without_column": {k: v for k, v in record.metadata.items() if k not in headings},
    }
    return cells | {
        "tags": join_cell(tag.tag for tag in record.tags if tag.source == "human"),
        "machine_tags": join_cell(tag.tag for tag in record.tags if tag.source == "machine"),
        "rejected_tags": join_cell(record.rejected),
        _DETAILS: to_json({name: part for name, part in details.items() if part}),
    }


def _record(cells: dict[str, str], place: str) -> tuple[Record, list[str]]:
    """The row's record, and the exported tags that are in none of its cells."""
    columns = {"human": "tags", "machine": "machine_tags"}
    present = {fold(tag) for name in _FIRST_COLUMNS[1:4] for tag in _entries(cells.get(name, ""))}
    where = f"{place}, column {_DETAILS},"
    details = validate(_DETAILS_ADAPTER, parse_json(cells.pop(_DETAILS, "") or "{}", where), where)
    known: dict[tuple[str, str], TagRecord] = {(tag.source, tag.tag): tag for tag in details.tags}
    deleted = [
        tag.tag
        for tag in details.tags
        if columns[tag.source] in cells and fold(tidy_cell(tag.tag)) not in present
    ]
    tags = [
        known.get((source, tag), {"tag": tag, "source": source})
        for source, column in columns.items()
        for tag in _entries(cells.pop(column, ""))
    ]
    rejected = _entries(cells.pop("rejected_tags", ""))
    values: dict[str, Any] = {}
    spelling = {name.casefold(): name for name in details.exact if name not in cells}
    for typed, cell in cells.items():
        name = spelling.get(typed.casefold(), typed)
        if name in details.exact and _text(details.exact[name]) == cell:
            values[name] = details.exact[name]
        elif cell:
            values[name] = _entries(cell) if isinstance(details.exact.get(name), list) else cell
    own: dict[str, Any] = {name: values.pop(name) for name in ("id", "category") if name in values}
    metadata = details.without_column | {_key_of(name): value for name, value in values.items()}
    item: dict[str, Any] = {**own, "tags": tags, "rejected": rejected, "metadata": metadata}
    return validate(_RECORD_ADAPTER, item, place), deleted


def _entries(cell: str) -> list[str]:
    return list(filter(None, split_cell(cell)))


def _text(value: object) -> str:
    """A value as its cell reads."""
    if isinstance(value, list) and all(isinstance(entry, str | int | float) for entry in value):
        return tidy_cell(join_cell(map(str, value)))
    return "" if value is None else tidy_cell(value if isinstance(value, str) else to_json(value))


def _heading_of(key: str) -> str:
    survives = key and key == " ".join(tidy_cell(key).split())
    if survives and heading(key) not in _OWN_COLUMNS and not key.startswith(_FIELD_PREFIX):
        return key
    return _FIELD_PREFIX + re.sub(r"[^\w.-]", lambda match: quote(match[0]), key)


def _key_of(name: str) -> str:
    return unquote(name[len(_FIELD_PREFIX) :]) if name.startswith(_FIELD_PREFIX) else name
