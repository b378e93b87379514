"""The `jsonl` export: a JSON object for each picture and document."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from tagbridge.courtesy import courteously
from tagbridge.errors import InvalidInputError
from tagbridge.formats.exports.common import NO_ID, Contents, parse_json, to_json, validate
from tagbridge.formats.records import DocumentRecord, Record
from tagbridge.formats.text import decode_text

_START = re.compile(rb'[\xef\xbb\xbf\xff\xfe\0\s]*(?:(?:#|//|```).*\n|\[[\0\s]*)?\{[\0\s]*"')
_IMAGE_KEYS = ("kind", "id", "tags", "rejected_tags", "category", "metadata")
_DOCUMENT_KEYS = ("kind", "id", "tags", "title", "text")


def write_jsonl(items: Iterable[Record | DocumentRecord]) -> Iterator[bytes]:
    """A line for each image and document, with the field names of the HTTP API."""
    for item in items:
        line = {"kind": "image" if isinstance(item, Record) else "document", **asdict(item)}
        if isinstance(item, Record):
            line["rejected_tags"] = line.pop("rejected")
            del line["unread_fields"], line["unread_tags"]
        yield f"{to_json(line)}\n".encode()


def is_jsonl(data: bytes) -> bool:
    """Also true for a JSON array and after a comment, so that those get a fitting message."""
    return _START.match(data) is not None


def read_jsonl(data: bytes) -> Contents:
    """Also reads what other programs write, which may leave out `kind` and give tags as text."""
    records, documents, problems = [], [], []
    record_adapter, document_adapter = TypeAdapter(Record), TypeAdapter(DocumentRecord)
    unused_keys: dict[str, int] = {}
    is_export = True
    for number, item in courteously(_objects(data)):
        if item.get("id", "") == "":
            problems.append((f"line {number}", NO_ID))
            continue
        is_export &= "kind" in item
        is_document = item.get("kind") == "document"
        for key in item:
            if key not in (_DOCUMENT_KEYS if is_document else _IMAGE_KEYS):
                unused_keys.setdefault(key, number)
        if is_document:
            documents.append(validate(document_adapter, item, f"Line {number}"))
        else:
            item["rejected"] = item.get("rejected_tags", ())
            records.append(validate(record_adapter, item, f"Line {number}"))
    if not records and not documents:
        raise InvalidInputError('No line has an id. Each needs one, as in {"id": "a.jpg"}.')
    problems += [
        (f"key {key}", f"It is not read, first in line {number}. Fields belong in `metadata`.")
        for key, number in unused_keys.items()
    ]
    return Contents(tuple(records), tuple(documents), problems, is_export)


def _objects(data: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object, with ids as text and tags as objects."""
    text = decode_text(data)
    if text.lstrip().startswith("["):
        raise InvalidInputError(
            "This is one JSON array. Put each object on a line of its own: jq -c '.[]' FILE"
        )
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        parsed = parse_json(line, f"Line {number}")
        item = {key: value for key, value in parsed.items() if value is not None}
        if isinstance(item.get("id"), int):
            item["id"] = str(item["id"])
        if isinstance(tags := item.get("tags"), list):
            item["tags"] = [{"tag": tag} if isinstance(tag, str) else tag for tag in tags]
        yield number, item
