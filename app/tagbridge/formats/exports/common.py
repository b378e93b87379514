"""What the export formats share: spreadsheet-safe cells, JSON, and checks on what is read."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tagbridge.errors import InvalidInputError
from tagbridge.formats.records import DocumentRecord, Record
from tagbridge.formats.tables import Problem

NO_ID = "It has no id, so it was left out."

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Contents:
    """What was read from an export."""

    records: tuple[Record, ...]
    documents: tuple[DocumentRecord, ...] = ()
    problems: list[Problem] = field(default_factory=list)
    is_export: bool = True
    """False for a file that another program wrote in the same form."""


def guard(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_lines(rows: Iterable[Sequence[str]]) -> bytes:
    buffer = io.StringIO()
    # Where the list separator is `;`, an unquoted `a;=1+1` would be two cells.
    for row in rows:
        risky = any(";" in cell or "\t" in cell for cell in row)
        csv.writer(buffer, quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL).writerow(row)
    return buffer.getvalue().encode()


def to_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    # Some readers end a line at these.
    return re.sub("[\x7f\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def parse_json(text: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{place} is not valid JSON ({error}).") from error
    if not isinstance(value, dict):
        raise InvalidInputError(f"{place} must be a JSON object.")
    return value


def validate(adapter: TypeAdapter[_Item], item: dict[str, Any], place: str) -> _Item:
    try:
        return adapter.validate_python(item)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InvalidInputError(f"{place} has a wrong {field}: {first['msg']}.") from error
