"""Each item's words, as one text with a line for each passage.

A line is the passage's field, its words and their variants, with tabs between the three.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from sqlalchemy import Connection, and_, delete, insert, select

from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, among, keys
from tagbridge.db.collections import Collection
from tagbridge.db.text.passages import Field
from tagbridge.db.text.words import without_urls, words_and_variants

VERSION = 1
"""Raise it when an item's words would come out differently. All items are then indexed anew."""

_LONGEST_REMEMBERED = 300


def encode(passages: Iterable[tuple[Field, str]]) -> str:
    lines = (
        (_remembered_line if len(text) <= _LONGEST_REMEMBERED else _line)(field, text)
        for field, text in passages
    )
    return "\n".join(filter(None, dict.fromkeys(lines)))


def decode_field(name: str) -> Field:
    return Field(json.loads(name)) if name.startswith('"') else Field(name, is_metadata=False)


def store(connection: Connection, locked: Collection, encoded: Mapping[int, str]) -> None:
    """Replace the words of up to a few thousand items, given by their keys."""
    stamp = {"collection_pk": locked.pk, "revision": locked.revision, "version": VERSION}
    if rows := [{**stamp, "item_pk": pk, "words": words} for pk, words in encoded.items()]:
        connection.execute(delete(t.item_texts).where(t.item_texts.c.item_pk.in_(list(encoded))))
        connection.execute(insert(t.item_texts), rows)


def outdated(connection: Connection, collection_pk: int, since: int = -1) -> Keys:
    """Of the items written after revision `since`, those without words of this version."""
    item, text = t.items.c, t.item_texts.c
    current = and_(text.item_pk == item.pk, text.version == VERSION)
    query = select(item.pk).outerjoin(t.item_texts, current).where(text.item_pk.is_(None))
    query = query.where(item.collection_pk == collection_pk, item.revision > since)
    return np.sort(keys(connection, query))


def still_outdated(connection: Connection, pks: Sequence[int]) -> set[int]:
    """Those of the items that have been neither indexed nor deleted."""
    item, text = t.items.c, t.item_texts.c
    current = select(text.item_pk).where(text.item_pk.in_(pks), text.version == VERSION)
    existing = select(item.pk).where(item.pk.in_(pks))
    return set(connection.scalars(existing)) - set(connection.scalars(current))


def changed(connection: Connection, collection_pk: int, since: int) -> Keys:
    """The items whose words were stored after revision `since`, ascending."""
    c = t.item_texts.c
    query = select(c.item_pk).where(c.collection_pk == collection_pk, c.revision > since)
    return np.sort(keys(connection, query))


def read(connection: Connection, pks: Keys) -> list[tuple[int, str]]:
    """For a few thousand ascending keys. Items without words are left out."""
    c = t.item_texts.c
    query = select(c.item_pk, c.words).where(among(c.item_pk, pks), c.version == VERSION)
    return [(pk, words) for pk, words in connection.execute(query.order_by(c.item_pk)) if words]


def _line(field: Field, text: str) -> str:
    words, variants = words_and_variants(without_urls(text))
    name = json.dumps(field.name) if field.is_metadata else field.name
    return f"{name}\t{' '.join(words)}\t{' '.join(variants)}" if words else ""


# Most of a catalogue's values occur in many of its records.
_remembered_line = lru_cache(maxsize=2**15)(_line)
