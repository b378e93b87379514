"""The distance between bags of words: Datta, Ge, Li and Wang (2006), section 3.1."""

import numpy as np

from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring import exact
from tagbridge.search.scoring.hits import mean_of
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge.search.scoring.text_match import TextMatcher
from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import MAX_DISTANCE

_TEXT = 0.5
"""For one word, a matching tag scores at least this, so tags come before text alone."""
_DOUBT = 0.25
"""What a match loses if its tag has no confidence at all. A person's tag loses nothing."""
_EXACT = 2.0


def rank(query: Query, tags: TagMatcher, text: TextMatcher) -> Ranking:
    """By equation 12. Doubtful tags lower a score, and text that holds a term raises it."""
    allowed = tags.candidates.allowed
    by_tags, in_text = np.zeros(len(allowed), np.bool_), []
    by_all = allowed.copy()
    for term, word in zip(query.words.terms, query.typed_words, strict=True):
        rejected = tags.rejecting(word)
        matching = tags.carrying(word, rejected)
        by_tags |= matching
        in_text.append(text.holding(term).without(rejected))
        matching[in_text[-1].rows] = True
        by_all &= matching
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
    tagged = by_tags[rows]
    if any(len(hits.rows) for hits in in_text):
        untagged = 0 if query.cutoff else np.where(by_text[rows], 0, scores - 1)
        scores = np.where(tagged, scores, untagged)
        scores += _TEXT * mean_of(in_text, rows)
    if query.typed_words and tagged.any():
        scores -= _DOUBT * _doubt(query, tags, rows, tagged)
    ranking = Ranking(rows, scores, distances, by_text=by_text)
    return exact.first(text.lookup, query, ranking, _EXACT, is_answered=bool(by_all.any()))


def _doubt(query: Query, tags: TagMatcher, rows: Rows, by_tags: Mask) -> Floats:
    """One less the mean confidence of the tags that match the typed words.

    A row without such a tag has the most doubt of any, so that doubt never puts it before one.
    """
    matched = rows[by_tags]
    total, count = np.zeros((2, len(matched)), np.float32)
    for word in query.typed_words:
        if (matching := np.sign(tags.weights(word))).any():
            confidences = tags.bags.strongest(matched, matching, tags.confidences)
            total += confidences
            count += confidences > 0
    own = (count - total) / np.maximum(count, 1)
    doubt = np.full(len(rows), own.max(initial=0), np.float32)
    doubt[by_tags] = own
    return doubt
