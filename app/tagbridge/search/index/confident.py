"""An index without the machine tags below a confidence, so that no part of a search sees them."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import tags
from tagbridge.db.views import ROUNDING
from tagbridge.search.index import bags
from tagbridge.search.index.bags import Bags
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import Index

_BARS_KEPT = 3

_kept: WeakKeyDictionary[Bags, dict[float, Bags]] = WeakKeyDictionary()


def confident(connection: Connection, index: Index, bar: float) -> Index:
    """The first search with a bar after each change of the collection scans all its tags."""
    if bar <= 0:
        return index
    known = _kept.get(index.bags, {})
    if (found := known.get(bar)) is None:
        found = _without_lower(connection, index, bar)
        _kept[index.bags] = dict([*known.items(), (bar, found)][-_BARS_KEPT:])
    return replace(index, bags=found)


def _without_lower(connection: Connection, index: Index, bar: float) -> Bags:
    rows = np.arange(index.bags.starts.size)
    owners, words, strengths = confident_entries(connection, index, rows, bar)
    entries = (words << 8 | strengths).astype(np.uint32)
    return Bags.empty().put(rows, owners, entries, index.bags.words).posted()


def confident_entries(
    connection: Connection, index: Index, rows: Rows, bar: float
) -> tuple[Rows, Rows, Rows]:
    """Like `Bags.unpack`, without the machine tags below the bar."""
    owners, words, strengths = index.bags.unpack(rows)
    if (least := bar - ROUNDING) <= 0:
        return owners, words, strengths
    edge = bags.strength_of(np.array(least))
    keep = (strengths > edge) | (strengths == bags.REJECTED)
    # A strength is a rounded confidence, so the database decides for the one that holds the bar.
    close = np.flatnonzero(strengths == edge)
    pks = index.pks[rows[owners[close]]].tolist()
    passing = {
        (pk, tag.key)
        for pk, stored in tags.machine(connection, sorted(set(pks))).items()
        for tag in stored
        if tag.confidence >= least
    }
    keys = (index.bags.words[word].key for word in words[close].tolist())
    keep[close] = [pair in passing for pair in zip(pks, keys, strict=True)]
    return owners[keep], words[keep], strengths[keep]
