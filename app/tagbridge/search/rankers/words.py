"""The distance between bags of words: Datta, Ge, Li and Wang (2006), section 3.1."""

import numpy as np

from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring.hits import mean_of
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge.search.scoring.text_match import TextMatcher
from tagbridge_models.lexicon import MAX_DISTANCE

_TEXT = 0.5
"""For one word, a matching tag scores at least this, so tags come before text alone."""


def rank(query: Query, tags: TagMatcher, text: TextMatcher) -> Ranking:
    """By equation 12 alone, unless some item's text holds a term."""
    allowed = tags.candidates.allowed
    by_tags, in_text = np.zeros(len(allowed), np.bool_), []
    for term, word in zip(query.words.terms, query.typed_words, strict=True):
        rejected = tags.rejecting(word)
        by_tags |= tags.carrying(word, rejected)
        in_text.append(text.holding(term).without(rejected))
    for word in query.example_words:
        by_tags |= tags.carrying(word, tags.rejecting(word))
    by_text = tags.candidates.mask_of(hits.rows for hits in in_text)

    rows = np.flatnonzero(by_tags | by_text if query.cutoff else allowed)
    if query.all_words:
        distances = tags.bags.distances(rows, tags.expansion.edges(query.all_words), tags.bag)
    else:
        distances = np.full(len(rows), float(MAX_DISTANCE))
    scores = distances * (-1 / MAX_DISTANCE)
    scores += 1
    if any(len(hits.rows) for hits in in_text):
        scores = np.select([by_tags[rows], by_text[rows]], [scores, 0], scores - 1)
        scores += _TEXT * mean_of(in_text, len(allowed))[rows]
    return Ranking(rows, scores, distances, by_text=by_text)
