"""Integrated region matching, the baseline of Datta, Ge, Li and Wang (2006), section 4.2."""

from dataclasses import replace

import numpy as np

from tagbridge.db import changes
from tagbridge.db.database import chunks
from tagbridge.search import bags, evidence
from tagbridge.search.columns import Rows
from tagbridge.search.index import outline
from tagbridge.search.query import Query, Ranking
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.vision import regions

DEPTH = 5_000
"""How many images have their regions read and matched. The others are judged by outline."""
_EXAMPLES_PER_WORD = 3
_MOST_EXAMPLES = 12
_UNRELATED = 40.0


def rank(query: Query) -> Ranking:
    """The mean distance to the examples. As in the paper, three images stand for each word."""
    given = [example.regions for example in query.examples if example.regions is not None]
    examples = [*given, *_regions(query, _standing_for_words(query))[1]]
    exact = [evidence.exactly_tagged(query, word) for word in query.typed_words]
    rejected = evidence.mask_of(query, (evidence.rejecting(query, w) for w in query.typed_words))
    rows = np.flatnonzero(query.allowed)
    if examples:
        distances = _distances(query, examples, rows)
    else:
        query.warnings.append("No image carries these words, so irm has nothing to compare with.")
        distances = np.full(len(rows), np.inf)
    by_look = query.index.mask(rows[distances < _UNRELATED]) & ~rejected
    scores = 1 / (1 + distances / _UNRELATED) - rejected[rows]
    for tagged in exact:
        scores[np.searchsorted(rows, tagged)] += 1
    ranking = Ranking(rows, scores, by_look=by_look)
    matches = by_look | evidence.mask_of(query, exact)
    return ranking.where(matches[rows]) if query.cutoff else ranking


def _standing_for_words(query: Query) -> Rows:
    """For each word, the images of the whole collection that carry it most surely."""
    everywhere = replace(query, allowed=query.index.images)
    chosen: list[int] = []
    for word in query.typed_words:
        hits = evidence.tagged(everywhere, word, bags.confidences(query.bag))
        sure = hits.values * ~np.isin(hits.rows, evidence.rejecting(everywhere, word))
        best = np.argsort(-sure, kind="stable")[:_EXAMPLES_PER_WORD]
        chosen += hits.rows[best[sure[best] > 0]].tolist()
    return np.unique(np.array(chosen[:_MOST_EXAMPLES], np.intp))


def _distances(query: Query, examples: list[Floats], rows: Rows) -> Doubles:
    distances = np.full(len(rows), np.inf)
    near = np.arange(len(rows))
    if len(rows) > DEPTH:
        outlines = query.index.outlines.values[rows].astype(np.float32)
        outlines -= outline(np.array(examples)).mean(axis=0)
        bounds = np.sqrt(np.einsum("nf,nf->n", outlines, outlines))
        near = np.sort(np.argpartition(bounds, DEPTH)[:DEPTH])
        query.warnings.append(
            f"Only the {DEPTH:,} images closest in mean colour and texture were matched by region."
        )
    for part in chunks(rows[near].tolist()):
        found, stored = _regions(query, np.array(part, np.intp))
        each = [regions.distances(example, stored) for example in examples]
        distances[np.searchsorted(rows, found)] = np.mean(each, axis=0)
    if len(rows) > DEPTH:
        matched = np.isfinite(distances)
        beyond = distances.max(where=matched, initial=_UNRELATED) + bounds
        return np.where(matched, distances, beyond)
    return distances


def _regions(query: Query, rows: Rows) -> tuple[Rows, Floats]:
    pks, stored = changes.regions(query.connection, query.index.pks[rows])
    return query.index.rows_of(pks), stored.reshape(-1, *regions.SHAPE)
