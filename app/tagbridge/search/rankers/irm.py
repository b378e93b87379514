"""Integrated region matching, the baseline of Datta, Ge, Li and Wang (2006), section 4.2."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from tagbridge.db.bulk.features import read_regions
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.expansion import QueryWord
from tagbridge.search.index.snapshot import Index, outline
from tagbridge.search.query.model import Query, Ranking, Shortfall
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.vision import regions

DEPTH = 5_000
"""How many images have their regions read and matched. The others are ordered by their means."""
_EXAMPLES_PER_WORD = 3
_MOST_EXAMPLES = 12
_CLOSE = 30.0
"""Two thirds of the unrelated pairs in corel5k's training split lie further apart."""


def rank(query: Query, tags: TagMatcher, connection: Connection) -> Ranking:
    """The mean distance to the examples. As in the paper, three images stand for each word."""
    candidates, index = tags.candidates, tags.candidates.index
    given = [example.regions for example in query.examples if example.regions is not None]
    typical = _typical_images(tags.unfiltered(), query.typed_words)
    examples = [*given, *_regions(connection, index, typical)[1]]
    exact = [tags.exactly_tagged(word) for word in query.typed_words]
    rejected = candidates.mask_of(map(tags.rejecting, query.typed_words))
    rows, warnings = np.flatnonzero(candidates.allowed), []
    if examples:
        distances, close = _distances(connection, index, examples, rows)
    else:
        warnings.append("No image carries these words, so irm has nothing to compare with.")
        distances, close = np.full(len(rows), np.inf), rows[:0]
    if examples and len(rows) > DEPTH:
        compared = f"Only the {DEPTH:,} images closest in mean colour and texture"
        warnings.append(Shortfall.because(f"{compared} were matched by region."))
    by_look = index.mask(close) & ~rejected
    scores = 1 / (1 + distances / _CLOSE) - rejected[rows]
    for tagged in exact:
        scores[np.searchsorted(rows, tagged)] += 1
    ranking = Ranking(rows, scores, by_look=by_look, warnings=warnings)
    matches = by_look | candidates.mask_of(exact)
    return ranking.where(matches[rows]) if query.cutoff else ranking


def _typical_images(tags: TagMatcher, words: Sequence[QueryWord]) -> Rows:
    """For each word, the images that carry it with the highest confidence."""
    chosen: list[int] = []
    for word in words:
        hits = tags.tagged(word).without(tags.rejecting(word))
        chosen += hits.rows[np.argsort(-hits.values, kind="stable")[:_EXAMPLES_PER_WORD]].tolist()
    return np.unique(np.array(chosen[:_MOST_EXAMPLES], np.intp))


def _distances(
    connection: Connection, index: Index, examples: list[Floats], rows: Rows
) -> tuple[Doubles, Rows]:
    """Each row's mean distance to the examples, and the rows that are close to any of them."""
    near, bounds = rows, np.zeros(len(rows), np.float32)
    if len(rows) > DEPTH:
        offsets = index.outlines.values[rows] - outline(np.array(examples)).mean(axis=0)
        bounds = np.sqrt(np.einsum("nf,nf->n", offsets, offsets))
        near = np.sort(rows[np.argpartition(bounds, DEPTH)[:DEPTH]])
    found, stored = _regions(connection, index, near)
    each = np.array([regions.distances(example, stored) for example in examples])
    distances = bounds.astype(np.float64) + each.max(initial=_CLOSE)
    distances[np.searchsorted(rows, found)] = each.mean(axis=0)
    return distances, found[each.min(axis=0) < _CLOSE]


def _regions(connection: Connection, index: Index, rows: Rows) -> tuple[Rows, Floats]:
    pks, stored = read_regions(connection, index.pks[rows])
    return index.rows_of(pks), stored.reshape(-1, *regions.SHAPE)
