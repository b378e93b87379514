"""The distance between bags of words: Datta, Ge, Li and Wang (2006), section 3.1."""

import numpy as np

from tagbridge.search import bags, evidence
from tagbridge.search.query import Query, Ranking
from tagbridge_models.lexicon import MAX_DISTANCE

_TEXT = 0.5
"""For one word, a tag that meets it scores at least this, so tags come before text alone."""


def rank(query: Query) -> Ranking:
    """By equation 12 alone, unless some item's text holds a term."""
    found = [evidence.gather(query, term) for term in query.words.terms]
    in_text = [part.text for part in found]
    has_text = any(len(hits.rows) for hits in in_text)
    by_tags = evidence.mask_of(query, (part.tagged.rows for part in found))
    by_text = evidence.mask_of(query, (hits.rows for hits in in_text))
    for word in query.example_words:
        rows = evidence.tagged(query, word, bags.confidences(query.bag)).rows
        by_tags[np.setdiff1d(rows, evidence.rejecting(query, word), assume_unique=True)] = True

    rows = np.flatnonzero(by_tags | by_text if query.cutoff else query.allowed)
    if query.all_words:
        edges = query.meanings.edges(query.all_words)
        distances = query.index.bags.distances(rows, edges, query.bag)
    else:
        distances = np.full(len(rows), float(MAX_DISTANCE))
    scores = 1 - distances / MAX_DISTANCE
    if has_text:
        scores = np.select([by_tags[rows], by_text[rows]], [scores, 0], scores - 1)
        scores += _TEXT * evidence.mean_of(query, in_text)[rows]
    return Ranking(rows, scores, distances, by_text=by_text)
