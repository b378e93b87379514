"""Sparse scores: the rows that match a term, and how well."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.search.index.columns import Rows
from tagbridge_models.arrays import Floats


@dataclass(frozen=True, eq=False)
class Hits:
    """Ascending rows, each with a value above 0 and at most 1."""

    rows: Rows
    values: Floats

    @classmethod
    def certain(cls, rows: Rows) -> "Hits":
        return cls(rows, np.ones(len(rows), np.float32))

    def without(self, rows: Rows) -> "Hits":
        if not len(rows):
            return self
        keep = ~np.isin(self.rows, rows)
        return Hits(self.rows[keep], self.values[keep])


def mean_of(hits: Sequence[Hits], rows: Rows) -> Floats:
    """The mean value of each of `rows`, which ascend and include all hits. No hit counts as 0."""
    values = np.empty(rows[-1] + 1 if len(rows) else 0, np.float32)
    values[rows] = 0
    for part in hits:
        values[part.rows] += part.values / len(hits)
    return values[rows]
