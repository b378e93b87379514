"""Puts the first results in order. Ties go by id, so that pages never overlap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.fields import sorting
from tagbridge.search.fields.access import Fields
from tagbridge.search.fields.grouping import Groups
from tagbridge.search.index.columns import Rows
from tagbridge.search.query.model import Ranking


def metadata_key(sort: str) -> str | None:
    """The metadata key that `sort` names, if it names one."""
    key = sort.removeprefix("-")
    return None if key in ("relevance", "created_at") else key


def first(fields: Fields, ranking: Ranking, groups: Groups | None, sort: str, count: int) -> Rows:
    """The places in `ranking` of the first `count` results, or of the first of each group."""
    falling, key = sort.startswith("-"), sort.removeprefix("-")
    values: NDArray[Any]
    if key == "relevance":
        values = ranking.scores if falling else -ranking.scores
    elif key == "created_at":
        values = -ranking.rows if falling else ranking.rows
    else:
        values = sorting.ranks(fields.get(key), ranking.rows, falling=falling)
    id_ranks = fields.index.id_ranks.values
    if groups is None:
        return smallest(values, ranking.rows, id_ranks, count)
    firsts = groups.firsts(values.astype(np.float64, copy=False), ranking.rows, fields.index)
    return firsts[smallest(values[firsts], ranking.rows[firsts], id_ranks, count)]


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
