"""The distance between bags of words: Datta, Ge, Li and Wang (2006), section 3.1."""

import numpy as np

from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring import term_match
from tagbridge_models.lexicon import MAX_DISTANCE

_TEXT = 0.5
"""For one word, a tag that meets it scores at least this, so tags come before text alone."""


def rank(query: Query) -> Ranking:
    """By equation 12 alone, unless some item's text holds a term."""
    by_tags, in_text = np.zeros(len(query.allowed), np.bool_), []
    for term, word in zip(query.words.terms, query.typed_words, strict=True):
        rejected = term_match.rejecting(query, word)
        by_tags |= term_match.carrying(query, word, rejected)
        in_text.append(term_match.without(term_match.in_text(query, term), rejected))
    for word in query.example_words:
        by_tags |= term_match.carrying(query, word, term_match.rejecting(query, word))
    by_text = term_match.mask_of(query, (hits.rows for hits in in_text))

    rows = np.flatnonzero(by_tags | by_text if query.cutoff else query.allowed)
    if query.all_words:
        edges = query.expansion.edges(query.all_words)
        distances = query.index.bags.distances(rows, edges, query.bag)
    else:
        distances = np.full(len(rows), float(MAX_DISTANCE))
    scores = distances * (-1 / MAX_DISTANCE)
    scores += 1
    if any(len(hits.rows) for hits in in_text):
        scores = np.select([by_tags[rows], by_text[rows]], [scores, 0], scores - 1)
        scores += _TEXT * term_match.mean_of(query, in_text)[rows]
    return Ranking(rows, scores, distances, by_text=by_text)
