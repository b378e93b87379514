"""Integrated region matching, the baseline of Datta, Ge, Li and Wang (2006), section 4.2."""

from dataclasses import replace

import numpy as np

from tagbridge.db import changes
from tagbridge.search.index import bags
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import outline
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring import term_match
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.vision import regions

DEPTH = 5_000
"""How many images have their regions read and matched. The others are judged by outline."""
_EXAMPLES_PER_WORD = 3
_MOST_EXAMPLES = 12
_CLOSE = 30.0
"""Two thirds of the unrelated pairs in corel5k's training split lie further apart."""


def rank(query: Query) -> Ranking:
    """The mean distance to the examples. As in the paper, three images stand for each word."""
    given = [example.regions for example in query.examples if example.regions is not None]
    examples = [*given, *_regions(query, _standing_for_words(query))[1]]
    exact = [term_match.exactly_tagged(query, word) for word in query.typed_words]
    rejected = term_match.mask_of(
        query, (term_match.rejecting(query, w) for w in query.typed_words)
    )
    rows = np.flatnonzero(query.allowed)
    if examples:
        distances, close = _distances(query, examples, rows)
    else:
        query.warnings.append("No image carries these words, so irm has nothing to compare with.")
        distances, close = np.full(len(rows), np.inf), rows[:0]
    by_look = query.index.mask(close) & ~rejected
    scores = 1 / (1 + distances / _CLOSE) - rejected[rows]
    for tagged in exact:
        scores[np.searchsorted(rows, tagged)] += 1
    ranking = Ranking(rows, scores, by_look=by_look)
    matches = by_look | term_match.mask_of(query, exact)
    return ranking.where(matches[rows]) if query.cutoff else ranking


def _standing_for_words(query: Query) -> Rows:
    """For each word, the images of the whole collection that carry it most surely."""
    everywhere = replace(query, allowed=query.index.images)
    chosen: list[int] = []
    for word in query.typed_words:
        hits = term_match.tagged(everywhere, word, bags.confidences(query.bag))
        sure = hits.values * ~np.isin(hits.rows, term_match.rejecting(everywhere, word))
        best = np.argsort(-sure, kind="stable")[:_EXAMPLES_PER_WORD]
        chosen += hits.rows[best[sure[best] > 0]].tolist()
    return np.unique(np.array(chosen[:_MOST_EXAMPLES], np.intp))


def _distances(query: Query, examples: list[Floats], rows: Rows) -> tuple[Doubles, Rows]:
    """Each row's mean distance to the examples, and the rows that are close to any of them."""
    near, bounds = rows, np.zeros(len(rows), np.float32)
    if len(rows) > DEPTH:
        offsets = query.index.outlines.values[rows] - outline(np.array(examples)).mean(axis=0)
        bounds = np.sqrt(np.einsum("nf,nf->n", offsets, offsets))
        near = np.sort(rows[np.argpartition(bounds, DEPTH)[:DEPTH]])
        query.warnings.append(
            f"Only the {DEPTH:,} images closest in mean colour and texture were matched by region."
        )
    found, stored = _regions(query, near)
    each = np.array([regions.distances(example, stored) for example in examples])
    distances = bounds.astype(np.float64) + each.max(initial=_CLOSE)
    distances[np.searchsorted(rows, found)] = each.mean(axis=0)
    return distances, found[each.min(axis=0) < _CLOSE]


def _regions(query: Query, rows: Rows) -> tuple[Rows, Floats]:
    pks, stored = changes.regions(query.connection, query.index.pks[rows])
    return query.index.rows_of(pks), stored.reshape(-1, *regions.SHAPE)
