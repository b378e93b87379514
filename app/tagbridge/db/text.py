"""The searchable copies of metadata and document text."""

import math
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, joined, split
from tagbridge.db.items import Item
from tagbridge.db.tokens import (
    INDEXED_CHARS,
    stored_tokens,
)
from tagbridge_models.lexicon import Lexicon

_LIST_ENTRY_CHARS = 80
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

_TITLE, _OTHER_FIELD = 1.0, 0.5
_PLAIN_LENGTH = 8

# A common word has a row for most items, so the keys are fetched joined into one string.
_HOLDERS = (
    select(t.item_words.c.weight, joined(t.item_words.c.item_pk))
    .where(t.item_words.c.collection_pk == bindparam("collection"))
    .where(t.item_words.c.word == bindparam("token"))
    .group_by(t.item_words.c.weight)
)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()[:INDEXED_CHARS]


def as_number(text: str) -> float | None:
    number = float(text) if _NUMBER.fullmatch(text.strip()) else math.inf
    return number if math.isfinite(number) else None


def reindex(
    connection: Connection,
    item: Item,
    lexicon: Lexicon,
    broader: Sequence[str] = (),
    private: Container[str] = (),
) -> None:
    """Call after changing an item's metadata, title or text.

    `broader` are the levels above its tags in their hierarchies, such as "France" above "Paris".
    The values of `private` keys can be filtered by, with the full key, but are not searched.
    """
    values = list(_flatten("", item.metadata))
    owner = {"collection_pk": item.collection_pk, "item_pk": item.pk}
    entries = [(key, entry) for key, text in values for entry in _list_entries(key, text)]
    value_rows = [
        {**owner, "position": at, "key": fold(key), "text": fold(text), "number": as_number(text)}
        | {"private": key in private}
        for at, (key, text) in enumerate([*entries, *values], -len(entries))
    ]
    texts = [("title", item.title or ""), ("text", item.text or "")]
    texts += [(key, text) for key, text in values if key not in private]
    weights = _weights([*texts, *(("", level) for level in broader)], lexicon)
    word_rows = [{**owner, "word": word, "weight": weight} for word, weight in weights.items()]
    for table, rows in ((t.metadata_values, value_rows), (t.item_words, word_rows)):
        connection.execute(delete(table).where(table.c.item_pk == item.pk))
        if rows:
            connection.execute(insert(table), rows)


def holders(connection: Connection, collection_pk: int, token: str) -> list[tuple[float, Keys]]:
    """The items whose text has a token, grouped by the token's weight in them."""
    rows = connection.execute(_HOLDERS, {"collection": collection_pk, "token": token})
    return [(weight, split(pks)) for weight, pks in rows]


def _weights(fields: list[tuple[str, str]], lexicon: Lexicon) -> dict[str, float]:
    """Each token's weight in its best field. Titles weigh most, then short fields."""
    weights: dict[str, float] = {}
    for key, text in fields:
        tokens = stored_tokens(text, lexicon)
        most, total = _TITLE if _is_title(key) else _OTHER_FIELD, tokens.total()
        for token, count in tokens.items():
            density = count / (count + (total - count) / _PLAIN_LENGTH)
            weight = round(most * (0.6 + 0.4 * density), 2)
            weights[token] = max(weight, weights.get(token, 0))
    return weights


def _list_entries(key: str, text: str) -> list[str]:
    """The values in a text such as `ink|chalk`. In titles and prose, only `|` separates."""
    if "|" in text:
        entries = text.split("|")
    else:
        entries = re.split("[;\n]", text)
        if len(entries) == 1 or _is_title(key) or max(map(len, entries)) > _LIST_ENTRY_CHARS:
            return []
    return list(dict.fromkeys(filter(None, map(str.strip, entries))))


def _is_title(key: str) -> bool:
    names = {"title", "titles", "titel", "titre", "titolo", "título", "headline", "标题"}
    return not names.isdisjoint(re.split(r"[\W_]+", fold(key)))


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
