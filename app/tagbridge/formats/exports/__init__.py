"""Our own CSV and JSON Lines formats, written and read back."""

import codecs
import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tagbridge.errors import InvalidInputError
from tagbridge.formats.records import DocumentRecord, Record
from tagbridge.formats.tables import Table, heading
from tagbridge.formats.text import decode_text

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
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")

_Item = TypeVar("_Item")


def write_csv(records: Iterable[Record]) -> Iterator[bytes]:
    """A row for each tag and rejection. An image's first row carries its category and metadata."""
    yield codecs.BOM_UTF8 + _csv_lines([CSV_COLUMNS])  # Without the mark, Excel assumes ANSI.
    for record in records:
        tags = [asdict(tag) for tag in record.tags]
        tags += [{"tag": tag, "source": _REJECTED} for tag in record.rejected]
        rows: list[dict[str, Any]] = [{"id": record.id, **tag} for tag in tags or [{}]]
        rows[0]["category"] = record.category
        rows[0]["metadata"] = _json(record.metadata) if record.metadata else None
        yield _csv_lines([_guard(row.get(name)) for name in CSV_COLUMNS] for row in rows)


def is_csv(table: Table) -> bool:
    """Also after a person has removed columns, as long as one tells machine tags apart."""
    names = {heading(name) for name in table.header}
    sources = {cell.lower() for index in table.find(["source"]) for cell in table.column(index)}
    marked = names >= {"confidence", "model"} or bool(sources & {"machine", _REJECTED})
    return names >= {"id", "tag"} and marked


def read_csv(table: Table) -> tuple[Record, ...]:
    """The rows may come in any order. A row that a person added without a source is human."""
    names = [heading(name) for name in table.header]
    items: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"tags": [], "rejected": []})
    for row in table.rows:
        cells = {name: _unguard(cell) for name, cell in zip(names, row.cells, strict=True) if cell}
        place = f"Row {row.number}"
        if "id" not in cells:
            raise InvalidInputError(f"{place} has no id. Fill it in or remove the row.")
        item = items[cells["id"]]
        tag = {name: cells[name] for name in _TAG_COLUMNS if name in cells}
        tag["source"] = cells.get("source", "machine" if "model" in cells else "human").lower()
        if "confidence" in tag:
            tag["confidence"] = tag["confidence"].replace(",", ".")  # Saved again in Europe.
        if "tag" in tag and tag["source"] == _REJECTED:
            item["rejected"].append(tag["tag"])
        elif "tag" in tag:
            item["tags"].append(tag)
        if "category" in cells:
            item["category"] = cells["category"]
        if "metadata" in cells:
            item["metadata"] = _parse_json(cells["metadata"], f"{place}, column metadata,")
    adapter = TypeAdapter(Record)
    return tuple(
        _validate(adapter, {"id": key, **item}, f"A row of '{key}'") for key, item in items.items()
    )


def write_jsonl(items: Iterable[Record | DocumentRecord]) -> Iterator[bytes]:
    """A line for each image and document, with the field names of the HTTP API."""
    for item in items:
        line = {"kind": "image" if isinstance(item, Record) else "document", **asdict(item)}
        if isinstance(item, Record):
            line["rejected_tags"] = line.pop("rejected")
        yield f"{_json(line)}\n".encode()


def is_jsonl(data: bytes) -> bool:
    return re.match(rb'[\xef\xbb\xbf\xff\xfe\0\s]*\{[\0\s]*"', data) is not None


def read_jsonl(data: bytes) -> tuple[tuple[Record, ...], tuple[DocumentRecord, ...]]:
    records, documents = [], []
    record_adapter, document_adapter = TypeAdapter(Record), TypeAdapter(DocumentRecord)
    for number, line in enumerate(io.StringIO(decode_text(data), newline=None), 1):
        if not line.strip():
            continue
        place = f"Line {number}"
        item = {key: value for key, value in _parse_json(line, place).items() if value is not None}
        if isinstance(item.get("id"), int):
            item["id"] = str(item["id"])
        if isinstance(tags := item.get("tags"), list):
            item["tags"] = [{"tag": tag} if isinstance(tag, str) else tag for tag in tags]
        if item.get("kind") == "document":
            documents.append(_validate(document_adapter, item, place))
        else:
            item["rejected"] = item.get("rejected_tags", ())
            records.append(_validate(record_adapter, item, place))
    return tuple(records), tuple(documents)


def _guard(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _csv_lines(rows: Iterable[Sequence[str]]) -> bytes:
    buffer = io.StringIO()
    # Where the list separator is `;`, an unquoted `a;=1+1` would be two cells.
    for row in rows:
        risky = any(";" in cell or "\t" in cell for cell in row)
        csv.writer(buffer, quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL).writerow(row)
    return buffer.getvalue().encode()


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    # Some readers end a line at these.
    return re.sub("[\x7f\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _parse_json(text: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{place} is not valid JSON ({error}).") from error
    if not isinstance(value, dict):
        raise InvalidInputError(f"{place} must be a JSON object.")
    return value


def _validate(adapter: TypeAdapter[_Item], item: dict[str, Any], place: str) -> _Item:
    try:
        return adapter.validate_python(item)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InvalidInputError(f"{place} has a wrong {field}: {first['msg']}.") from error
