"""How well each candidate's embedding fits a text or the examples, and whether it matches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from tagbridge.db.features import Embedding
from tagbridge.search.index.baselines import BASELINE_RANK, at_rank
from tagbridge.search.index.columns import Mask
from tagbridge.search.index.nearest import Neighbours, VectorSearch
from tagbridge.search.index.snapshot import EMBEDDED
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.search.scoring import cutoff
from tagbridge_models.arrays import Floats

DEPTH = 20_000
"""How many neighbours are compared by look, at least."""

# A change of cosine that makes a match about e times as likely.
_TEXT_SPREAD, _IMAGE_SPREAD = 0.012, 0.05
_SHARE_OF_PEAK, _HIGHEST_BAR = 0.45, 0.045
_CLOSE_IMAGES, _CLOSE_SHARE = (0.6, 0.72), 0.2


@dataclass(frozen=True, eq=False)
class EmbeddingScores:
    """The arrays cover the whole index. Rows that were not compared share the lowest score."""

    log_odds: Floats
    """Of a match, roughly."""
    matches: Mask
    present: bool
    """Whether the collection shows the thing at all. If not, nothing matches."""
    compared: int
    """How many candidates were compared."""
    is_complete: bool
    """Whether those were all the candidates that have an embedding."""

    def warnings(self, *, with_cutoff: bool) -> list[str]:
        """Under the cut-off, the depth matters only if many of the compared items match."""
        if self.is_complete or (with_cutoff and self.matches.sum() <= self.compared / 10):
            return []
        return [
            f"Only the {self.compared:,} closest items were compared by look, so more may "
            "match. Narrow the search with a tag or a filter."
        ]


@dataclass(frozen=True, eq=False)
class EmbeddingMatcher:
    candidates: Candidates
    connection: Connection
    vectors: VectorSearch
    texts: Mapping[str, TextVector]
    """The query's embedded texts. Empty under a ranker that uses no embeddings."""

    def among(self, allowed: Mask) -> "EmbeddingMatcher":
        return replace(self, candidates=self.candidates.among(allowed))

    def of_text(self, text: str, depth: int = DEPTH) -> EmbeddingScores:
        """Scores each item by its cosine with the text, less its baseline."""
        found, everywhere = self._neighbours(self.texts[text].vector, depth)
        baselines = self.candidates.index.baselines.values.take(everywhere.rows, axis=0)
        margins: Floats = everywhere.similarities - at_rank(baselines, BASELINE_RANK)
        bar = min(_SHARE_OF_PEAK * max(cutoff.peak(margins), 0), _HIGHEST_BAR)
        log_odds = (margins[: len(found.rows)] - bar) / np.float32(_TEXT_SPREAD)
        return self._scores(found, log_odds, present=self._is_present(text, everywhere, baselines))

    def of_examples(self, embeddings: Sequence[Embedding]) -> EmbeddingScores:
        mean = np.mean([embedding.vector for embedding in embeddings], axis=0)
        length = np.linalg.norm(mean)
        found, everywhere = self._neighbours(mean / length, DEPTH)
        cosines = found.similarities * length  # The mean of those with each example.
        if self.candidates.are_documents:
            bar = np.mean([at_rank(embedding.levels, 100) for embedding in embeddings])
            log_odds = (cosines - bar) / _TEXT_SPREAD
        else:
            # Scans of one archive all resemble each other more than photos from anywhere do.
            usual = np.quantile(np.append(everywhere.similarities * length, 0), 1 - _CLOSE_SHARE)
            log_odds = (cosines - np.float32(np.clip(usual, *_CLOSE_IMAGES))) / _IMAGE_SPREAD
        return self._scores(found, log_odds, present=True)

    def _neighbours(self, vector: Floats, depth: int) -> tuple[Neighbours, Neighbours]:
        """The nearest candidates, and the same followed by the nearest of the other items.

        Thresholds are set from the second, so that a filter only ever removes results.
        """
        allowed = self.candidates.allowed
        embedded = self.candidates.index.flagged(self.candidates.kind | EMBEDDED)
        found = self._nearest(vector, embedded & allowed, depth)
        others = self._nearest(vector, embedded & ~allowed, DEPTH)
        rows = np.concatenate([found.rows, others.rows])
        return found, Neighbours(rows, np.concatenate([found.similarities, others.similarities]))

    def _nearest(self, vector: Floats, allowed: Mask, depth: int) -> Neighbours:
        count = int(np.count_nonzero(allowed))
        if not count:
            return Neighbours(np.empty(0, np.intp), np.empty(0, np.float32))
        index = self.candidates.index
        return self.vectors.nearest(self.connection, index, vector, allowed, min(depth, count))

    def _is_present(self, text: str, found: Neighbours, baselines: NDArray[np.float16]) -> bool:
        if not len(found.rows):
            return False
        if self.candidates.are_documents:
            return True  # Cosines between texts are on another scale.
        features = cutoff.features(found.similarities, baselines, self.texts[text])
        return cutoff.is_present(features, self.candidates.population)

    def _scores(self, found: Neighbours, log_odds: Floats, *, present: bool) -> EmbeddingScores:
        index, allowed = self.candidates.index, self.candidates.allowed
        every = np.full(len(allowed), log_odds.min(initial=0) - 1, np.float32)
        every[found.rows] = log_odds
        return EmbeddingScores(
            every,
            index.mask(found.rows[(log_odds >= 0) & present]),
            present,
            compared=len(found.rows),
            is_complete=len(found.rows) >= int(np.count_nonzero(allowed & index.flagged(EMBEDDED))),
        )
