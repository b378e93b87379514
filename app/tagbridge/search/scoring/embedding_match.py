"""How well each candidate's embedding fits a text or the examples, and whether it matches.

Whole-picture vectors find the nearest items and give each an estimated score. The best of them
are then scored by their cells.
"""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from sqlalchemy import Connection

from tagbridge.search.index.baselines import BASELINE_RANK, RANKS, at_rank
from tagbridge.search.index.cells import read_cells
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.nearest import BY_COSINE, Neighbours, VectorSearch
from tagbridge.search.index.snapshot import EMBEDDED
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.query.constants import Features, Scoring, SearchConstants
from tagbridge.search.query.example_vectors import ExampleVector
from tagbridge.search.query.model import Shortfall
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.search.scoring import cutoff, features
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import CellStack

DEPTH = 20_000
"""How many neighbours are compared by their whole vectors, at least."""
SHORTLIST, SHORTLIST_IF_LARGE, LARGE = 500, 200, 50_000
"""How many of those are scored by their cells. A large collection leaves less time for that."""
_OTHERS = 4_000
"""How many neighbours are compared among the items that are left out. They only set thresholds."""
_DOCUMENT_RANK = 100
"""A document matches an example if it fits it as well as the example's 100th best default word."""
_BY_MARGIN = -np.equal(RANKS, BASELINE_RANK).astype(np.float32)
_TRUSTED_SAMPLE = 10
_SPREAD = 1_000
"""About how many items stand for a collection that is too large to compare whole."""


@dataclass(frozen=True, eq=False)
class EmbeddingScores:
    """The arrays cover the whole index. Rows that were not compared share the lowest score."""

    log_odds: Floats
    """Of a match, roughly."""
    floor: np.float32
    """What the rows that were not compared got."""
    matches: Mask
    present: bool
    """Whether the collection shows the thing at all. If not, nothing matches."""
    compared: int
    """How many candidates were compared."""
    is_complete: bool
    """Whether those were all the candidates that have an embedding."""

    def warnings(self, *, with_cutoff: bool) -> list[str]:
        """Under the cut-off, the depth matters only if many of the compared items match."""
        if self.is_complete or (
            with_cutoff and np.count_nonzero(self.matches) <= self.compared / 10
        ):
            return []
        compared = f"Only the {self.compared:,} closest items were compared by look"
        return [Shortfall.because(f"{compared}, so more may match.")]


@dataclass(frozen=True, eq=False)
class EmbeddingMatcher:
    candidates: Candidates
    connection: Connection
    vectors: VectorSearch
    constants: SearchConstants
    texts: Mapping[str, TextVector]
    """The query's embedded texts. Empty under a ranker that uses no embeddings."""
    example: ExampleVector | None = None
    names: Container[str] = ()
    """Those of the texts that order pictures by look, but match none."""
    met: dict[bytes, Neighbours] = field(default_factory=dict)
    """For each query vector, the whole collection's nearest items, once they have been found."""

    def among(self, allowed: Mask) -> "EmbeddingMatcher":
        return replace(self, candidates=self.candidates.among(allowed))

    def of_text(self, text: str, depth: int = DEPTH) -> EmbeddingScores:
        embedded, population = self.texts[text], self.candidates.population
        weights = _BY_MARGIN
        if not self.candidates.are_documents:
            weights = features.baseline_weights(self.constants.by_text.estimate, embedded)
        near, count = self._neighbours(embedded.vector, weights, depth)
        if not count:
            return self._scores(near.rows[:0], near.similarities[:0], present=False)
        cosines = near.similarities
        baselines = self.candidates.index.baselines.values.take(near.rows, axis=0)
        if self.candidates.are_documents:
            found = cutoff.of_documents(cosines, baselines, embedded, population)
            log_odds = self.constants.documents(found)[:count]
            # A meaningless string lies close to any text that names nothing visible.
            present = embedded.nonsense < 0.5 and text not in self.names
            return self._scores(near.rows[:count], log_odds, present=present)

        scoring = self.constants.by_text
        whole = features.text_and_whole(cosines, baselines, embedded)
        scores, refined, best = self._rescored(
            scoring, near.rows, count, whole, lambda cells: features.text_and_cells(cells, embedded)
        )
        evidence = scores[best], cosines[best], baselines[best], embedded, population
        bar = min(scoring.bar(cutoff.of_pictures(*evidence)), scores[best].max())
        present = text not in self.names and cutoff.is_shown(self.constants.presence, *evidence)
        return self._scores(
            near.rows[:count], scores[:count] - bar, refined[:count] - bar, present=present
        )

    def of_examples(self) -> EmbeddingScores:
        example, scoring = self.example, self.constants.by_example
        assert example is not None
        length = np.linalg.norm(example.vector)
        near, count = self._neighbours(example.vector / length, BY_COSINE, DEPTH)
        cosines = near.similarities * length  # The mean of those with each example.
        if not count:
            return self._scores(near.rows[:0], cosines[:0])
        if self.candidates.are_documents:
            margins = cosines[:count] - at_rank(example.baselines, _DOCUMENT_RANK)
            scale = self.constants.by_text.estimate.weights["whole"]
            return self._scores(near.rows[:count], scale * margins)

        def by_cells(cells: CellStack) -> Features:
            return features.example_and_cells(cells, example, self.constants.usual_detail)

        spread = self._spread(example.vector / length, near) * length
        whole = features.example_and_whole(cosines, spread)
        if example.cells:
            scores, refined, _ = self._rescored(scoring, near.rows, count, whole, by_cells)
        else:
            scores = refined = scoring.estimate(whole)
        bar = scoring.bar(whole)
        return self._scores(near.rows[:count], scores[:count] - bar, refined[:count] - bar)

    def _rescored(
        self,
        scoring: Scoring,
        rows: Rows,
        count: int,
        whole: Features,
        by_cells: Callable[[CellStack], Features],
    ) -> tuple[Floats, Floats, Rows]:
        """Two scores of each row, and the places of the collection's best rows.

        Those are scored by their cells. The rest keep their estimates, as do pictures that have no
        cells. These first scores decide what matches, so a filter only ever removes results. The
        second give the order. They also use the cells of the best of the first `count` rows, which
        are the candidates.
        """
        scores = scoring.estimate(whole)
        size = SHORTLIST if self.candidates.population < LARGE else SHORTLIST_IF_LARGE
        best = _highest(scores, size)
        shortlist = best if count == len(rows) else np.union1d(best, _highest(scores[:count], size))
        having, cells = read_cells(self.connection, self.candidates.index, rows[shortlist])
        if cells is None:
            return scores, scores, best
        places = shortlist[having]
        chosen = {name: v[places] if isinstance(v, np.ndarray) else v for name, v in whole.items()}
        exact, is_best = scoring.score({**chosen, **by_cells(cells)}), np.isin(places, best)
        # For any one query, the estimates are all too high or all too low by about the same.
        errors = (exact - scores[places])[is_best]
        scores += errors.sum() / (len(errors) + _TRUSTED_SAMPLE)
        refined = scores.copy()
        scores[places[is_best]], refined[places] = exact[is_best], exact
        return scores, refined, best

    def _neighbours(self, vector: Floats, weights: Floats, depth: int) -> tuple[Neighbours, int]:
        """The nearest candidates followed by the nearest other items, and the former's number.

        Thresholds are set from both, so that a filter does not move them.
        """
        index, flags = self.candidates.index, self.candidates.kind | EMBEDDED
        allowed, count = self.candidates.embedded, self.candidates.embedded_count
        found = self._nearest(vector, weights, allowed, min(depth, count))
        if met := self.met.get(key := vector.tobytes()):
            others = Neighbours(met.rows[out := ~allowed[met.rows]], met.similarities[out])
        else:
            k = min(DEPTH, _OTHERS, index.count(flags) - count)
            others = self._nearest(vector, weights, index.flagged(flags) > allowed, k)
        rows = np.concatenate([found.rows, others.rows])
        both = Neighbours(rows, np.concatenate([found.similarities, others.similarities]))
        self.met.setdefault(key, both)
        return both, len(found.rows)

    def _spread(self, vector: Floats, near: Neighbours) -> Floats:
        """Cosines from all over the collection. In a small one, `near` holds them all."""
        index, flags = self.candidates.index, self.candidates.kind | EMBEDDED
        if (count := index.count(flags)) <= DEPTH:
            return near.similarities
        step = max(count // _SPREAD, 1)
        if not len(sample := np.flatnonzero(index.flagged(flags)[::step]) * step):
            return near.similarities
        return self.vectors.similarities(self.connection, index, vector, sample)

    def _nearest(self, vector: Floats, weights: Floats, allowed: Mask, k: int) -> Neighbours:
        if not k:
            return Neighbours(np.empty(0, np.intp), np.empty(0, np.float32))
        index = self.candidates.index
        return self.vectors.nearest(self.connection, index, vector, allowed, k, weights)

    def _scores(
        self, rows: Rows, log_odds: Floats, refined: Floats | None = None, *, present: bool = True
    ) -> EmbeddingScores:
        index, allowed = self.candidates.index, self.candidates.allowed
        refined = log_odds if refined is None else refined
        floor = np.float32(refined.min(initial=0) - 1)
        every = np.full(len(allowed), floor)
        every[rows] = refined
        return EmbeddingScores(
            every,
            floor,
            index.mask(rows[(log_odds >= 0) & present]),
            present,
            compared=len(rows),
            is_complete=len(rows) >= self.candidates.embedded_count,
        )


def _highest(scores: Floats, count: int) -> Rows:
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.sort(np.argpartition(scores, -count)[-count:])
