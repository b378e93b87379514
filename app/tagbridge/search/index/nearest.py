"""Finding the stored vectors that are closest to a query."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sqlalchemy import Connection

from tagbridge.db.bulk.features import read_vectors
from tagbridge.search.index.baselines import RANKS
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.snapshot import Index
from tagbridge_models.arrays import Floats

_EXACT = 60


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Rows of an index, in any order, and their cosines with the query."""

    rows: Rows
    similarities: Floats


BY_COSINE = np.zeros(len(RANKS), np.float32)
"""The weights of the baselines if they do not count."""


class VectorSearch(Protocol):
    @property
    def needs_codes(self) -> bool:
        """Whether indexes must hold a compact copy of every vector."""

    def nearest(
        self,
        connection: Connection,
        index: Index,
        query: Floats,
        allowed: Mask,
        k: int,
        weights: Floats = BY_COSINE,
    ) -> Neighbours:
        """About the `k` closest allowed rows, all of which `index.model` has embedded.

        It may give more. It may give fewer if it has a bound of its own, and search then warns
        where that could matter. The same arguments must give the same answer, or pages overlap.
        The caller will order the rows by their cosine plus their baselines times `weights`.
        """

    def similarities(
        self, connection: Connection, index: Index, query: Floats, rows: Rows
    ) -> Floats:
        """The cosines of a few embedded rows, to within about 0.001, in any order."""


class CodeSearch:
    """Shortlists by 1-bit codes, scores by 8-bit codes, and rescores the best exactly."""

    needs_codes = True

    def nearest(
        self,
        connection: Connection,
        index: Index,
        query: Floats,
        allowed: Mask,
        k: int,
        weights: Floats = BY_COSINE,
    ) -> Neighbours:
        assert index.codes is not None
        rows = index.codes.shortlist(query, weights, allowed, k)
        similarities = index.codes.similarities(query, rows)
        best = np.arange(len(rows))
        if len(rows) > _EXACT:
            scores = similarities
            if weights.any():
                scores = scores + index.baselines.values.take(rows, axis=0) @ weights
            best = np.sort(np.argpartition(scores, -_EXACT)[-_EXACT:])
        pks, vectors = read_vectors(connection, index.pks[rows[best]], index.model)
        # Unlike a matrix product, this sums each row alike, so that copies of an image tie.
        exact = (vectors.reshape(-1, len(query)) * query).sum(axis=1)
        similarities[np.searchsorted(rows, index.rows_of(pks))] = exact
        return Neighbours(rows, similarities)

    def similarities(
        self, connection: Connection, index: Index, query: Floats, rows: Rows
    ) -> Floats:
        assert index.codes is not None
        return index.codes.similarities(query, rows)
