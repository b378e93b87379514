"""Puts the first results in order. Ties go by id, so that pages never overlap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from tagbridge.db import filters
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import Index
from tagbridge.search.query.model import Ranking

_FEW = 2_000


def metadata_key(sort: str) -> str | None:
    """The metadata key that `sort` names, if it names one."""
    key = sort.removeprefix("-")
    return None if key in ("relevance", "created_at") else key


def first(connection: Connection, index: Index, ranking: Ranking, sort: str, count: int) -> Rows:
    """The places in `ranking` of the first `count` results."""
    falling, key = sort.startswith("-"), sort.removeprefix("-")
    values: NDArray[Any]
    if key == "relevance":
        values = ranking.scores if falling else -ranking.scores
    elif key == "created_at":
        values = -ranking.rows if falling else ranking.rows
    else:
        values = _metadata_ranks(connection, index, ranking.rows, key, falling, count)
    return smallest(values, ranking.rows, index.id_ranks.values, count)


def smallest(values: NDArray[Any], rows: Rows, id_ranks: NDArray[np.int32], count: int) -> Rows:
    places = np.arange(len(values)) if len(values) <= count else _contenders(values, count)
    if len(places) > 2 * count:
        last = np.partition(values[places], count - 1)[count - 1]
        tied = places[values[places] == last]
        if len(tied) > count:
            tied = tied[np.argpartition(id_ranks[rows[tied]], count)[:count]]
        places = np.concatenate([places[values[places] < last], tied])
    return places[np.lexsort((id_ranks[rows[places]], values[places]))[:count]]


def _contenders(values: NDArray[Any], count: int) -> Rows:
    """The places that may hold the `count` smallest values, by a bound taken from a sample."""
    sample = values[:: max(len(values) // max(50 * count, 20_000), 1)]
    return np.flatnonzero(values <= np.partition(sample, count - 1)[count - 1])


def _metadata_ranks(
    connection: Connection, index: Index, rows: Rows, key: str, falling: bool, count: int
) -> Rows:
    """Exact for the first `count` rows. Those without a value come last."""
    among = index.pks[rows].tolist() if len(rows) <= _FEW else None
    last = np.iinfo(np.intp).max
    ranks = np.full(len(index.pks) + 1, last)
    wanted = np.append(index.mask(rows), False)
    rank, previous, settled = 0, None, 0
    parts = filters.ordered(connection, index.collection_pk, key, falling=falling, among=among)
    for part in parts:
        found = index.rows_of(np.array([pk for pk, _ in part]))
        for row, (_, value) in zip(found.tolist(), part, strict=True):
            if value != previous:
                if settled >= count:
                    parts.close()
                    return ranks[rows]
                rank, previous = rank + 1, value
            if wanted[row]:
                ranks[row], wanted[row] = rank, False
                settled += 1
    return ranks[rows]
