"""The searchable copies of metadata and document text."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, delete, insert

from tagbridge.db import tables as t
from tagbridge.db.items import Item
from tagbridge_models.lexicon import Lexicon

# Long enough to tell values apart, short enough for a PostgreSQL index entry.
_INDEXED_CHARS = 250


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()[:_INDEXED_CHARS]


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def reindex(connection: Connection, item: Item, lexicon: Lexicon) -> None:
    """Call after changing an item's metadata, title or text."""
    values = list(_flatten("", item.metadata))
    owner = {"collection_pk": item.collection_pk, "item_pk": item.pk}
    value_rows = [
        {**owner, "position": at, "key": fold(key), "text": fold(text), "number": as_number(text)}
        for at, (key, text) in enumerate(values)
    ]
    texts = [item.title or "", item.text or "", *(text for _, text in values)]
    words = {fold(lexicon.key(word)) for text in texts for word in re.findall(r"\w+", text)}
    word_rows = [{**owner, "word": word, "weight": 1.0} for word in words]
    for table, rows in ((t.metadata_values, value_rows), (t.item_words, word_rows)):
        connection.execute(delete(table).where(table.c.item_pk == item.pk))
        if rows:
            connection.execute(insert(table), rows)


def _flatten(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each scalar under its dotted key. A list gives its key several values."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(key, inner)
    elif value is not None:
        yield key, str(value)
