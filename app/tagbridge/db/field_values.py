"""The copy of metadata that filters and sorting read."""

import math
import re
import unicodedata
from collections.abc import Container, Iterator
from typing import Any

from sqlalchemy import Connection, delete, insert

from tagbridge.db import tables as t
from tagbridge.db.items import Item

_INDEXED_CHARS = 250
_LIST_ENTRY_CHARS = 80
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()[:_INDEXED_CHARS]


def as_number(text: str) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text.strip()) else math.inf
    return number if math.isfinite(number) else None


def store(connection: Connection, item: Item, private: Container[str]) -> None:
    values = list(flatten("", item.metadata))
    owner = {"collection_pk": item.collection_pk, "item_pk": item.pk}
    entries = [(key, entry) for key, text in values for entry in _list_entries(key, text)]
    value_rows = [
        {**owner, "position": at, "key": fold(key), "text": fold(text), "number": as_number(text)}
        | {"private": key in private}
        for at, (key, text) in enumerate([*entries, *values], -len(entries))
    ]
    connection.execute(delete(t.metadata_values).where(t.metadata_values.c.item_pk == item.pk))
    if value_rows:
        connection.execute(insert(t.metadata_values), value_rows)


def _list_entries(key: str, text: str) -> list[str]:
    """The values in a text such as `ink|chalk`. In titles and prose, only `|` separates."""
    if "|" in text:
        entries = text.split("|")
    else:
        entries = re.split("[;\n]", text)
        if len(entries) == 1 or is_title(key) or max(map(len, entries)) > _LIST_ENTRY_CHARS:
            return []
    return list(dict.fromkeys(filter(None, map(str.strip, entries))))


def is_title(key: str) -> bool:
    names = {"title", "titles", "titel", "titre", "titolo", "título", "headline", "标题"}
    return not names.isdisjoint(re.split(r"[\W_]+", fold(key)))


def flatten(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each scalar under its dotted key. A list gives its key several values."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flatten(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from flatten(key, inner)
    elif value is not None:
        yield key, str(value)
