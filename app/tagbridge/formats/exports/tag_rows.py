"""The `csv` export: a row for each tag."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from tagbridge.courtesy import courteously
from tagbridge.errors import InvalidInputError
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

CSV_COLUMNS = (
    "id",
    "tag",
    "source",
    "confidence",
    "model",
    "synset",
    "uri",
    "category",
    "metadata",
)

_TAG_COLUMNS = CSV_COLUMNS[1:7]
_REJECTED = "rejected"


def write_csv(records: Iterable[Record]) -> Iterator[bytes]:
    """A row for each tag and rejection. An image's first row carries its category and metadata."""
    yield codecs.BOM_UTF8 + csv_lines([CSV_COLUMNS])  # Without the mark, Excel assumes ANSI.
    for record in records:
        tags = [asdict(tag) for tag in record.tags]
        tags += [{"tag": tag, "source": _REJECTED} for tag in record.rejected]
        rows: list[dict[str, Any]] = [{"id": record.id, **tag} for tag in tags or [{}]]
        rows[0]["category"] = record.category
        rows[0]["metadata"] = to_json(record.metadata) if record.metadata else None
        yield csv_lines([guard(row.get(name)) for name in CSV_COLUMNS] for row in rows)


def is_csv(table: Table) -> bool:
    """Also after a person has removed columns, as long as one tells machine tags apart."""
    names = {heading(name) for name in table.header}
    sources = {cell.lower() for index in table.find(["source"]) for cell in table.column(index)}
    marked = names >= {"confidence", "model"} or bool(sources & {"machine", _REJECTED})
    return names >= {"id", "tag"} and marked


def read_csv(table: Table) -> Contents:
    """The rows may come in any order. A row that a person added without a source is human."""
    names = [heading(name) for name in table.header]
    items: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"tags": [], "rejected": []})
    tag_adapter = TypeAdapter(TagRecord)
    problems = [
        (
            f"column {table.header[index]}",
            "This export has no such column. To add fields, edit a `table` export.",
        )
        for index, name in enumerate(names)
        if name not in CSV_COLUMNS and any(table.column(index))
    ]
    for row in courteously(table.rows):
        cells = {name: unguard(cell) for name, cell in zip(names, row.cells, strict=True) if cell}
        place = f"Row {row.number}"
        if "id" not in cells:
            problems.append((f"row {row.number}", NO_ID))
            continue
        item = items[cells["id"]]
        tag = {name: cells[name] for name in _TAG_COLUMNS if name in cells}
        tag["source"] = cells.get("source", "machine" if "model" in cells else "human").lower()
        if "confidence" in tag:
            tag["confidence"] = tag["confidence"].replace(",", ".")  # Saved again in Europe.
        if tag["source"] not in ("human", "machine", _REJECTED):
            raise InvalidInputError(
                f"{place} has the source {cells['source']!r}. Use human, machine or rejected."
            )
        if "tag" in tag and tag["source"] == _REJECTED:
            item["rejected"].append(tag["tag"])
        elif "tag" in tag:
            item["tags"].append(validate(tag_adapter, tag, place))
        if "category" in cells:
            item["category"] = cells["category"]
        if "metadata" in cells:
            item["metadata"] = parse_json(cells["metadata"], f"{place}, column metadata,")
    adapter = TypeAdapter(Record)
    records = tuple(
        validate(adapter, {"id": key, **item}, f"A row of '{key}'")
        for key, item in courteously(items.items())
    )
    return Contents(records, problems=problems)
